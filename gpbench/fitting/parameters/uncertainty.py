"""How well rows determine a curve's parameters, and how well it predicts rows that it has not seen."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpbench.engine.arrays import Floats
from gpbench.fitting.clock import Stop, never
from gpbench.fitting.parameters.curve import HUBER, Curve, Points, normalised, refitted, robust_deviation

_BLOCK = 20_000  # rows of the Jacobian that are held at once
_SINGULAR = 1e-12  # of the largest singular value
_INVOLVED = 1e-5  # a parameter's share in a direction that changes no prediction
_LEAVE_ONE_OUT, _FOLDS = 50, 10
_REFIT_WORK = 2e7  # nodes times rows times steps, for one fold
# The deviation of an estimate on Gaussian errors, over that of least squares.
_INEFFICIENCY = {"squared": 1.0, "huber": 1 / math.sqrt(0.95), "absolute": math.sqrt(math.pi / 2)}


class Design(NamedTuple):
    """The Jacobian's triangular factor, which has all its products, with its columns brought to one size."""

    factor: Floats
    sizes: Floats

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, curve: Curve, values: Floats, points: Points) -> "Design":
        factor = np.zeros((curve.count, curve.count))
        for start in range(0, len(points) if curve.count else 0, _BLOCK):
            block = points[start : start + _BLOCK].jacobian(curve, values)
            factor = np.asarray(np.linalg.qr(np.vstack([factor, block.T]), mode="r"))
        columns, sizes = normalised(np.nan_to_num(factor.T, posinf=0, neginf=0)) if curve.count else (factor, values)
        return cls(columns.T, sizes)

    def of_only(self, parameters: list[int]) -> "Design":
        return Design(self.factor[:, parameters], self.sizes[parameters])

    def inverse(self) -> tuple[Floats, NDArray[np.bool_]]:
        """A root of the inverse of J'J, with a row for each direction that the rows determine.

        Also, which parameters have a part in the other directions.
        """
        _, singular, directions = np.linalg.svd(self.factor, full_matrices=False)
        kept = singular > _SINGULAR * singular.max(initial=0)
        loose = np.linalg.norm(directions[~kept], axis=0) > _INVOLVED
        return directions[kept] / singular[kept, None] / self.sizes, loose


@np.errstate(all="ignore")
def standard_errors(curve: Curve, values: Floats, points: Points, known_scale: bool) -> list[float | None]:
    root, loose = Design.of(curve, values, points).inverse()
    residuals = points.residuals(curve, values)
    scale = _INEFFICIENCY[points.loss] if known_scale else _scale(residuals, len(root), points.loss)
    errors = scale * np.hypot.reduce(root, axis=0, initial=0)
    return [None if bad else float(error) for error, bad in zip(errors, loose | ~np.isfinite(errors), strict=True)]


def _scale(residuals: Floats, rank: int, loss: str) -> float:
    """The sandwich's scalar: the deviation of the loss's slope over its mean curvature."""
    rows, freedom = len(residuals), len(residuals) - rank
    if freedom <= 0 or not np.isfinite(residuals).all():
        return math.nan
    if loss == "absolute":
        return _half_sparsity(residuals, rank)
    delta = HUBER * robust_deviation(residuals) if loss == "huber" else math.inf
    inside = float(np.mean(np.abs(residuals) <= delta))
    correction = 1 + rank / rows * (1 - inside) / inside  # Huber's, for few rows
    return correction / inside * math.sqrt(np.sum(np.clip(residuals, -delta, delta) ** 2) / freedom)


def _half_sparsity(residuals: Floats, rank: int) -> float:
    """1 / (2 density) at the median, by Hall and Sheather's difference quotient."""
    free = residuals[np.argsort(np.abs(residuals))[rank:]]  # the fit passes through a row for each parameter
    if len(free) < 2:
        return math.nan
    reach = min(0.3, (1.96**2 * 1.5 * NormalDist().pdf(0) ** 2 / len(free)) ** (1 / 3))
    low, high = np.quantile(free, [0.5 - reach, 0.5 + reach], method="median_unbiased")
    return float(high - low) / (4 * reach)


def left_out_predictions(
    curve: Curve, values: Floats, points: Points, linear: Sequence[int] = (), stop: Stop = never
) -> Floats | None:
    """None if it was stopped, as a fold that is not fully refitted still knows the rows that were left out."""
    rows = len(points)
    if rows < 2 or not curve.count:
        return points.outputs(curve, values)
    folds = np.arange(rows) if rows <= _LEAVE_ONE_OUT else np.random.default_rng(0).permutation(rows) % _FOLDS
    # The more rows, the less a fold moves the optimum, and the fewer steps reach it.
    steps = int(np.clip(_REFIT_WORK / (rows * len(curve.tokens)), 3, 30))
    predictions = np.empty(rows)
    for fold in range(folds.max() + 1):
        out = folds == fold
        predictions[out] = points[out].outputs(curve, refitted(curve, values, points[~out], steps, 1e-5, linear, stop))
        if stop():
            return None
    return predictions
