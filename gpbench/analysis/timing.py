"""Whether a check on times could come out the other way if the study were repeated."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.optimize import linear_sum_assignment

from gpbench.analysis.run_data import RunData
from gpbench.suites.paper import Check

# The same 30 runs, repeated 20 times on a busy machine, took CPU times that spanned a factor of 1.44: 1.2 either way.
# More runs do not average that out, as a method's runs follow each other and so share their load.
LOAD = 1.2


class Span(NamedTuple):
    low: float
    high: float


def is_open(check: Check, problem: str, data: RunData, everyone: Sequence[str]) -> bool:
    """Whether times within their spans can make the check hold on this problem, and others make it fail."""
    if not check.is_timed:
        return False

    def spans(methods: Sequence[str], measure: str = check.measure) -> list[Span]:
        return [_span(data, problem, method, measure, check.statistic) for method in methods]

    own = spans(check.methods)
    if check.kind == "ratio":
        divisors = spans(check.against or check.methods, check.against_measure or check.measure)
        pairs = product(own, divisors) if check.against else zip(own, divisors, strict=True)
        with np.errstate(all="ignore"):
            return _straddle([Span(*np.divide(a, b[::-1])) for a, b in pairs], check)
    if check.kind == "order":
        return _straddle([_correlation(own)], check)
    if check.kind == "alike":
        return not any(a.high < b.low or b.high < a.low for a, b in combinations(own, 2))
    if check.kind in ("better", "not_better"):
        rivals, quantifier = [*product(own, spans(check.against))], all if check.kind == "better" else any
        return quantifier(a.high < b.low for a, b in rivals) != quantifier(a.low < b.high for a, b in rivals)
    others = spans([name for name in everyone if name not in check.methods])
    return bool(others) and _extremes_overlap(own, others, slowest=check.kind == "worst")


def _span(data: RunData, problem: str, method: str, measure: str, statistic: str) -> Span:
    """A time reaches as far as load or chance can move it. Any other measure repeats exactly."""
    sample, alpha = data.sample(problem, method, measure), data.suite.report.alpha
    value: float = getattr(sample, statistic)
    if measure != "seconds":
        return Span(value, value)
    if statistic == "median":
        low, high = sample.median_interval(alpha) or (0.0, np.inf)
    else:
        runs = len(sample.finite)
        error = float(stats.t.isf(alpha / 2, runs - 1) * sample.deviation / np.sqrt(runs))
        low, high = max(0.0, value - error), value + error
    return Span(min(low, value / LOAD), max(high, value * LOAD))


def _straddle(spans: list[Span], check: Check) -> bool:
    """Whether all may lie within the check's bounds, and yet need not."""
    above, below = -np.inf if check.above is None else check.above, np.inf if check.below is None else check.below
    may = all(max(span) > above and min(span) < below for span in spans)
    return may and not all(min(span) > above and max(span) < below for span in spans)


def _extremes_overlap(own: list[Span], others: list[Span], slowest: bool) -> bool:
    a, b = (Span(*(np.max if slowest else np.min)(group, axis=0)) for group in (own, others))
    return bool(a.low < b.high and b.low < a.high)


def _correlation(spans: list[Span]) -> Span:
    """Bounds on Spearman's correlation of this order with any in which each has a rank that its span allows."""
    (low, high), ranks = np.transpose(spans), np.arange(len(spans))
    faster = high[:, None] < low
    allowed = (faster.sum(axis=0)[:, None] <= ranks) & (ranks < len(spans) - faster.sum(axis=1)[:, None])
    orders = (linear_sum_assignment(np.where(allowed, sign * np.outer(ranks, ranks), np.inf))[1] for sign in (1, -1))
    return Span(*(float(np.corrcoef(order, ranks)[0, 1]) for order in orders))
