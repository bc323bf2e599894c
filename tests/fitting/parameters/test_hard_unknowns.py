"""Guesses, bounds, left sides, aliases, columns far from zero, and what a fit says when it is in trouble."""

import math

import numpy as np
import pytest
from fits import constants_of, fit_of
from measured import noise
from scipy.optimize import brentq, minimize_scalar
from scipy.stats import t as student

from gpbench import GpbenchError
from gpbench.fitting.hints import Hints
from gpbench.fitting.parameters.left_side import LeftSide
from gpbench.fitting.remarks import constants_text, correlations_text
from gpbench.fitting.result import Measurements

X = np.linspace(0.5, 8, 30)
TWO_DECAYS = 5 * np.exp(-2 * X) + 2 * np.exp(-0.3 * X) + 0.005 * noise(30)


def test_hints_are_read_as_people_write_them():
    hints = Hints.read(["r = 0.25; K=8e1", "`a b`=−1"], ["0<r<=1, K>0", "100 >= K", "-2 < `a b`"])
    assert hints.guesses == {"r": 0.25, "K": 80, "a b": -1}
    assert hints.bounds == {"r": (0, 1), "K": (0, 100), "a b": (-2, math.inf)}


@pytest.mark.parametrize(
    ("guess", "bounds", "message"),
    [
        ("b=0,5", "", "decimals take a point"),
        ("b=x", "", "'x' is no number"),
        ("b=1, b=2", "", "two guesses for b"),
        ("b=2", "b<1", "within its bounds"),
        ("", "b", "should be like 0<r<1"),
        ("", "2<b<1", "leave it no room"),
        ("B=1", "", "'B' is no unknown; the unknowns are a, b"),
    ],
)
def test_a_bad_hint_is_refused(guess, bounds, message):
    with pytest.raises(GpbenchError, match=message):
        fit_of(X, TWO_DECAYS, "a*exp(-b*x)", guess=guess, bounds=bounds)


def test_twins_are_named_and_a_hint_chooses_between_them():
    form = "a*exp(-b*x) + c*exp(-d*x)"
    assert "other values fit just as well" in " ".join(fit_of(X, TWO_DECAYS, form).warnings)
    for hint in ({"bounds": "b>1, d<1"}, {"guess": "b=3, d=0.1"}, {"bounds": "b<1, d>1"}):
        fit = fit_of(X, TWO_DECAYS, form, **hint)
        assert constants_of(fit)["b"] == pytest.approx(0.3 if "b<1" in str(hint) else 2, rel=0.03)
        assert not fit.warnings


def test_an_unknown_at_its_bound_says_so_and_the_others_are_best_for_it():
    y = 2 * X - 1 + 0.1 * noise(30)
    fit = fit_of(X, y, "a + b*x", bounds="a>0")
    assert constants_of(fit) == {"a": 0, "b": pytest.approx(X @ y / (X @ X))}
    assert "a is at its lower bound" in " ".join(fit.warnings)


def test_a_formula_that_misses_the_trend_says_so():
    assert "come in runs along x" in fit_of(X, TWO_DECAYS, "a + b*x").warnings[0]
    assert "worse than a constant" in fit_of(X, 10 + noise(30), "a*x").warnings[0]
    assert not fit_of(np.repeat(X[:6], 8), np.repeat(X[:6], 8) + noise(48), "a + b*x").warnings


@pytest.mark.parametrize(
    ("form", "origin", "step"),
    [
        ("K/(1 + A*exp(-r*x))", 1950, 3),
        ("A*exp(r*x) + K", 1950, 10),
        ("K/(1 + exp(-r*(x - m)))", 1.7e9, 60),
        ("K*exp(-((x - m)/w)**2)", 1.7e9, 60),
        ("K + A*sin(w*x + p)", 1.7e9, 60),
    ],
)
def test_a_column_far_from_zero_fits_as_well_as_one_that_starts_there(form, origin, step):
    y = (9 * np.sin(2 * X) if "sin" in form else 50 / (1 + np.exp(4 - X))) + 0.3 * noise(30)
    near, far = (fit_of(start + step * X, y, form).pick.scores["train_rmse"] for start in (0, origin))
    assert far == pytest.approx(near, rel=1e-4)


def test_a_polynomial_that_float64_cannot_hold_is_written_from_another_origin(caplog):
    y = X**3 + noise(30)
    fit = fit_of(1.7e9 + X, y, "a + b*x + c*x**2 + d*x**3")
    assert fit.pick.model.predict(1.7e9 + X) == pytest.approx(np.polyval(np.polyfit(X, y, 3), X), abs=1e-3)
    assert "so it is a + b*(x - 1700000004) + c*" in caplog.text
    assert fit_of(1.7e9 + X, (X - 4) ** 2, "a*x**2").pick.template == "a*x**2"  # from that origin it is another curve


@pytest.mark.parametrize("form", ["a + b*sin(2*pi*x/P + c)", "a + b*cos(x/(P/(2*pi)) + c)"])
def test_a_frequency_stays_below_the_nyquist_limit(form):
    days = np.arange(45.0)
    y = 4 + 2 * np.sin(2 * np.pi * days / 11.6 + 0.4) + 0.1 * noise(45)
    assert constants_of(fit_of(days, y, form))["P"] == pytest.approx(11.6, abs=0.1)


def test_a_left_side_gives_the_regression_of_that_side_and_predicts_the_target():
    kelvin = np.linspace(280, 400, 12)
    rates = np.exp(20 - 6000 / kelvin + 0.1 * noise(12))
    sigma = rates * np.linspace(0.05, 0.2, 12)
    fit = fit_of(kelvin, rates, "log(y) = a - b/x", sigma=sigma)
    (slope, intercept), covariance = np.polyfit(-1 / kelvin, np.log(rates), 1, w=rates / sigma, cov="unscaled")
    assert constants_of(fit) == pytest.approx({"a": intercept, "b": slope})
    np.testing.assert_allclose(fit.details.covariance, covariance[::-1, ::-1], rtol=1e-6)
    assert fit.pick.model.predict(kelvin) == pytest.approx(np.exp(intercept - slope / kelvin))
    assert correlations_text(fit).startswith("Strongly correlated: a and b (0.99")


@pytest.mark.parametrize(
    "text", ["1/y", "y**2", "y**3/x", "log10(y/x)", "2 - sqrt(y)", "x/(y + 1)", "2**y", "y**1.5", "-y", "atan(y*x)"]
)
def test_a_left_side_is_solved_for_the_target(text):
    left = LeftSide.read(text, ("x",), "y")
    rows = Measurements(X[:, None], X[::-1] / 3, None, np.arange(30))
    assert left.targets(rows.X, left.applied(rows, False).y) == pytest.approx(rows.y)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ("y + log(y) = a*x", "cannot be solved"),
        ("log(y - 1) = a*x", "is undefined in row 2, where the target is -2.5"),
        ("y**2 = a*x", "cannot be solved for the target in row"),
        ("z*y = a*x", "only the target"),
        ("log(y) = 2*x", "only if the formula has unknowns"),
    ],
)
def test_a_left_side_that_cannot_be_used_is_refused(start, message):
    with pytest.raises(GpbenchError, match=message):
        fit_of(X, X - 3, start)


def test_relative_errors_are_those_of_the_logarithms():
    y = 7 * X**0.8 * np.exp(0.7 * noise(30))
    exponent, log_factor = np.polyfit(np.log(X), np.log(y), 1)
    for sign in (1, -1):
        found = constants_of(fit_of(X, sign * y, "a*x**b", loss="relative"))
        assert found == pytest.approx({"a": sign * np.exp(log_factor), "b": exponent})


def test_a_profile_interval_replaces_an_error_that_misleads():
    x = X[::4]
    y = 10 * x / (9 + x) + 0.25 * noise(8)
    fit = fit_of(x, y, "V*x/(K + x)")

    def squares(half):
        shape = x / (half + x)
        return y @ y - (shape @ y) ** 2 / (shape @ shape)

    best = minimize_scalar(squares, bounds=(1, 100), options={"xatol": 1e-9})
    limit = best.fun * (1 + student.ppf(0.975, 6) ** 2 / 6)
    expected = [brentq(lambda half: squares(half) - limit, best.x, end) for end in (0.1, 1e4)]
    assert fit.details.intervals["K"] == pytest.approx(expected, rel=2e-3)
    assert "with a 95% interval of" in constants_text(fit)[1]
    assert not fit_of(x, y, "a + b*x").details.intervals
