"""Fits a curve to columns that lie far from zero, such as years.

There the best values may be beyond any guess: A in K/(1 + A*exp(-r*year)) is near 1e218. So the curve is first fitted
to columns that start at zero. They are then moved back in ever longer steps, and the values follow.
"""

from dataclasses import replace

import numpy as np

from gpbench.engine.arrays import Floats
from gpbench.fitting.clock import Stop
from gpbench.fitting.parameters.guesses import inputs_of
from gpbench.fitting.parameters.points import Points
from gpbench.fitting.rows import is_far_from_zero
from gpbench.models.curve import Curve
from gpbench.search import numeric

_FIRST_STEP = 0.02  # of a column's range; the values move so little that they need no forecast
_STEPS, _GAIN = 30, 1e-13  # of each refit; an error in a value doubles with the next step


def offsets_of(curve: Curve, points: Points) -> Floats:
    """What to take from each column, so that none that the curve reads lies far from zero."""
    offsets = np.zeros(curve.width)
    for column in inputs_of(curve):
        if is_far_from_zero(points.X[:, column]):
            offsets[column] = points.X[:, column].min()
    return offsets


def shifted_back(curve: Curve, values: Floats, points: Points, offsets: Floats, stop: Stop) -> Floats:
    """From the best values for the columns less these offsets, those for the columns as they are."""
    is_far = offsets != 0
    share = _FIRST_STEP * float(np.min(np.ptp(points.X, axis=0)[is_far] / np.abs(offsets[is_far])))
    trail: list[tuple[float, Floats]] = []
    for moved in _shares(share):
        rows = replace(points, X=points.X - (1 - moved) * offsets)
        values = rows.refitted(curve, _forecast(trail, moved) if len(trail) > 2 else values, _STEPS, _GAIN, stop)
        trail.append((moved, values))
    return values


def _shares(first: float) -> list[float]:
    shares = [0.0, first]
    while shares[-1] < 1:
        shares.append(min(1.0, 2 * shares[-1]))
    return shares


def _forecast(trail: list[tuple[float, Floats]], moved: float) -> Floats:
    """A centre or a phase moves in a line, and the factor of an exponential by a ratio. The last step tells which."""
    missed = [np.abs(way - trail[-1][1]) for way in _extrapolated(trail[-3], trail[-2], trail[-1][0])]
    in_line, by_ratio = _extrapolated(trail[-2], trail[-1], moved)
    return np.where(missed[1] < missed[0], by_ratio, in_line)


def _extrapolated(first: tuple[float, Floats], second: tuple[float, Floats], to: float) -> tuple[Floats, Floats]:
    steps = (to - second[0]) / (second[0] - first[0])
    in_line = second[1] + steps * (second[1] - first[1])
    return in_line, second[1] * numeric.apply("exp", steps * numeric.apply("log", second[1] / first[1]))
