import numpy as np
import pytest
from measured import line, noise, table

from gpbench.fitting.residuals import advice
from gpbench.fitting.result import Errors
from gpbench.models.model import Model

X = np.linspace(1, 9, 40)
CLEAN = 3 * X + 2 + 0.1 * noise(40)


def on_a_line(x, y, errors=Errors(), sigma=None):  # noqa: B008
    model = line(*np.polyfit(x, y, 1, w=None if sigma is None else 1 / sigma))
    return advice(model, table(x, y, sigma), errors)


@pytest.mark.parametrize("size", [2, 50, 1e9])
def test_wild_rows_are_named_though_they_drag_the_fit(size):
    y = CLEAN + size * np.isin(np.arange(40), [20, 38, 39])
    (warning,) = on_a_line(X, y)
    assert warning.startswith("rows 22, 40 and 41 lie far")
    assert warning.endswith("--loss huber")
    assert on_a_line(X, y, Errors("huber")) == []


def test_a_wild_row_is_named_among_few():
    assert on_a_line(X[::5], CLEAN[::5] + 9 * (np.arange(8) == 7))[0].startswith("row 9 lies")


@pytest.mark.parametrize("spike", ["20*exp(-900*(x - {0})**2)", "0.002/(x - {0} + 0.0001)"])
def test_a_spike_through_a_wild_row_does_not_hide_it(spike):
    model = Model.parse("3*x + 2 + " + spike.format(X[17]))
    (warning,) = advice(model, table(X, CLEAN + 20 * (np.arange(40) == 17)), Errors())
    assert warning.startswith("row 19 lies")


def test_a_pole_that_other_rows_bear_out_is_no_wild_row():
    model = Model.parse("3*x + 2/(x - 4.28)")
    assert advice(model, table(X, model.predict(X) + 0.1 * noise(40)), Errors()) == []


def test_errors_that_are_a_share_of_the_target_call_for_relative_error():
    x = np.geomspace(1, 300, 60)
    y = 3 * x * (1 + 0.05 * noise(60))
    model = Model.parse("3*x")
    (warning,) = advice(model, table(x, y), Errors())
    assert "grow with the target" in warning
    assert warning.endswith("--loss relative")
    assert advice(model, table(x, y), Errors("relative")) == []


def test_negative_predictions_of_a_positive_target_call_for_relative_error():
    assert any("predictions are negative" in warning for warning in on_a_line(X, np.exp(X)))


@pytest.mark.parametrize(("sigma", "words"), [(0.03, "too small"), (0.5, "too large")])
def test_error_bars_of_the_wrong_size_are_noted(sigma, words):
    (warning,) = on_a_line(X, CLEAN, Errors(has_sigma=True), np.full(40, sigma))
    assert "chi-squared" in warning
    assert words in warning


@pytest.mark.parametrize(("rows", "tables"), [(8, 40), (60, 40), (10_000, 4)])
def test_clean_tables_rarely_raise_an_alarm(rows, tables):
    alarms = 0
    for seed in range(tables):
        x = np.random.default_rng([seed, rows]).uniform(0, 10, rows)
        sigma = 0.1 + x / 10 if seed % 2 else None
        y = 2 * x + 3 + noise(rows, seed) * (0.5 if sigma is None else sigma)
        alarms += bool(on_a_line(x, y, Errors(has_sigma=sigma is not None), sigma))
    assert alarms <= tables // 40


@pytest.mark.parametrize("formula", ["2.5*exp(1.5*x)", "0.1*x + 0.3", "7.5", "0", "x"])
@pytest.mark.parametrize("digits", [6, 17])
def test_exact_fits_raise_none(formula, digits):
    model = Model.parse(formula, ["x"])
    y = [float(f"{value:.{digits}g}") for value in model.predict(X)]
    assert advice(model, table(X, y), Errors()) == []
    assert advice(model, table(X, y, np.ones(40)), Errors(has_sigma=True)) == []
