"""Trees on rows, outside any search: their outputs, and the errors that a study stores."""

import math
from collections.abc import Iterable

import numpy as np

from gpbench.engine.arrays import Floats
from gpbench.engine.data import Data
from gpbench.engine.forest import Forest
from gpbench.engine.machine import Machine
from gpbench.engine.objective import METRICS
from gpbench.engine.tree import Tree

STUDY_METRICS = (*METRICS, "mae")


def outputs_of(trees: Iterable[Tree], data: Data) -> Floats:
    """As trees by rows."""
    machine = Machine(Forest(data.width), data)
    return machine.outputs(machine.forest.add(trees))


def predict(tree: Tree, X: Floats) -> Floats:
    return outputs_of([tree], Data(X)).ravel() if len(X) else np.empty(0)


def mean_absolute_error(tree: Tree, data: Data) -> float:
    """Infinite if an output is not finite, and never NaN. The sum is exact, so every CPU gives the same bits."""
    with np.errstate(over="ignore"):
        errors = np.abs(outputs_of([tree], data).ravel() - data.targets)
    try:
        total = math.fsum(errors.tolist())
    except OverflowError:
        return math.inf
    return math.inf if math.isnan(total) else total / data.rows
