from itertools import permutations

import numpy as np
import pytest
from scipy.stats import chisquare

from gpbench.engine.random import Random
from gpbench.engine.selection import fittest, lexicase, tournament
from gpbench.search import pareto_order


@pytest.mark.parametrize("losses", list(permutations([np.nan, 4, 0.25, np.inf])))
def test_nan_never_wins(losses):
    losses = np.array(losses)
    assert losses[fittest(losses, 2)].tolist() == [0.25, 4]
    assert set(losses[tournament(losses, 50, 100, Random(0))]) == {0.25}


@pytest.mark.parametrize("count", [0, 1, 10, 32, 33, 100, 200])
def test_the_fittest_are_those_of_a_stable_sort(count):
    losses = np.random.default_rng(count).integers(0, 20, 100).astype(float)
    np.testing.assert_array_equal(fittest(losses, count), np.argsort(losses, kind="stable")[:count])


def test_tournaments_have_the_textbook_distribution():
    wins = np.bincount(tournament(np.arange(5.0), 20_000, 3, Random(0)))
    assert chisquare(wins, 20_000 * -np.diff((np.arange(5, -1, -1) / 5) ** 3)).pvalue > 0.01


def test_lexicase_has_the_distribution_of_all_orders_of_the_rows():
    errors, epsilons = np.random.default_rng(3).integers(0, 5, (4, 7)).astype(float), np.array([0.0, 1, 1, 2])
    chances = np.zeros(7)
    for order in permutations(range(4)):
        pool = np.arange(7)
        for row in order:
            pool = pool[errors[row, pool] <= errors[row, pool].min() + epsilons[row]]
        chances[pool] += 1 / 24 / len(pool)
    wins = np.bincount(lexicase(errors, epsilons, 20_000, Random(0)), minlength=7)
    assert (chances > 0).sum() > 2
    assert not wins[chances == 0].any()
    assert chisquare(wins[chances > 0], 20_000 * chances[chances > 0]).pvalue > 0.01


@pytest.mark.parametrize("seed", range(5))
def test_fronts_are_those_of_peeling_off_the_undominated(seed):
    rng = np.random.default_rng(seed)
    losses, sizes = rng.integers(0, 12, 60).astype(float), rng.integers(1, 12, 60).astype(np.intc)
    order, fronts = pareto_order(losses, sizes)

    def dominates(a, b):
        return losses[a] <= losses[b] and sizes[a] <= sizes[b] and (losses[a], sizes[a], a) < (losses[b], sizes[b], b)

    left = set(range(60))
    for number in range(fronts.max() + 1):
        front = {b for b in left if not any(dominates(a, b) for a in left)}
        assert front == set(np.flatnonzero(fronts == number))
        left -= front
    assert (np.diff(fronts[order]) >= 0).all()


@pytest.mark.parametrize("seed", range(5))
def test_ties_in_crowding_go_to_the_fitter_and_then_to_the_first(seed):
    rng = np.random.default_rng(seed)
    losses, sizes = rng.choice([*range(30), np.inf], 300), rng.integers(1, 30, 300).astype(float)
    order, fronts = pareto_order(losses, sizes)
    crowding = np.full(300, np.inf)
    for front in set(fronts) - {300}:
        members = np.flatnonzero(fronts == front)
        members = members[np.argsort(sizes[members])]
        loss, size = losses[members], sizes[members]
        if len(members) > 2:
            crowding[members[1:-1]] = (loss[:-2] - loss[2:]) / np.ptp(loss) + (size[2:] - size[:-2]) / np.ptp(size)
    assert order.tolist() == np.lexsort((losses, -crowding, fronts)).tolist()


def test_a_front_is_ordered_by_crowding_and_what_is_not_finite_comes_last():
    order, _ = pareto_order(np.array([np.nan, 10, 9, 8, 2, 0]), np.array([1, 2, 3, 4, 9, 12], np.intc))
    assert order.tolist() == [5, 1, 4, 3, 2, 0]
