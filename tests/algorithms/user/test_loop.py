"""How a user's loop over `run.generations()` ends."""

from pathlib import Path

import numpy as np
import pytest

from gpbench import GpbenchError, load_suite
from gpbench.models.printer import to_text

X = np.random.default_rng(3).uniform(-2, 2, (30, 2))
Y = X[:, 0] * X[:, 1] + X[:, 1] ** 2

HEAD = """from gpbench import search

@search.algorithm(version=1)
def mine(run):
    space, objective = run.space(initial_depth=(0, 3)), run.objective()
"""
SAMPLE = """
    for _ in run.generations():
        trees = space.ramped(40)
        run.offer(trees, objective, objective(trees))
"""
OFFER_THEN_BREED = """
    trees = space.ramped(40)
    fitness = objective(trees)
    for _ in run.generations():
        run.offer(trees, objective, fitness)
        trees = space.mutate(trees)
        fitness = objective(trees)
"""
KEEP_OWN_BEST = """
    best, least = None, float("inf")
    for generation in run.generations():
        trees = space.ramped(10 + 7 * generation)
        fitness = objective(trees)
        if generation == 0:
            run.offer(trees, objective, fitness)
        if fitness.min() < least:
            best, least = trees[int(fitness.argmin())], fitness.min()
    return best
"""


def solve(body, settings, **changes):
    Path("mine.py").write_text(HEAD + body)
    Path("s.toml").write_text(f'[methods.M]\nalgorithm = "mine.py:mine"\n{settings}\n[problems.f4-20]\n')
    method = load_suite("s.toml").methods["M"].pinned().model_copy(update=changes)
    return method.solve(X, Y, ("a", "b"), 4)


def costs(outcome):
    return [line.evaluations for line in outcome.history]


@pytest.mark.parametrize("budget", [200, 201, 239])
def test_the_code_after_the_loop_runs_wherever_the_budget_ends(budget):
    outcome = solve(SAMPLE + "    return run.front[0]", f"max_evaluations = {budget}")
    assert (outcome.best.size, outcome.evaluations) == (1, 200)
    assert costs(outcome) == [40, 80, 120, 160, 200]


@pytest.mark.parametrize("budget", [160, 175])
def test_children_that_were_paid_for_are_offered(budget):
    assert costs(solve(OFFER_THEN_BREED, f"max_evaluations = {budget}")) == [40, 80, 120, 160]


def test_a_tree_that_the_algorithm_keeps_itself_gains_nothing_past_the_budget():
    whole = solve(KEEP_OWN_BEST, "generations = 3")  # 10 + 17 + 24 + 31
    cut = solve(KEEP_OWN_BEST, "max_evaluations = 119")  # the fifth generation would take it to 120
    assert (cut.evaluations, to_text(cut.best.model, "ab")) == (82, to_text(whole.best.model, "ab"))


def test_the_loop_leaves_enough_for_scoring_after_it():
    body = SAMPLE + "    finalists = space.ramped(50)\n    return finalists[int(objective(finalists).argmin())]"
    assert solve(body, "max_evaluations = 200").evaluations == 3 * 40 + 50
    with pytest.raises(GpbenchError, match="does not cover"):
        solve(body, "max_evaluations = 60")


def test_an_endless_generation_is_still_ended_by_the_budget():
    body = SAMPLE + "        while True:\n            objective(space.ramped(25))"
    assert solve(body, "max_evaluations = 100").evaluations == 90


def test_runs_that_were_stored_with_the_first_loop_repeat():
    outcome = solve(OFFER_THEN_BREED, "max_evaluations = 160", loop_version=1)
    assert costs(outcome) == [80, 120, 160]
