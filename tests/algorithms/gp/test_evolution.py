import numpy as np
import pytest

from gpbench import GpbenchError, Model, load_suite
from gpbench.algorithms.gp.evolution import GP
from gpbench.engine.data import Data
from gpbench.engine.objective import measure
from gpbench.search import Objective
from gpbench.suites.source import built_in_suites

RNG = np.random.default_rng(0)
X = RNG.uniform(-3, 3, (40, 2)) + [0, 50]
Y = X[:, 0] ** 2 * 3 - X[:, 1] + np.sin(X[:, 0])
SMALL = {"population": 40, "generations": 8, "elitism": 2}
# Those of the harder laws have only the default method, and most need their catalog to load.
HARDER = ("livermore2", "phybench", "syneq", "srsd-dummy", "first-principles")
SUITES = [suite for suite in built_in_suites() if suite not in HARDER]
PUBLISHED = [(suite, method) for suite in SUITES for method in load_suite(suite).methods]


def evolve(method, *arguments):
    return method.solve(*arguments)


def run(seed=0, y=Y, **settings):
    return evolve(GP.check(SMALL | settings), X, y, "ab", seed)


def errors(candidates, y=Y):
    return measure([candidate.model for candidate in candidates], Data(X, y))[:, 0]


@pytest.mark.parametrize(("suite", "name"), PUBLISHED)
def test_every_built_in_method_learns_and_repeats(suite, name):
    method = load_suite(suite, settings=SMALL).methods[name]
    first, second = (evolve(method, X, Y, "ab", 1) for _ in range(2))
    assert first.best.model.tokens() == second.best.model.tokens()
    at_first, at_last = errors(first.champions)[[0, -1]]
    assert at_last < at_first or at_first < 1e-20  # the default method's first guess is exact


def test_the_best_of_any_generation_is_returned():
    outcomes = [run(seed, elitism=0, tournament_size=1) for seed in range(8)]
    assert any(errors(outcome.champions)[-1] > errors([outcome.best])[0] for outcome in outcomes)
    for outcome in outcomes:
        assert errors([outcome.best])[0] == errors(outcome.champions).min()


def test_an_elite_keeps_the_best():
    assert (np.diff(errors(run(tournament_size=1).champions)) <= 0).all()


def generations(monkeypatch, seed, **settings):
    """Every batch that a run scores."""
    batches, score = [], Objective.__call__
    monkeypatch.setattr(Objective, "__call__", lambda self, trees: batches.append(trees) or score(self, trees))
    run(seed, **settings)
    monkeypatch.undo()
    return batches


def test_limits_hold_in_every_generation(monkeypatch):
    batches = generations(monkeypatch, 0, max_depth=3, generations=30, weight_probability=0.5)
    assert [trees.depths.max() for trees in batches] == [3] * 31


def test_methods_meet_the_same_first_population(monkeypatch):
    first, second = (generations(monkeypatch, 5, **own) for own in ({}, {"fitness": "mae", "selection": "lexicase"}))
    assert first[0] == second[0]
    assert first[1] != second[1]


def test_tuning_at_the_end_changes_only_the_end():
    plain, tuned = (
        run(weight_probability=1.0),
        run(weight_probability=1.0, tuning={"optimizer": "lm", "every": "final"}),
    )
    np.testing.assert_array_equal(errors(plain.champions), errors(tuned.champions))
    assert errors([tuned.best]) < errors([plain.best])
    assert plain.evaluations == 40 * 9 < tuned.evaluations
    assert run(weight_probability=1.0, tuning={"every": "final"}, max_evaluations=200).evaluations % 40


@pytest.mark.parametrize("tuning", [None, {"steps": 3}, {"optimizer": "lm", "steps": 5}])
@pytest.mark.parametrize("survival", ["generational", "nsga2"])
def test_a_budget_counts_tuning_and_is_never_passed(tuning, survival):
    assert (
        2000 - 40 < run(generations=10**6, max_evaluations=2000, tuning=tuning, survival=survival).evaluations <= 2000
    )


@pytest.mark.parametrize(
    "settings", [{"fitness": "correlation", "scaling": "final"}, {"scaling": "every", "scaling_fit": "ridge"}]
)
def test_a_scaled_model_predicts_a_constant_target(settings):
    y = np.full(40, 0.1)
    assert Model(run(y=y, **settings).best.model, "ab").predict(X).tolist() == y.tolist()


def test_a_model_is_in_the_datas_own_units():
    standard_x, standard_y = (X - X.mean(axis=0)) / X.std(axis=0), (Y - Y.mean()) / Y.std()
    inner = evolve(GP.check(SMALL), standard_x, standard_y, "ab", 0).best
    outer = run(standardize=True, standardize_target=True).best
    assert outer.size == inner.size
    np.testing.assert_allclose(
        Model(outer.model, "ab").predict(X), Model(inner.model, "ab").predict(standard_x) * Y.std() + Y.mean()
    )


def test_a_run_with_no_finite_model_fails():
    with pytest.raises(GpbenchError, match="finite"):
        evolve(
            GP.check(SMALL | {"functions": ["log"], "constant_probability": 0, "generations": 0}), -abs(X), Y, "ab", 0
        )


@pytest.mark.parametrize("unit", [1e-300, 1e-170, 1e170, 1e300])
def test_extreme_data_is_standardised_or_refused_by_name(unit):
    line, settings = 3 * X[:, 0] + 1, GP.check(SMALL | {"scaling": "every", "size_penalty": 1.0, "survival": "nsga2"})
    with pytest.raises(GpbenchError, match=r"the target .* to square"):
        evolve(settings.model_copy(update={"standardize_target": True}), X, line * unit, "ab", 0)
    with pytest.raises(GpbenchError, match=r"the column 'b' .* standardize = true"):
        evolve(settings, X * [1, unit], line, "ab", 0)
    best = evolve(settings.model_copy(update={"standardize": True}), X * unit, line, "ab", 0).best
    np.testing.assert_allclose(Model(best.model, "ab").predict(X * unit), line, atol=1e-9)


@pytest.mark.parametrize("tuning", [{"optimizer": "lm", "steps": 50}, {"steps": 10**9, "rate": 1e-9}])
def test_tuning_stops_at_the_time_limit(tuning):
    huge = {"population": 12, "initial_depth": [12, 12], "max_depth": 12, "functions": ["add", "mul"]}
    outcome = run(**huge, constant_probability=0.9, tuning=tuning, time_limit=0.2)
    assert outcome.evaluations > 12
    assert outcome.seconds < 5


def test_the_front_trades_error_for_size():
    outcome = run(survival="nsga2", scaling="every", generations=30)
    assert len(outcome.front) > 3
    assert (np.diff([member.size for member in outcome.front]) > 0).all()
    assert (np.diff(errors(outcome.front)) <= 1e-9).all()


def test_a_size_penalty_prefers_the_true_formula_to_the_noise():
    y = 2 * X[:, 0] + RNG.normal(0, 0.5, 40)
    settings = {"survival": "nsga2", "scaling": "every", "generations": 30, "tuning": {"optimizer": "lm"}}
    assert run(y=y, size_penalty=1.0, **settings).best.size == 1 < run(y=y, **settings).best.size


def test_the_engine_stops_at_its_time_limit_with_a_model():
    assert len(run(time_limit=1e-9).champions) == 1
