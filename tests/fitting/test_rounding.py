"""Whatever is printed or exported as the model predicts as the model does."""

import json
import re
from html import unescape
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import cli

from gpbench import GPRegressor, Model
from gpbench.fitting.display import rounded, with_error
from gpbench.fitting.residuals import advice
from gpbench.fitting.result import Constant, Errors, Measurements
from gpbench.models.export.typeset import to_display
from gpbench.models.printer import to_text
from gpbench.search.losses import SQUARED

KELVIN = np.linspace(1490, 1512, 40)
NOISE = 0.02
CUBIC = "a + b*T + c*T**2 + d*T**3"
NEAR = "0.002*(T - 1496)**3 - 0.4*T + 606"


def measured():
    u = KELVIN - 1500
    return 7 - 0.3 * u + 0.021 * u**2 + 0.0017 * u**3 + np.random.default_rng(5).normal(0, NOISE, len(u))


def from_latex(latex):
    """Enough for a polynomial in T or in its reciprocal."""
    latex = re.sub(r"\{\\times\}\{10\}\^\{([^{}]*)\}", r"e\1", latex)
    latex = re.sub(r"\{([^{}]*)\}\^\{([^{}]*)\}", r"\1^\2", latex)
    latex = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"(\1)/(\2)", latex)
    text = latex.replace(r"\,", "*").replace(r"\cdot", "*").replace("^", "**")
    return re.sub("[{}]", "", text)


def assert_is(text, model, values=None):
    for name, value in (values or {}).items():
        text = re.sub(rf"\b{name}\b", f"({value})", text)
    moved = Model.parse(text, model.variables).predict(KELVIN) - model.predict(KELVIN)
    assert np.abs(moved).max() < NOISE / 2, text


@pytest.mark.parametrize("options", [["--start", CUBIC], ["--start", NEAR, "--set", "max_evaluations=3000"]])
def test_every_view_of_a_cubic_far_from_zero(options):
    pd.DataFrame({"T": KELVIN, "y": measured()}).to_csv("table.csv", index=False)
    printed = cli("fit", "table.csv", "--target", "y", "--report", "page.html", *options).stdout
    model = Model.load("model.json")
    assert model.scores["train_rmse"] < 2 * NOISE
    assert_is(re.search("The pick:  y = (.*)", printed)[1], model)
    form = re.search("Its form:  y = (.*)", printed)[1]
    assert_is(form, model, dict(re.findall(r"^ {11}(\w+) = (\S+)", printed, re.MULTILINE)))
    page = unescape(re.sub("<[^>]*>", " ", Path("page.html").read_text())).replace("−", "-")
    assert_is(form, model, dict(re.findall(r" ([a-z]) +(\S+) ±", page)))
    exported = cli("export", "model.json", "--format", "latex").stdout.strip()
    assert exported == model.to_latex()
    assert_is(from_latex(exported), model)
    assert not re.search(r"\d{14}", exported)

    record = json.loads(Path("model.json").read_text())
    first_format = {key: record[key] for key in ("format", "model", "variables", "scores")} | {"format_version": 1}
    Path("old.json").write_text(json.dumps(first_format))
    assert_is(from_latex(cli("export", "old.json", "--format", "latex").stdout), model)


def test_a_regressors_model_is_rounded_as_far_as_it_can_be():
    cubic = GPRegressor(start=CUBIC).fit(pd.DataFrame({"T": KELVIN}), measured()).model_
    assert_is(from_latex(cubic.to_latex()), cubic)
    line = GPRegressor(start="a*T").fit(pd.DataFrame({"T": KELVIN}), measured()).model_
    assert re.fullmatch(r"0\.00\d{4}\\,T", line.to_latex())


def rows_of(y):
    return Measurements(KELVIN[:, None], y, None, np.arange(len(y)))


def test_the_line_that_is_drawn_during_a_search():
    model = GPRegressor(start=CUBIC).fit(pd.DataFrame({"T": KELVIN}), measured()).model_
    assert_is(rounded(model, rows_of(measured()), SQUARED, to_text), model)


def test_precise_rows_get_more_digits_and_a_wild_one_takes_none_away():
    model = Model.parse("1.23456789 * (T - 1490)")
    y = model.predict(KELVIN)
    assert rounded(model, rows_of(y + 5 * (-1) ** np.arange(40)), SQUARED, to_display) == "1.235*T - 1840"
    y += 1e-4 * (-1) ** np.arange(40)
    y[7] = 1e4
    shown = Model.parse(rounded(model, rows_of(y), SQUARED, to_display))
    assert shown.predict(KELVIN) == pytest.approx(model.predict(KELVIN), abs=5e-5)


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [(-1234.56789, 21.0, "-1234.568 ± 21"), (5.123456789e218, 3e217, "5.12346e218 ± 0.30e218")],
)
def test_extra_digits_go_to_the_value_alone(value, error, text):
    assert with_error(Constant("a", value, error), 3) == text


def test_a_chi_squared_says_which_rows_it_leaves_out():
    y = 3 * KELVIN + np.random.default_rng(1).normal(0, 1, 40)
    y[9] += 40
    rows = rows_of(y)._replace(weights=np.full(40, 0.4**-2))
    warned = advice(Model.parse("3.0007 * T"), rows, Errors("squared", has_sigma=True))[-1]
    others, x = np.delete(y, 9), np.delete(KELVIN, 9)
    expected = np.sum(((others - x * (x @ others) / (x @ x)) / 0.4) ** 2) / 38
    assert f"refitted without row 9, the reduced chi-squared is {expected:.4g}," in warned


def test_the_saved_models_scores_are_printed_and_its_chi_squared_is_the_warnings():
    x = np.linspace(1, 9, 60)
    y = 3 * x + 4 + np.random.default_rng(2).normal(0, 1, 60)
    pd.DataFrame({"x": x, "y": y, "s": 0.4}).to_csv("table.csv", index=False)
    printed = cli("fit", "table.csv", "--target", "y", "--sigma", "s", "--start", "a*x + 4")
    misses = y - 4 - x * (x @ (y - 4)) / (x @ x)
    rmse, chi_squared = np.sqrt(np.mean(misses**2)), np.sum((misses / 0.4) ** 2) / 59
    assert "from before the constants were refitted on all 60 rows" in printed.stdout
    assert re.search(f"On all 60 rows, the pick has RMSE {rmse:.4g}, .* χ² {chi_squared:.4g}", printed.stdout)
    assert f"the reduced chi-squared is {chi_squared:.4g}," in printed.stderr


def test_one_row_near_a_pole_is_not_lost_among_many():
    model, x = Model.parse("1 / (x - 1.234561)"), np.append(np.linspace(2, 9, 1500), 1.25)
    y = model.predict(x) + 0.05 * (-1) ** np.arange(len(x))
    shown = Model.parse(rounded(model, Measurements(x[:, None], y, None, np.arange(len(x))), SQUARED, to_display))
    assert shown.predict(x) == pytest.approx(model.predict(x), abs=0.025)
