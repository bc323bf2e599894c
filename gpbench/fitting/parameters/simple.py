"""Whether a measured constant is a simple value, such as 2 or 1/(4π)."""

import math
from typing import NamedTuple

import numpy as np

from gpbench.algorithms.laws.snapping import simple_values
from gpbench.fitting.parameters.points import EXACT

# Odds, in Jeffreys' words (Theory of Probability, 1961).
SUBSTANTIAL, DECISIVE = 3.0, 100.0

_REACH = 3.0  # standard errors, within which a simple value is looked for
_LOG_RANGE = 6.0  # measured values lie about evenly over so many units of their logarithm


class Simple(NamedTuple):
    value: float
    odds: float  # that it is the true value, against a coincidence


def is_simple(value: float) -> bool:
    return bool(np.isclose(simple_values()[0], abs(value), rtol=1e-14, atol=0).any())


def simple_value(estimate: float, error: float | None, freedom: int) -> Simple | None:
    """The simplest within reach. The nth simplest is taken to be true of one constant in n."""
    if error is None:  # the other constants make up for any value
        return Simple(estimate, math.inf) if is_simple(estimate) else None
    values, ranks = simple_values()
    error = max(error, EXACT * abs(estimate))
    near = np.flatnonzero(np.abs(values - abs(estimate)) <= _REACH * error)
    if not (len(near) and error and freedom > 0):
        return None
    size, rank = float(values[near[0]]), float(ranks[near[0]])
    density = _student_density((abs(estimate) - size) / error, freedom) / error
    return Simple(math.copysign(size, estimate), density * _LOG_RANGE * size / rank)


def _student_density(t: float, freedom: int) -> float:
    height = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2) - math.log(freedom * math.pi) / 2
    return math.exp(height - (freedom + 1) / 2 * math.log1p(t * t / freedom))
