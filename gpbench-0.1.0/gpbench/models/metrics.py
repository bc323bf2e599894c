"""The errors that a study stores for each set: the engine's, and the mean absolute error."""

import math

import numpy as np

from gpbench.engine.data import Data
from gpbench.engine.forest import Forest
from gpbench.engine.machine import Machine
from gpbench.engine.objective import METRICS
from gpbench.engine.tree import Tree

STUDY_METRICS = (*METRICS, "mae")


def mean_absolute_error(tree: Tree, data: Data) -> float:
    """Infinite if an output is not finite, and never NaN. The sum is exact, so every CPU gives the same bits."""
    machine = Machine(Forest(data.width), data)
    with np.errstate(over="ignore"):
        errors = np.abs(machine.outputs(machine.forest.add([tree])).ravel() - data.targets)
    try:
        total = math.fsum(errors.tolist())
    except OverflowError:
        return math.inf
    return math.inf if math.isnan(total) else total / data.rows
