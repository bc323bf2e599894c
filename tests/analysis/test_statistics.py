"""Against published values, and against enumeration."""

from itertools import permutations, product

import numpy as np
import pytest
from scipy import stats

from gpbench.analysis.run_data import Sample
from gpbench.analysis.significance import critical_difference, friedman, holm, nemenyi, wilcoxon

# Demšar (2006), Table 6: the AUC of four classifiers on 14 datasets, negated because higher is better.
DEMSAR = -np.array([
    [0.763, 0.599, 0.954, 0.628, 0.882, 0.936, 0.661, 0.583, 0.775, 1.0, 0.940, 0.619, 0.972, 0.957],
    [0.768, 0.591, 0.971, 0.661, 0.888, 0.931, 0.668, 0.583, 0.838, 1.0, 0.962, 0.666, 0.981, 0.978],
    [0.771, 0.590, 0.968, 0.654, 0.886, 0.916, 0.609, 0.563, 0.866, 1.0, 0.965, 0.614, 0.9751, 0.946],
    [0.798, 0.569, 0.967, 0.657, 0.898, 0.931, 0.685, 0.625, 0.875, 1.0, 0.962, 0.669, 0.975, 0.970],
]).T  # fmt: skip
# Sachs (1997, p. 675): six treatments in six blocks.
SACHS = np.array([
    [3.88, 5.64, 5.76, 4.25, 5.91, 4.33],
    [30.58, 30.14, 16.92, 23.19, 26.74, 10.91],
    [25.24, 33.52, 25.45, 18.85, 20.45, 26.67],
    [4.44, 7.94, 4.04, 4.40, 4.23, 4.36],
    [29.41, 30.72, 32.92, 28.23, 23.35, 12.00],
    [38.87, 33.12, 39.15, 28.06, 38.23, 26.65],
]).T  # fmt: skip


def enumerated_wilcoxon(differences):
    differences = differences[differences != 0]
    ranks = stats.rankdata(np.abs(differences))
    signs = np.array(list(product([-1, 1], repeat=len(ranks))))
    return np.mean(np.abs(signs @ ranks) >= abs(np.sign(differences) @ ranks))


def shuffled_rank_sums(losses):
    return np.array([np.sum(rows, axis=0) for rows in product(*map(permutations, stats.rankdata(losses, axis=1)))])


def test_wilcoxon_is_exact_with_ties():
    random = np.random.default_rng(0)
    for pairs in random.integers(1, 14, 150):
        differences = random.integers(-3, 6, pairs).astype(float)
        assert wilcoxon(differences, np.zeros(pairs)).p == enumerated_wilcoxon(differences)


@pytest.mark.parametrize(("pairs", "tolerance"), [(100, 1e-12), (500, 1e-12), (600, 0.12)])
def test_wilcoxon_on_equal_steps_is_the_sign_test(pairs, tolerance):
    wins = pairs // 2 - int(pairs**0.5)
    test = wilcoxon(np.where(np.arange(pairs) < wins, -1.0, 1.0), np.zeros(pairs))
    assert test.p == pytest.approx(stats.binomtest(wins, pairs).pvalue, rel=tolerance)


def test_equal_pairs_do_not_count_towards_the_least_p():
    tests = [wilcoxon(np.zeros(20), 1.0 * (np.arange(20) < unequal)) for unequal in (1, 5, 6)]
    assert [(test.least_p, test.outcome(0.05)) for test in tests] == [(1, None), (1 / 16, None), (1 / 32, "win")]


@pytest.mark.parametrize("shape", [(2, 3), (4, 3), (2, 4), (2, 5)])
def test_friedman_is_exact_on_few_blocks(shape):
    random = np.random.default_rng(1)
    for _ in range(4):
        losses = random.integers(0, 3, shape) + 1.0 * (np.arange(shape[1]) > 1)
        spreads, observed = shuffled_rank_sums(losses) ** 2, stats.rankdata(losses, axis=1).sum(axis=0) ** 2
        assert friedman(losses).p == pytest.approx(np.mean(spreads.sum(axis=1) >= observed.sum()))


def test_nemenyi_finds_nothing_on_a_few_tied_blocks_that_enumeration_does_not():
    losses = np.array([[0, 1, 2], [0, 1, 2], [0, 1, 1], [0, 1, 2], [0, 0, 2.0]])
    sums = stats.rankdata(losses, axis=1).sum(axis=0)
    assert np.mean(np.ptp(shuffled_rank_sums(losses), axis=1) >= sums[2] - sums[0]) < nemenyi(losses)[0, 2] < 0.05


def test_the_medians_interval_is_the_narrowest_that_is_sure_enough():
    for runs in range(6, 60):
        low, high = sample(range(runs)).median_interval(0.05)
        wide, narrow = (np.ptp(stats.binom.cdf([low + step, high - step], runs, 0.5)) for step in (0, 1))
        assert narrow < 0.95 <= wide


def test_demsar():
    ranking = friedman(DEMSAR)
    assert ranking.ranks == pytest.approx([3.143, 2.000, 2.893, 1.964], abs=5e-4)
    # The paper's 9.28 has no correction for ties.
    assert (ranking.statistic, ranking.p) == pytest.approx((10.228346, 0.016722), abs=1e-6)
    assert [critical_difference(4, 14, alpha) for alpha in (0.05, 0.1)] == pytest.approx([1.25, 1.12], abs=5e-3)
    assert nemenyi(DEMSAR)[0, 1:] == pytest.approx([0.088673, 0.956177, 0.074185], abs=1e-6)
    assert wilcoxon(DEMSAR[:, 1], DEMSAR[:, 0]).p == enumerated_wilcoxon(DEMSAR[:, 1] - DEMSAR[:, 0])


def test_sachs():
    assert (friedman(SACHS).statistic, friedman(SACHS).p) == pytest.approx((23.333, 0.0002915), rel=2e-4)
    assert nemenyi(SACHS)[5, :5] == pytest.approx([0.0016, 0.6363, 0.8200, 0.0052, 0.9400], abs=5e-5)


def test_hollander_and_wolfe():
    x = np.array([1.83, 0.50, 1.62, 2.48, 1.68, 1.88, 1.55, 3.06, 1.30])
    y = np.array([0.878, 0.647, 0.598, 2.05, 1.06, 1.29, 1.06, 3.14, 1.29])
    test = wilcoxon(x, y)
    assert (test.p, test.effect) == pytest.approx((20 / 512, (40 - 5) / 45))
    assert (test.outcome(0.05), wilcoxon(y, x).outcome(0.05), test.outcome(0.01)) == ("loss", "win", "tie")


def test_too_few_pairs_is_no_tie():
    assert [wilcoxon(np.zeros(n), np.arange(1.0, n + 1)).outcome(0.05) for n in (1, 5, 6)] == [None, None, "win"]


def test_ties_and_failures_break_no_test():
    assert (wilcoxon(np.zeros(30), np.zeros(30)).outcome(0.05), friedman(np.zeros((30, 3))).p) == ("tie", 1)
    failed = np.full(12, np.inf)
    assert [wilcoxon(failed, other).outcome(0.05) for other in (failed, np.arange(12.0))] == ["tie", "loss"]
    assert friedman(np.column_stack([failed, np.zeros(12), np.ones(12)])).ranks.tolist() == [3, 1, 2]


def test_holm():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def sample(values):
    return Sample(np.array(values, float), np.arange(len(values)), 0)


def test_the_medians_interval_is_the_binomial_one():
    # Of 100 values, the 40th and the 61st hold the median with a probability of at least 95%.
    assert sample(np.arange(1, 101)).median_interval(0.05) == (40, 61)
    assert sample([1, 2, 3, 4, 5]).median_interval(0.05) is None
    assert sample([1] * 4 + [np.inf] * 4).median_interval(0.05) == (1, np.inf)


def test_huge_errors_have_a_finite_mean_and_deviation():
    huge = sample([1e308, 1.5e308, np.inf])
    assert (huge.mean, huge.deviation, huge.not_finite) == pytest.approx((1.25e308, 0.5e308 / 2**0.5, 1))
