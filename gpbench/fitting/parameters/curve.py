"""A formula as a function of its parameters, and fitting those to rows under a loss.

The engine's tuners move every constant on its own. Here some numbers stay, and one parameter may stand in many places.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from gpbench.engine.arrays import Floats, Token
from gpbench.engine.data import Data
from gpbench.engine.forest import Forest
from gpbench.engine.machine import Machine
from gpbench.engine.objective import Objective
from gpbench.engine.tree import Tree
from gpbench.engine.tuning.tape import Tape
from gpbench.fitting.clock import Stop, never
from gpbench.fitting.result import Errors, Measurements

ROBUST = ("absolute", "huber")
HUBER = 1.345  # robust deviations; on Gaussian errors, it keeps 95% of the efficiency of least squares
_MEDIAN_SIZE = 0.6744897501960817  # of a standard normal variable
_CORNER = 1e-4  # of the typical residual; a row that is fitted exactly would take all the weight
_FIRST_DAMPING, _LEAST_DAMPING, _MOST_DAMPING = 1e-4, 1e-14, 1e8

Selection = NDArray[np.intp] | NDArray[np.bool_] | slice


@dataclass(frozen=True)
class Curve:
    tokens: list[Token]  # in postfix order; the columns from `width` on are the parameters
    width: int
    count: int  # of parameters

    @cached_property
    def places(self) -> list[tuple[int, int]]:
        """Each place where a parameter stands, and which it is."""
        return [(i, t - self.width) for i, t in enumerate(self.tokens) if isinstance(t, int) and t >= self.width]

    @cached_property
    def owners(self) -> list[tuple[int, int]]:
        """The same, by a tree's constants and not by its nodes."""
        parameters = dict(self.places)
        numbers = [i for i, token in enumerate(self.tokens) if i in parameters or isinstance(token, float)]
        return [(k, parameters[i]) for k, i in enumerate(numbers) if i in parameters]

    def tree(self, values: Sequence[float]) -> Tree:
        tokens = self.tokens.copy()
        for place, parameter in self.places:
            tokens[place] = values[parameter]
        return Tree(tokens)


@dataclass(frozen=True)
class Points:
    """Rows, and the loss on them. A residual is in its row's unit, which is its error bar if it has one."""

    X: Floats
    y: Floats
    units: Floats
    loss: str

    @classmethod
    def of(cls, rows: Measurements, errors: Errors) -> "Points":
        units = np.ones(len(rows.y)) if rows.weights is None else 1 / np.sqrt(rows.weights)
        if errors.loss == "relative" and rows.y.any():
            # A search may choose this loss though some targets are 0. Those count as small ones.
            sizes = np.abs(rows.y)
            units = units * np.where(sizes > 0, sizes, np.quantile(sizes[sizes > 0], 0.1))
        if not gives_scale(errors):  # any common factor will do, and with this one no square overflows
            units = units * (np.max(np.abs(rows.y) / units) or 1)
        return cls(rows.X, rows.y, units, errors.loss if errors.loss in ROBUST else "squared")

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Selection) -> "Points":
        return Points(self.X[rows], self.y[rows], self.units[rows], self.loss)

    def sample(self, most: int, seed: int = 0) -> NDArray[np.intp]:
        return np.sort(np.random.default_rng(seed).permutation(len(self))[:most])

    @cached_property
    def _data(self) -> Data:
        return Data(self.X, self.y)

    def outputs(self, curve: Curve, values: Floats) -> Floats:
        """The predictions, with a row for each row of values if those are a matrix."""
        machine = Machine(Forest(curve.width), self._data)
        outputs = machine.outputs(machine.forest.add([curve.tree(row) for row in np.atleast_2d(values).tolist()]))
        return outputs if values.ndim == 2 else outputs[0]

    def residuals(self, curve: Curve, values: Floats) -> Floats:
        return (self.y - self.outputs(curve, values)) / self.units

    def jacobian(self, curve: Curve, values: Floats) -> Floats:
        """As parameters by rows, in the rows' units."""
        machine = Machine(Forest(curve.width), self._data)
        by_constant = Tape(Objective(machine)).jacobian(machine.forest.add([curve.tree(values.tolist())])[0])
        jacobian = np.zeros((curve.count, len(self)))
        for constant, parameter in curve.owners:
            jacobian[parameter] += by_constant[constant]
        jacobian /= self.units
        jacobian[~np.isfinite(jacobian)] = 0  # as that of sqrt(a*x) where x is 0
        return jacobian


def gives_scale(errors: Errors) -> bool:
    """Whether a residual of one unit is one standard deviation."""
    return errors.has_sigma and errors.loss != "relative"


def robust_deviation(residuals: Floats) -> float:
    return float(np.median(np.abs(residuals))) / _MEDIAN_SIZE


def normalised(vectors: Floats) -> tuple[Floats, Floats]:
    """Each vector over its largest entry, and those. One constant may be 1e10 and the next 1e-5."""
    sizes = np.abs(vectors).max(axis=-1)
    sizes[sizes == 0] = 1
    return vectors / sizes[..., None], sizes


def total(residuals: Floats, loss: str, delta: float = 0) -> float:
    sizes = np.abs(residuals)
    if loss == "huber" and delta:
        inside = np.minimum(sizes, delta)
        return float(inside @ (2 * sizes - inside))
    return float(sizes @ sizes if loss == "squared" else sizes.sum())


def _emphasis(residuals: Floats, loss: str) -> tuple[Floats, float]:
    """The factors that make a robust loss one of least squares near these residuals, and where it bends."""
    if loss == "squared":
        return np.ones(len(residuals)), 0
    deviation = robust_deviation(residuals) or _CORNER * float(np.abs(residuals).mean()) or 1
    corner = deviation * (HUBER if loss == "huber" else _CORNER)
    return np.sqrt(corner / np.maximum(np.abs(residuals), corner)), corner


@np.errstate(all="ignore")
def refitted(
    curve: Curve,
    values: Floats,
    points: Points,
    steps: int = 30,
    gain: float = 1e-7,
    linear: Sequence[int] = (),
    stop: Stop = never,
) -> Floats:
    """Levenberg-Marquardt, until a step gains less than this share of the loss, or `stop` says so after one.

    The `linear` parameters are solved for after each step, which straightens valleys like that of A*exp(-E/T).
    """
    residuals, damping, moved = points.residuals(curve, values), _FIRST_DAMPING, True
    is_damped = np.ones(curve.count)
    is_damped[list(linear)] = 0
    if not (curve.count and np.isfinite(residuals).all()):
        return values
    for _ in range(steps):
        if moved:
            emphasis, delta = _emphasis(residuals, points.loss)
            loss = total(residuals, points.loss, delta)
            jacobian, sizes = normalised(points.jacobian(curve, values) * emphasis)
            curvature, slope = jacobian @ jacobian.T, jacobian @ (residuals * emphasis)
        ridge = np.maximum(curvature.diagonal(), 1) * (damping * is_damped + _LEAST_DAMPING)
        trial = values + np.linalg.solve(curvature + np.diag(ridge), slope) / sizes
        if linear and np.isfinite(trial).all():
            trial = _solved(curve, trial, points, list(linear), emphasis)
        tried = points.residuals(curve, trial) if np.isfinite(trial).all() else residuals + np.inf
        after = total(tried, points.loss, delta)
        if moved := after < loss:
            values, residuals = trial, tried
        if (abs(loss - after) <= gain * loss and damping < _FIRST_DAMPING) or damping > _MOST_DAMPING or not loss:
            break
        if stop():
            break
        damping = max(damping / 30, _LEAST_DAMPING) if moved else max(damping * 30, 1e-9)
    return values


def _solved(curve: Curve, values: Floats, points: Points, linear: list[int], emphasis: Floats) -> Floats:
    values = values.copy()
    values[linear] = 0
    rest = points.residuals(curve, values) * emphasis
    if np.isfinite(rest).all():
        basis, sizes = normalised(points.jacobian(curve, values)[linear] * emphasis)
        values[linear] = np.linalg.lstsq(basis.T, rest)[0] / sizes
    return values
