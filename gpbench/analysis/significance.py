"""Tests on paired losses. Lower is better, infinity is the worst, and NaN has no place here."""

import gc
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy import stats

from gpbench.analysis.measurements import Measurements
from gpbench.engine.arrays import Floats


@dataclass(frozen=True)
class Comparison:
    pairs: int
    p: float
    effect: float  # the matched-pairs rank-biserial correlation: -1 if the method's loss is lower in every pair
    least_p: float  # what p would be if one method won every pair

    def outcome(self, alpha: float) -> str | None:
        """ "win", "tie" or "loss", or None if so few pairs could never give a p below alpha."""
        if self.p < alpha:
            return "win" if self.effect < 0 else "loss"
        return "tie" if self.least_p < alpha else None


def wilcoxon(losses: Floats, baseline: Floats) -> Comparison:
    """The two-sided signed-rank test. Equal pairs are dropped, as Wilcoxon did."""
    unequal = losses != baseline
    differences = losses[unequal] / 2 - baseline[unequal] / 2
    least_p = 2 * 0.5 ** len(losses)
    if not unequal.any():
        return Comparison(len(losses), 1.0, 0.0, least_p)
    ranks = stats.rankdata(np.abs(differences))
    signed = np.where(losses[unequal] < baseline[unequal], -ranks, ranks)
    tied = len(np.unique(ranks)) < len(ranks)
    # With ties the exact table is conservative, which suits few pairs better than the normal approximation does.
    method = "exact" if len(ranks) < (10 if tied else 51) else "asymptotic"
    p = stats.wilcoxon(signed, zero_method="wilcox", method=method).pvalue
    return Comparison(len(losses), float(p), float(signed.sum() / ranks.sum()), least_p)


def holm(p: list[float]) -> list[float]:
    from statsmodels.stats.multitest import multipletests

    if len(p) < 2:
        return p
    # Each call collects garbage, which takes 90 ms unless the objects that are loaded already are set aside.
    gc.freeze()
    try:
        return [float(value) for value in multipletests(p, method="holm")[1]]
    finally:
        gc.unfreeze()


def against(data: Measurements, problem: str, baseline: str, measure: str) -> dict[str, Comparison]:
    """Compare each other method with the baseline. A problem's comparisons are one family for the correction."""
    pairs = {name: data.paired_losses(problem, [name, baseline], measure) for name in data.methods if name != baseline}
    tests = {name: wilcoxon(*losses.T) for name, losses in pairs.items() if len(losses)}
    if data.suite.report.correction == "none":
        return tests
    raw = [test.p for test in tests.values()]
    return {
        name: replace(test, p=p, least_p=holm([*raw[:i], test.least_p, *raw[i + 1 :]])[i])
        for i, ((name, test), p) in enumerate(zip(tests.items(), holm(raw), strict=True))
    }


@dataclass(frozen=True)
class Ranking:
    blocks: int
    ranks: Floats  # each method's mean; 1 is best
    statistic: float  # Friedman's chi-square, corrected for ties; NaN with under three methods or two blocks
    p: float


def friedman(losses: Floats) -> Ranking:
    """Rank the methods (columns) within each block (row)."""
    blocks, methods = losses.shape
    ranks = stats.rankdata(losses, axis=1)
    means = ranks.mean(axis=0) if blocks else np.full(methods, np.nan)
    if methods < 3 or blocks < 2:
        return Ranking(blocks, means, np.nan, np.nan)
    if (ranks == ranks[:, :1]).all():
        return Ranking(blocks, means, 0.0, 1.0)
    return Ranking(blocks, means, *map(float, stats.friedmanchisquare(*ranks.T)))


def nemenyi(losses: Floats) -> Floats:
    """The p-value of each pair of methods."""
    from scikit_posthocs import posthoc_nemenyi_friedman

    return np.asarray(posthoc_nemenyi_friedman(stats.rankdata(losses, axis=1)), dtype=float)


@cache
def critical_difference(methods: int, blocks: int, alpha: float) -> float:
    """The least difference of mean ranks that Nemenyi's test finds significant (Demšar, 2006)."""
    quantile = stats.studentized_range.isf(alpha, methods, np.inf) / np.sqrt(2)
    return float(quantile * np.sqrt(methods * (methods + 1) / (6 * blocks)))
