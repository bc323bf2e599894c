"""Whether a regressor's formula, from which its verdicts come, is the `predict` from which its errors come."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from gpbench.datasets.sample import Dataset
from gpbench.engine.arrays import Floats
from gpbench.engine.tree import Tree
from gpbench.judge.agreement import gaps, root_mean_square, spread
from gpbench.judge.law import outputs, rounding

# Of the targets' spread. Constants that are printed to three digits stay well within it, and it moves an R² that is
# near 1 by only 0.0025.
_LARGEST_GAP = 0.05
_SINGLE = 2.0**29  # float32 rounds so many times as coarsely as float64
_ROWS_PER_STRAY = 50  # beside a pole or a tool's guard the last digit decides, so one row in so many may be left out
_MOST_ROWS = 2000  # of each set; a formula that is another function shows it on far fewer
_SETS = ("train", "test")


def follows_predictions(formula: Tree, sets: Mapping[str, Dataset], predictions: Mapping[str, Floats]) -> bool:
    """Compare the two row by row. The test rows count too, since a regressor may have its training rows by heart."""
    X = np.concatenate([sets[name].X[:_MOST_ROWS] for name in _SETS])
    y = np.concatenate([sets[name].y[:_MOST_ROWS] for name in _SETS])
    predicted = np.concatenate([predictions[name][:_MOST_ROWS] for name in _SETS])
    finite = np.isfinite(predicted)  # elsewhere the run's error is infinite, whatever its formula
    X, y, predicted = X[finite], y[finite], predicted[finite]
    with np.errstate(all="ignore"):
        off = gaps(outputs(formula.tokens(), X), predicted, _single_rounding(formula, X))
        closest_first = np.argsort(off, kind="stable")
        without_strays = closest_first[: len(off) - math.ceil(len(off) / _ROWS_PER_STRAY)]
        return any(
            root_mean_square(off[rows]) <= _LARGEST_GAP * max(spread(y[rows]), _deviation(predicted[rows]))
            for rows in (closest_first, without_strays)
            if len(rows)
        )


def contradicts_errors(formula: Tree, sets: Mapping[str, Dataset], run: Mapping[str, Any]) -> bool:
    """For a stored run, of whose predictions only the errors are left.

    Two functions' RMSEs differ by no more than the functions do. Both sets must show it, as one row may spoil either.
    """
    with np.errstate(all="ignore"):
        return all(_gives_another_error(formula, sets[name], run[f"{name}_rmse"]) for name in _SETS)


def set_aside(formula: str) -> dict[str, Any]:
    """The columns of a run whose formula is not its model. Nothing may take it for one, but its text is kept."""
    return {"model": "", "mismatched_formula": formula, "size": -1, "depth": -1}


def _gives_another_error(formula: Tree, rows: Dataset, stored: float) -> bool:
    found = root_mean_square(outputs(formula.tokens(), rows.X) - rows.y)
    allowed = _LARGEST_GAP * max(spread(rows.y), stored) + root_mean_square(_single_rounding(formula, rows.X))
    return math.isfinite(stored) and not abs(found - stored) <= allowed


def _deviation(values: Floats) -> float:
    return spread(values - values[0])


def _single_rounding(formula: Tree, X: Floats) -> Floats:
    """How far each output could move if the regressor worked in float32."""
    return np.nan_to_num(_SINGLE * rounding(formula.tokens(), X), posinf=0)
