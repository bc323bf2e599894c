import numpy as np
import pytest
from runs import start

from gpbench import GpbenchError
from gpbench.algorithms.gp.evolution import GP

RNG = np.random.default_rng(0)
X = RNG.uniform(0.5, 3, (2000, 2))
Y = 3 * np.exp(-0.7 * X[:, 0]) + 0.5 * X[:, 1] + RNG.normal(0, 0.1, 2000)
FORMULA = "{} * exp({} * a) + {} * b"


def tuning(**settings):
    return start(x=X, y=Y, **settings)


@pytest.mark.parametrize("settings", [{}, {"scaling": "every"}, {"precision": "float32"}])
@pytest.mark.parametrize(("optimizer", "loss"), [("lm", "rmse"), ("lm", "mae"), ("gradient", "mse")])
def test_no_tree_gets_worse_on_all_the_rows(settings, optimizer, loss):
    run = tuning(weight_probability=1, initial_depth=[1, 3], **settings)
    trees, objective = run.space().ramped(200), run.objective(loss=loss)
    tuned, fitness = objective.tune(trees, optimizer=optimizer, steps=3, rate=0.01, rows=40)
    rounding = 1e-5 if "precision" in settings else 0  # the best few are finished in float64
    assert (fitness <= objective(trees) * (1 + rounding)).all()
    assert (fitness < objective(trees)).mean() > 0.25
    assert fitness.tolist() == run.objective(loss=loss)(tuned).tolist()


def test_the_best_reach_the_optimum_of_all_the_rows_and_the_rest_come_near_for_a_fraction_of_the_cost():
    formulas = [FORMULA.format(*start) for start in RNG.uniform(0.5, 1.5, (100, 3)) * [3, -0.7, 0.5]]
    found = {}
    for rows in (None, 100):
        run = tuning()
        found[rows] = np.sort(run.objective().tune(run.space().parse(formulas), rows=rows)[1]), run.evaluations
    (exact, whole_cost), (rough, cost) = found.values()
    assert rough[:5] == pytest.approx(exact[0], rel=1e-8)
    assert 1.0001 * exact[0] < rough[5] <= np.median(rough) < 1.05 * exact[0]
    assert cost < whole_cost / 4


def test_a_tree_that_is_right_already_is_seldom_moved_by_a_samples_noise():
    """Each costs a Jacobian. A step, which a tree takes when the noise promises more than usual, costs more."""
    run = tuning()
    objective = run.objective()
    best, fitness = objective.tune(run.space().parse(FORMULA.format(3, -0.7, 0.5)))
    sample_only = []
    for _ in range(40):
        before = run.evaluations
        assert objective.tune(best[[0, 0]], rows=100, steps=1)[1] == pytest.approx(fitness[0], rel=1e-9)
        sample_only.append(run.evaluations - before == pytest.approx(2 * 100 / 2000 + 2))  # 2 are for finishing one
    assert 0.4 < np.mean(sample_only) < 0.8  # a chi-squared with 3 degrees of freedom is below 3 in 61% of cases


def test_rows_without_weight_are_never_drawn():
    run = tuning()
    weights = (np.arange(2000) < 12).astype(float)
    objective = run.objective(run.rows.with_weights(weights))
    trees = run.space().parse([FORMULA.format(size, -0.5, 1) for size in range(1, 9)])
    assert (objective.tune(trees, rows=50)[1] < 0.2).all()


def method(rows, **settings):
    tuning = {"optimizer": "lm", "steps": 3, "rows": rows}
    return GP.check({"population": 50, "generations": 6, "weight_probability": 1, "tuning": tuning} | settings)


def test_a_sample_as_large_as_the_table_changes_nothing():
    plain, large, small = (method(rows).solve(X, Y, "ab", 0).best.model.tokens() for rows in ("none", 2000, 1000))
    assert plain == large != small


def test_the_final_tree_is_tuned_on_all_the_rows():
    tunings = ({"optimizer": "lm", "every": "final", "rows": rows} for rows in ("none", 100))
    plain, sampled = (method(None, tuning=tuning, max_evaluations=202).solve(X, Y, "ab", 0) for tuning in tunings)
    assert (plain.best.model.tokens(), plain.evaluations) == (sampled.best.model.tokens(), 202)


@pytest.mark.parametrize("budget", [50, 51, 99, 101, 130, 400, 777])
def test_the_budget_is_never_exceeded(budget):
    spent = method(500, max_evaluations=budget, generations=1000).solve(X, Y, "ab", 0).evaluations
    assert budget - 50 <= spent <= budget


@pytest.mark.parametrize("rows", [0, 0.1, "half"])
def test_the_sample_is_a_number_of_rows(rows):
    with pytest.raises(GpbenchError, match=r"tuning\.rows"):
        method(rows)
