"""Whether two sets of values are the same function, as nearly as their spread can show."""

import math

import numpy as np

from gpbench.engine.arrays import Floats


def root_mean_square(values: Floats) -> float:
    """From an exact sum, so that it is the same on every machine, and scaled, so that no square overflows."""
    largest = float(np.abs(values).max())
    if largest == 0 or not math.isfinite(largest):
        return largest
    return largest * math.sqrt(math.fsum(np.square(values / largest).tolist()) / len(values))


def spread(values: Floats) -> float:
    """The standard deviation. Equal values have none, so their size stands in for it."""
    if values.min() == values.max():
        return abs(float(values[0]))
    return root_mean_square(values - math.fsum((values / len(values)).tolist()))


def gaps(found: Floats, wanted: Floats, excused: Floats) -> Floats:
    """How far each value is off, beyond what is excused. One that is not finite is infinitely far."""
    beyond = np.fmax(np.abs(found - wanted) - excused, 0)
    return np.where(np.isfinite(found), beyond, np.inf)
