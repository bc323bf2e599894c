"""A table's rows under a loss, and fitting a curve to them."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from gpbench.engine.arrays import Floats, Indices
from gpbench.fitting.clock import Stop, never
from gpbench.fitting.result import Errors, Measurements
from gpbench.models.curve import Curve, Scatter, Solver
from gpbench.search import numeric
from gpbench.search.losses import Loss

EXACT = 1e-11  # relative; a smaller residual is the arithmetic's rounding
PRINTED = 1e-5  # relative; a smaller one may be the rounding of a table that has six digits
_UNLIKELY = 3.09  # standard deviations, which chance passes once in a thousand times
_RESCALINGS = 20  # at most, of a robust loss's bend, which settles about as fast as its fit does


def has_one_sign(values: Floats) -> bool:
    return bool((values > 0).all() or (values < 0).all())


@dataclass(frozen=True)
class Points(Scatter):
    """A row's unit is its error bar if it has one."""

    loss: Loss

    @classmethod
    def of(cls, rows: Measurements, errors: Errors) -> "Points":
        units = errors.loss.units(rows.y)
        if rows.weights is not None:
            units = units / np.sqrt(rows.weights)
        if errors.loss.is_additive and not errors.gives_scale:
            # Any common factor will do. With this one no square overflows, and a power of two changes no rounding.
            units = np.ldexp(units, math.frexp(np.max(np.abs(rows.y) / units))[1])
        return cls(rows.X, rows.y, units, errors.loss, is_logarithmic=errors.loss.is_relative and has_one_sign(rows.y))

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Indices | NDArray[np.bool_] | slice) -> "Points":
        return replace(self, X=self.X[rows], y=self.y[rows], units=self.units[rows])

    @property
    def unlogged(self) -> "Points":
        """Without logarithms, linear parameters can be solved for, and a prediction may have either sign."""
        return replace(self, is_logarithmic=False) if self.is_logarithmic else self

    @property
    def rounding(self) -> float:
        return EXACT * float(np.abs(self.targets).max())

    def sample(self, most: int, seed: int = 0) -> Indices:
        return np.sort(np.random.default_rng(seed).permutation(len(self))[:most])

    def where_defined(self, curve: Curve, values: Floats) -> "Points":
        return self[np.isfinite(self.outputs(curve, values))]

    def total(self, curve: Curve, values: Floats, delta: float = 0) -> float:
        """The loss. Without a delta, it is one by which any two fits can be compared."""
        loss = self.loss if delta else self.loss.for_comparing
        return loss.total(self.residuals(curve, values), self.targets, delta)

    def misses_in_runs(self, curve: Curve, values: Floats, column: int) -> bool:
        """Whether neighbours along a column are missed alike. Rows at one place have no order, so their mean counts."""
        places = np.unique(self.X[:, column], return_inverse=True)[1]
        means = np.bincount(places, self.residuals(curve, values)) / np.bincount(places)
        if not (size := numeric.rms(means)) > PRINTED * numeric.rms(self.targets):
            return False
        return numeric.dot(means[1:] / size, means[:-1] / size) / math.sqrt(len(means)) > _UNLIKELY

    @np.errstate(all="ignore")
    def refitted(self, curve: Curve, values: Floats, steps: int = 30, gain: float = 1e-7, stop: Stop = never) -> Floats:
        """The best values near these. It ends when no step promises this share of the loss, or `stop` says so."""
        if not curve.count:
            return values
        if self.is_logarithmic and not (self.outputs(curve, values) / self.y > 0).all():
            values = self.unlogged.refitted(curve, values, steps, gain, stop)
        if not self.loss.is_robust:
            return Solver(curve, self, steps, self.loss.penalty).refined(values, gain, stop)
        delta = self.loss.delta(self.residuals(curve, values))
        for _ in range(_RESCALINGS):
            values = Solver(curve, self, steps, self.loss.penalty, delta).refined(values, gain, stop)
            before, delta = delta, self.loss.delta(self.residuals(curve, values))
            has_moved = abs(delta - before) > math.sqrt(gain) * before
            if not has_moved or stop():
                break
        return values
