"""The table of losses, which the engine, the searches, `fit` and its warnings all ask.

A loss is a likelihood: least squares is that of Gaussian errors, and the absolute error that of Laplace's.
"""

import math
from typing import NamedTuple

import numpy as np

from gpbench.engine.loss import by_row
from gpbench.errors import GpbenchError
from gpbench.search.internal.arrays import Floats

MEDIAN_SIZE = 0.6744897501960817  # of a standard normal variable
_LEAST_DEVIATION = 1e-4  # of the mean residual; it stands in for a median of 0, where most rows are fitted exactly
_SMALL_TARGET = 0.1  # the quantile that a target of 0 counts as, under relative errors


class Loss(NamedTuple):
    name: str  # as `gpbench fit --loss` takes it
    fitness: str  # as a method's `fitness` takes it, which is also the name of its score
    title: str  # in a sentence
    heading: str  # of its score, in a table or on an axis
    penalty: str  # a row of engine/include/penalties.h
    # The penalty of a small residual r is `factor * |r|**power`. With these, a score is in the target's unit.
    power: int = 2
    factor: float = 1.0
    # In robust deviations, where a residual begins to lose weight. A loss that has a bend is robust.
    bend: float = 0.0
    efficiency: float = 1.0  # of its estimates on Gaussian errors, as a share of that of least squares
    is_relative: bool = False  # residuals are shares of their targets

    @property
    def is_robust(self) -> bool:
        return self.bend > 0

    @property
    def is_least_squares(self) -> bool:
        return self.penalty == "squared"

    @property
    def is_additive(self) -> bool:
        """Whether a penalty depends on the residual alone. That of a count depends on the count too."""
        return self.is_least_squares or self.is_robust

    @property
    def has_delta(self) -> bool:
        """Whether the penalty itself bends, from a square. The absolute error bends only its weights, near 0."""
        return self.is_robust and self.power == 2

    @property
    def for_comparing(self) -> "Loss":
        """A penalty that bends where each fit's own residuals say cannot compare two fits."""
        return ABSOLUTE if self.has_delta else self

    def units(self, targets: Floats) -> Floats:
        """What each row's residual is divided by. A search may choose relative errors though some targets are 0."""
        if not (self.is_relative and targets.any()):
            return np.ones(len(targets))
        sizes = np.abs(targets)
        return np.where(sizes > 0, sizes, np.quantile(sizes[sizes > 0], _SMALL_TARGET))

    def delta(self, residuals: Floats) -> float:
        """Where the loss bends, in the unit of these residuals."""
        if not self.is_robust:
            return 0.0
        return self.bend * (robust_deviation(residuals) or _LEAST_DEVIATION * float(np.abs(residuals).mean()))

    def total(self, residuals: Floats, targets: Floats, delta: float = 0) -> float:
        """The sum of the rows' penalties. A residual is a prediction less its target."""
        return float(by_row(self.penalty, residuals, targets, delta)[0].sum())

    def emphasis(self, residuals: Floats, targets: Floats) -> Floats:
        """The weights under which least squares has this loss's slope at these residuals."""
        return np.asarray(by_row(self.penalty, residuals, targets, self.delta(residuals))[1])

    def shares(self, deviates: Floats) -> Floats:
        """Under a robust loss, the share of its weight that a row keeps when it is so many robust deviations off."""
        if not self.has_delta:
            return np.minimum(1, self.bend / deviates)
        return np.asarray(by_row(self.penalty, deviates, deviates, self.bend)[1] / self.factor)

    def variance(self, mean_penalty: Floats) -> Floats:
        """The errors' likeliest scale, squared. In nats, a fit costs half its logarithm for each row."""
        return mean_penalty * mean_penalty if self.power == 1 else mean_penalty


SQUARED = Loss("squared", "rmse", "least squares", "RMSE", "squared")
ABSOLUTE = Loss("absolute", "mae", "absolute error", "MAE", "absolute", power=1, bend=1e-3, efficiency=2 / math.pi)
HUBER = Loss("huber", "huber", "Huber's loss", "Huber", "huber", factor=0.5, bend=1.345, efficiency=0.95)  # Huber, 1964
RELATIVE = Loss("relative", "relative", "relative error", "rel. error", "squared", is_relative=True)

LOSSES = {loss.name: loss for loss in (SQUARED, ABSOLUTE, HUBER, RELATIVE)}

# A method's `fitness` may name any loss, or one of two other summaries of the squared errors.
FITNESSES = {"mse": SQUARED, **{loss.fitness: loss for loss in LOSSES.values()}, "correlation": SQUARED}


def robust_deviation(residuals: Floats) -> float:
    """The standard deviation of Gaussian errors that have the same median size, which wild rows do not change."""
    return float(np.median(np.abs(residuals))) / MEDIAN_SIZE


def relative_weights(targets: Floats) -> Floats:
    with np.errstate(all="ignore"):
        weights = 1 / (targets * targets)
    if not np.isfinite(weights).all():
        raise GpbenchError("a target is 0, so its relative error is undefined; choose another loss")
    return weights
