"""Single tables, for each way in which the pick can go wrong. benchmarks/picks.py has the rates."""

import numpy as np
import pytest
from fits import constants_of, fit_of, measured
from measured import noise
from scipy import integrate, stats

from gpbench import Model
from gpbench.engine.tree import Tree
from gpbench.fitting.choice.evidence import _against_constant
from gpbench.fitting.choice.tameness import Surroundings
from gpbench.fitting.choice.units import OwnUnits
from gpbench.fitting.parameters.waves import without_aliases
from gpbench.fitting.remarks import constants_text, rivals_table, rivals_text
from gpbench.fitting.result import Measurements
from gpbench.models.model import tree_of

X = np.linspace(1, 9, 24)
QUICK = {"max_evaluations": 3000}


@pytest.mark.parametrize(("unexplained", "rows", "constants"), [(0.9, 10, 2), (0.2, 8, 3), (1e-4, 30, 4), (1, 20, 1)])
def test_the_bayes_factor_is_the_integral_of_its_definition(unexplained, rows, constants):
    def weighed(log_g):
        g = np.exp(log_g)
        fit = (rows - constants) / 2 * np.log1p(g) - (rows - 1) / 2 * np.log1p(g * unexplained)
        return g * stats.invgamma.pdf(g, 0.5, scale=rows / 2) * np.exp(fit)

    expected = np.log(integrate.quad(weighed, -10, 80, points=range(30), limit=200)[0])
    assert _against_constant(unexplained, rows, constants) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_a_line_with_heavy_tails_is_the_least_squares_line(seed):
    y = measured(60 - 3.3 * X + 2 * np.random.default_rng(seed).standard_t(3, 24))
    fit = fit_of(X, y, loss="squared", **QUICK)
    assert fit.pick.template == "a + b*x"
    assert list(constants_of(fit).values()) == pytest.approx(np.polyfit(X, y, 1)[::-1])


def test_noise_is_a_constant():
    assert fit_of(X, measured(5 + noise(24)), **QUICK).pick.model.size == 1


def test_a_peak_is_one_peak_whatever_the_seed():
    y = measured(2 + 6 * np.exp(-((X - 4.4) ** 2) / 2) + 0.2 * noise(24))
    first, second = (fit_of(X, y, seed=seed, **QUICK).pick.model for seed in range(2))
    assert first == second
    assert first.predict(np.linspace(10, 100, 50)) == pytest.approx(2, abs=0.3)


def test_order_changes_no_bit_and_units_change_only_constants_of_a_form_that_has_to_be_found():
    y = measured(3.1 * X * np.exp(-X / 2.7) + 0.02 * noise(24))
    order = np.random.default_rng(0).permutation(24)
    fit, shuffled, converted = fit_of(X, y), fit_of(X[order], y[order]), fit_of(X * 3600, y / 7)
    assert [member.model for member in fit.front] == [member.model for member in shuffled.front]
    assert not fit.pick.written
    assert converted.pick.template == fit.pick.template
    assert 7 * converted.pick.model.predict(2 * 3600 * X) == pytest.approx(fit.pick.model.predict(2 * X), rel=1e-5)


@pytest.mark.parametrize(
    ("formula", "constants"), [("2*a/(b + 3)", 2), ("1 + 2*log(a)", 2), ("sqrt(a + b)*exp(-a)", 3), ("a**0.3/b", 2)]
)
def test_a_formula_returns_from_its_own_units_with_no_needless_constant(formula, constants):
    inputs = np.column_stack([X * 1000, X[::-1] / 50])
    rows = Measurements(inputs, X * 17, None, np.arange(24))
    units, model = OwnUnits.of(rows), Model.parse(formula, ["a", "b"])
    restored = units.restored(tree_of(model), ("a", "b"), inputs)
    assert restored.predict(inputs) == pytest.approx(units.target_size * model.predict(units.applied(rows).X), rel=1e-5)
    assert len(restored.constants) == constants


def test_rivals_are_shown_with_where_they_part():
    x = X[:8]
    fit = fit_of(x, measured(4 * np.exp(0.4 * x) + 0.4 * noise(8)), **QUICK)
    weights = [rival.weight for rival in fit.rivals]
    assert len(weights) > 1
    assert weights == sorted(weights, reverse=True)
    assert fit.rivals[0].fitted is fit.pick
    gaps = [np.ptp([rival.fitted.model.predict([place]) for rival in fit.rivals]) for place in x]
    assert np.ptp(fit.parting.predictions) > 0.8 * max(gaps)
    assert fit.parting.predictions == [rival.fitted.model.predict([fit.parting.place["x"]])[0] for rival in fit.rivals]
    assert "measure near x = " in rivals_text(fit)
    assert len(rivals_table(fit)[1]) == len(weights)


def test_a_simple_value_is_offered_beside_an_estimate_and_taken_only_by_precise_rows():
    rough, precise = (fit_of(X, measured(13.71 + 2 * X + size * noise(24)), **QUICK) for size in (0.8, 0.01))
    assert rough.details.offers["b"] == 2 != constants_of(rough)["b"]
    assert constants_text(rough)[1].endswith("; 2 fits too")
    assert constants_of(precise)["b"] == 2 != precise.details.estimates["b"]
    assert "they measure" in constants_text(precise)[1]


def test_a_pole_stays_only_where_the_rows_show_it():
    pole = tree_of(Model.parse("x + 1/(x - 4.3)")).tokens()
    assert Surroundings(X[:, None], X).has_unseen_pole(pole)
    assert not Surroundings(X[:, None], X + 1 / (X - 4.3)).has_unseen_pole(pole)
    x = np.geomspace(0.4, 30, 8)
    for member in fit_of(x, measured(41 * x**1.5 * (1 + 3e-4 * noise(8)))).front:
        predictions = member.model.predict(np.linspace(0.4, 30, 100_000))
        assert np.abs(predictions).max() < 5 * 41 * 30**1.5


def test_an_outcome_of_0_or_1_is_not_learnt_by_heart():
    y = (np.random.default_rng(0).random(24) < 1 / (1 + np.exp(5 - X))).astype(float)
    fit = fit_of(X, y)
    assert "is exact" not in fit.ending
    assert (np.diff(fit.pick.model.predict(X)) >= 0).all()


def test_an_alias_becomes_the_slowest_wave():
    hours = np.arange(3, 60, 0.5)[:, None]
    slow = Model(Tree([1.3, 0, "mul", 0.4, "add", "sin"]), ["t"])
    found = without_aliases(Model.parse(f"sin({1.3 + 8 * np.pi}*t + 0.4)"), hours)
    assert found.predict(hours + 0.2) == pytest.approx(slow.predict(hours + 0.2))
    assert without_aliases(slow, hours) == slow


def test_copies_of_a_row_stay_on_one_side_of_a_split():
    x = np.repeat(np.linspace(1, 9, 30), 3)
    fit = fit_of(x, 2 * x + np.repeat(noise(30), 3), "a*x")
    assert len(fit.test.y) == 18
    assert not set(fit.test.y) & set(fit.train.y)
    once, thrice = (fit_of(np.repeat(X[:9], n), np.repeat(X[:9] + noise(9), n), "a*x + b") for n in (1, 3))
    assert thrice.pick.scores["cv_rmse"] == pytest.approx(once.pick.scores["cv_rmse"])
