"""Intervals for constants whose standard errors mislead, by the profile likelihood (Bates and Watts, 1988)."""

import math
from collections.abc import Callable

import numpy as np

from gpbench.engine.arrays import Floats
from gpbench.fitting.clock import Stop
from gpbench.fitting.parameters.points import Points
from gpbench.models.curve import Curve

LEVEL = 0.95
_CHECKED = 2.0  # standard errors from the estimate, at which the profile is compared with its parabola
_MISLEADS = 1.25  # a larger ratio between the two makes a 95% interval into one of under 89% or over 98.7%
_FURTHEST = 1000.0  # standard errors; an interval that goes so far is open
_GROWTH = 1.5  # of the steps outward, which are short enough for the other constants to follow
_ASTRAY = 4.0  # a fit that rises so far may have left the valley, and is no start for the next
_HALVINGS = 10


class Profile:
    """`scale` is the standard deviation of a residual, with so many degrees of freedom, or with none if it is known."""

    def __init__(self, curve: Curve, values: Floats, points: Points, scale: float, freedom: int | None) -> None:
        self._curve, self._values, self._points, self._scale, self._freedom = curve, values, points, scale, freedom
        self._least = points.total(curve, values)

    def _may_mislead(self, parameter: int, error: float) -> bool:
        for side in (-1, 1):
            walk, value = self._walk(parameter), self._values[parameter]
            low, high = self._curve.bounds.get(parameter, (-math.inf, math.inf))
            if not low <= value + side * _CHECKED * error <= high:
                return True
            walk(value + side * _CHECKED * error / 2)  # a halt on the way, for the other constants to follow
            rise = walk(value + side * _CHECKED * error)
            if not 1 / _MISLEADS < rise / _CHECKED < _MISLEADS:
                return True
        return False

    def interval(self, parameter: int, error: float, stop: Stop) -> tuple[float, float] | None:
        """None if the standard error says as much, or if it was stopped."""
        if not self._may_mislead(parameter, error):
            return None
        from scipy.special import stdtrit  # slow to import

        limit = float(stdtrit(self._freedom or math.inf, (1 + LEVEL) / 2))
        ends = self._end(parameter, -error, limit, stop), self._end(parameter, error, limit, stop)
        reaches = [abs(end - self._values[parameter]) / (limit * error) for end in ends]
        return None if stop() or all(1 / _MISLEADS < reach < _MISLEADS for reach in reaches) else ends

    def _end(self, parameter: int, step: float, limit: float, stop: Stop) -> float:
        walk, value = self._walk(parameter), float(self._values[parameter])
        bound = self._curve.bounds.get(parameter, (-math.inf, math.inf))[step > 0]
        most = (bound - value) / step
        inside, outside = 0.0, min(0.25, most)
        while walk(value + outside * step) < limit:
            if outside >= min(most, _FURTHEST) or stop():
                return bound
            inside, outside = outside, min(_GROWTH * outside, most)
        for _ in range(_HALVINGS):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if walk(value + middle * step) < limit else (inside, middle)
        return value + (inside + outside) / 2 * step

    def _walk(self, parameter: int) -> Callable[[float], float]:
        """A function from a value to the root of the rise in chi-squared. Each fit starts from the last good one."""
        others = np.delete(self._values, parameter)

        def rise(value: float) -> float:
            nonlocal others
            narrower = self._curve.with_fixed(parameter, float(value))
            fitted = self._points.refitted(narrower, others, steps=60, gain=1e-8)
            root = math.sqrt(max(self._points.total(narrower, fitted) - self._least, 0)) / self._scale
            if not math.isfinite(root):
                return math.inf
            if root < _ASTRAY:
                others = fitted
            return root

        return rise
