"""Percentile bootstrap intervals. Problems are resampled, since they are what a benchmark generalises over."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpbench.engine.arrays import Floats

RESAMPLES = 2000


class Estimate(NamedTuple):
    value: float
    low: float  # NaN with under two problems
    high: float
    problems: int


class Band(NamedTuple):
    value: Floats
    low: Floats
    high: Floats


@lru_cache(maxsize=8)
def _resamples(problems: int) -> NDArray[np.int64]:
    """Seeded, so that the same results give the same report."""
    return np.random.default_rng(0).integers(problems, size=(RESAMPLES, problems))


def _bounds(statistics: Floats, alpha: float) -> Floats:
    # Order statistics, because nothing lies between a failed method's infinity and a number.
    return np.quantile(statistics, [alpha / 2, 1 - alpha / 2], axis=0, method="inverted_cdf")


def estimate(by_problem: ArrayLike, statistic: Callable[..., Any], alpha: float) -> Estimate:
    """`statistic` is NumPy's mean or median. Problems without a value are left out."""
    values = np.asarray(by_problem, float)
    values = np.sort(values[~np.isnan(values)])  # so that the problems' order has no say
    if len(values) < 2:
        return Estimate(float(values[0]) if len(values) else np.nan, np.nan, np.nan, len(values))
    with np.errstate(over="ignore"):
        low, high = _bounds(statistic(values[_resamples(len(values))], axis=1), alpha)
        return Estimate(float(statistic(values)), float(low), float(high), len(values))


def band(curves: Floats, alpha: float) -> Band:
    """The mean of one curve a problem, with an interval at each point."""
    counts = np.array([np.bincount(drawn, minlength=len(curves)) for drawn in _resamples(len(curves))], float)
    return Band(curves.mean(axis=0), *_bounds(counts @ curves / len(curves), alpha))


def median_band(curves: Floats, alpha: float) -> Band:
    """The median of one curve a problem, with an interval at each point."""
    # Steps repeat their points, and each distinct one is resampled once.
    points, places = np.unique(curves, axis=1, return_inverse=True)
    estimates = np.array([estimate(point, np.median, alpha)[:3] for point in points.T])
    return Band(*estimates[places.ravel()].T)
