"""Warnings that a fit of unknowns has failed, has ended at a bound, or has a twin."""

import math
from collections.abc import Iterator

import numpy as np

from gpbench.engine.arrays import Floats
from gpbench.fitting.parameters.guesses import inputs_of
from gpbench.fitting.parameters.points import Points
from gpbench.fitting.parameters.uncertainty import Design
from gpbench.fitting.parameters.written import Written
from gpbench.search import numeric

_UNLIKELY = 3.09  # standard deviations, which chance passes once in a thousand times
_ROUNDING = 1e-5  # of the targets' spread; tables are often printed to six digits
_REMEDY = "check the formula, or give --guess or --bounds"


def troubles_of(formula: Written, twin: Floats | None, points: Points) -> Iterator[str]:
    curve, values = formula.curve, formula.values
    is_determined = Design.of(curve, values, points).rank == curve.count
    if failure := _failure(formula, points):
        yield failure
    for k, (low, high) in curve.bounds.items():
        if values[k] in (low, high):
            side = "lower" if values[k] == low else "upper"
            yield f"{formula.names[k]} is at its {side} bound, so the rows ask for a value beyond it"
    if twin is not None and is_determined:
        listed = ", ".join(f"{name} = {value:.4g}" for name, value in zip(formula.names, twin, strict=True))
        yield f"other values fit just as well: {listed}; --bounds can choose between them"


def _failure(formula: Written, points: Points) -> str | None:
    residuals = points.residuals(formula.curve, formula.values)
    columns, error = inputs_of(formula.curve), numeric.rms(residuals)
    spread = numeric.rms(numeric.regress([1 / points.units], points.targets)[1])
    if not columns or error <= _ROUNDING * spread:
        return None
    if error > spread * (1 + _ROUNDING) and not (points.loss.is_robust or points.is_logarithmic):
        return f"the formula fits worse than a constant; {_REMEDY}"
    for column in columns:
        if _comes_in_runs(residuals, points.X[:, column]):
            return (
                f"the misses come in runs along {formula.variables[column]}, so the formula lacks something or its "
                f"best values were missed, and the standard errors are too small; {_REMEDY}"
            )
    return None


def _comes_in_runs(residuals: Floats, column: Floats) -> bool:
    """By the correlation of neighbours. Rows at one place have no order, so their mean stands for them."""
    places = np.unique(column, return_inverse=True)[1]
    means = np.bincount(places, residuals) / np.bincount(places)
    if len(means) < 2 or not (size := numeric.rms(means)):
        return False
    return numeric.dot(means[1:] / size, means[:-1] / size) / math.sqrt(len(means)) > _UNLIKELY
