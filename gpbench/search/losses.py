"""The table of losses."""

from typing import NamedTuple

import numpy as np

from gpbench.engine import objective as engine
from gpbench.engine.data import mean_and_deviation
from gpbench.engine.forest import Forest
from gpbench.engine.loss import RowLoss
from gpbench.engine.machine import Machine
from gpbench.errors import GpbenchError
from gpbench.search.internal.arrays import Floats
from gpbench.search.rows import Rows
from gpbench.search.run_settings import Scoring


class Loss(NamedTuple):
    penalty: str  # of one row's residual
    total: str  # what is made of the penalties' mean: itself ("mse"), its root ("rmse"), or 1 - r²
    relative: bool = False  # whether residuals are shares of their targets


LOSSES = {
    "mse": Loss("squared", "mse"),
    "rmse": Loss("squared", "rmse"),
    "mae": Loss("absolute", "mse"),
    "huber": Loss("huber", "mse"),
    "relative": Loss("squared", "rmse", relative=True),
    "correlation": Loss("squared", "correlation"),
}


def scorer(forest: Forest, rows: Rows, loss: Loss, scoring: Scoring, single: bool = False) -> engine.Objective:
    """The plain squared error has a path of its own in the engine, which never keeps a tree's outputs."""
    plain = loss.penalty == "squared" and not loss.relative and rows.weights is None
    return engine.Objective(
        Machine(forest, rows._data, single),
        loss.total,
        scoring.scaling == "every",
        scoring.scaling_fit,
        scoring.ridge_penalty,
        None if plain else by_row(rows, loss, scoring),
    )


def by_row(rows: Rows, loss: Loss, scoring: Scoring) -> RowLoss:
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    if not weights.any():
        raise GpbenchError("every one of these rows has a weight of 0")
    weights = weights / mean_and_deviation(weights)[0]
    if loss.relative:
        weights = weights * relative_weights(rows.y - rows._origin.zero)
    return RowLoss(rows._data, loss.penalty, weights, scoring.huber_delta / rows._origin.unit)


def relative_weights(targets: Floats) -> Floats:
    with np.errstate(all="ignore"):
        weights = 1 / (targets * targets)
    if not np.isfinite(weights).all():
        raise GpbenchError("a target is 0, so its relative error is undefined; choose another loss")
    return weights
