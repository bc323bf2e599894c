"""What a user can tell the default search."""

from fractions import Fraction

import numpy as np
import pytest

from gpbench import GpbenchError, Model
from gpbench.algorithms.laws.dimensions import balances
from gpbench.algorithms.laws.method import Laws
from gpbench.models.model import tree_of
from gpbench.search import Tree
from gpbench.search.brief import Brief, Dimensions

QUICK = {"max_evaluations": 30_000}
LENGTH, TIME, SPEED, NUMBER = ((Fraction(a), Fraction(b)) for a, b in ((1, 0), (0, 1), (1, -1), (0, 0)))


def solve(X, y, settings=QUICK, **brief):
    names = "abcdef"[: X.shape[1]]
    outcome = Laws.check(settings).solve(X, y, names, 0, brief=Brief(**brief))
    return Model(outcome.best.model, names), outcome


def table(rows, width=1):
    rng = np.random.default_rng(rows)
    return rng.uniform(1, 4, (rows, width)), rng.normal(size=rows)


def tree(text, names="abc"):
    return tree_of(Model.parse(text, list(names)))


def test_weights_give_weighted_least_squares():
    X, noise = table(50)
    sigma = np.resize([0.02, 4.0], 50)
    y = 3.37 * X[:, 0] - 1.713 + sigma * noise
    model, _ = solve(X, y, weights=1 / sigma**2)
    np.testing.assert_allclose(model.predict(X), np.polyval(np.polyfit(X[:, 0], y, 1, w=1 / sigma), X[:, 0]), atol=0.02)
    assert model.size == 5


@pytest.mark.parametrize("loss", ["absolute", "huber"])
def test_a_robust_loss_is_not_captured_by_wild_rows(loss):
    X, noise = table(40)
    truth = 7.3 / X[:, 0] ** 2
    y = truth + 0.02 * noise
    y[[3, 17, 30]] = [900, -250, 6]
    model, outcome = solve(X, y, QUICK | {"loss": loss})
    np.testing.assert_allclose(model.predict(X), truth, rtol=0.01)
    assert (model.size, outcome.loss) == (4, loss)


def test_the_absolute_loss_of_a_constant_is_least_at_the_median():
    X, noise = table(41)
    y = 100.37 + np.exp(noise)
    assert solve(X, y, {"stages": [], "loss": "absolute"})[0].predict(X)[0] == pytest.approx(np.median(y), abs=0.02)


def test_relative_errors_hold_over_decades():
    X, noise = table(50)
    truth = 3e7 * np.exp(-23 / X[:, 0])
    model, _ = solve(X, truth * (1 + 0.03 * noise), QUICK | {"loss": "relative"})
    np.testing.assert_allclose(model.predict(X), truth, rtol=0.03)
    with pytest.raises(GpbenchError, match="target is 0"):
        solve(X, truth * (X[:, 0] > 2), {"loss": "relative"})


def test_a_start_is_tuned_and_can_win():
    X, _ = table(60, 2)
    y = 2.2 * np.tanh(0.3 * X[:, 0] ** 3 / np.sqrt(X[:, 1]))
    guess = [tree("2 * tanh(0.33 * a**3 / sqrt(b))", "ab")]
    alone, helped = (solve(X, y, {"stages": []}, **brief)[0] for brief in ({}, {"starts": guess}))
    assert np.abs(helped.predict(X) - y).max() < 1e-7 < 0.01 < np.abs(alone.predict(X) - y).max()


@pytest.mark.parametrize(
    ("text", "agrees"),
    [
        ("a + b * c", True),
        ("sqrt(a * a + 2 * (b * c)**2) * sin(b * c / a)", True),
        ("pow(a * a * b * c, 0.3333333333333333)", True),
        ("a + 2 * b", False),
        ("a * exp(-3 / b)", False),
        ("2 * a**0.7", False),
        ("3 * log(a)", False),
        ("a + 1", False),
        ("c", False),
    ],
)
def test_dimensions_agree(text, agrees):
    assert balances(Tree(tree(text), None), Dimensions((LENGTH, TIME, SPEED), LENGTH)) == agrees


def test_with_units_the_whole_front_scales_as_the_target_does():
    X, noise = table(150, 4)
    a, b, c, d = X.T
    y = np.sqrt(a**2 + (b * c) ** 2) * d * (1 + 0.002 * noise)
    model, outcome = solve(X, y, dimensions=Dimensions((LENGTH, TIME, SPEED, NUMBER), LENGTH))
    np.testing.assert_allclose(model.predict(X), y, rtol=0.01)
    for member in outcome.front:
        predict = Model(member.model, "abcd").predict
        np.testing.assert_allclose(predict(X * [10, 5, 2, 1]), 10 * predict(X), rtol=1e-9)
    assert "No constant has units" in outcome.remark


def test_constants_get_units_where_the_data_need_them():
    X, _ = table(80, 2)
    y = X[:, 1] * X[:, 0] - 4.9 * X[:, 0] ** 2
    model, outcome = solve(X, y, dimensions=Dimensions((TIME, SPEED), LENGTH))
    np.testing.assert_allclose(model.predict(X), y, rtol=1e-9)
    assert "Some constants have units" in outcome.remark


def test_a_search_says_why_it_ended_and_shows_its_progress():
    X, noise = table(30)
    assert "exact" in solve(X, X[:, 0] ** 2)[1].ending
    assert "nothing better" in solve(X, noise, {})[1].ending
    assert "nothing more" in solve(X, noise, {"stages": ["sums"], "max_evaluations": 10**9})[1].ending
    assert "spent" in solve(X, noise, {"max_evaluations": 500})[1].ending
    seen = []
    model, outcome = solve(
        X, X[:, 0] + 0.1 * noise, {"time_limit": 1000}, watch=seen.append, stop=lambda: len(seen) > 0
    )
    assert (len(seen), outcome.ending) == (1, "")
    assert np.std(model.predict(X) - X[:, 0]) < 0.1
