import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from conftest import ROOT, cli
from fits import fit_of, measured
from measured import noise
from scipy import optimize, stats

from gpbench import GpbenchError, GPRegressor, Model
from gpbench.fitting.display import formula_text
from gpbench.models.band import Band

X = np.linspace(1, 9, 12)
Y = measured(3 + 2 * X + 0.5 * noise(12))
NEW = np.array([-4.0, 5, 20])


def by_statsmodels(y, level):
    prediction = sm.OLS(y, sm.add_constant(X)).fit().get_prediction(sm.add_constant(NEW))
    return prediction.conf_int(obs=True, alpha=1 - level).T


def test_a_lines_interval_is_the_textbooks_through_a_file_and_through_the_regressor():
    pd.DataFrame({"x": X, "y": Y}).to_csv("t.csv", index=False)
    Path("new.csv").write_text("x,Lower\n-4,a\n5,b\n,c\n20,d\n")
    cli("fit", "t.csv", "--target", "y", "--start", "a + b*x")
    table = pd.read_csv(io.StringIO(cli("predict", "model.json", "new.csv", "--interval", 0.8).stdout))
    assert list(table) == ["prediction", "lower", "upper"]
    assert table.isna().all(axis=1).tolist() == [False, False, True, False]
    expected = by_statsmodels(Y, 0.8)
    np.testing.assert_allclose(table.dropna()[["lower", "upper"]].T, expected)
    beside = cli("predict", "model.json", "new.csv", "--interval", 0.8, "--keep-columns").stdout
    assert beside.startswith("x,Lower,prediction,lower_2,upper\n")
    np.testing.assert_allclose(Model.load("model.json").interval(NEW, 0.8), expected)
    regressor = GPRegressor(start="a + b*x0").fit(X[:, None], Y)
    np.testing.assert_allclose(regressor.model_.interval(NEW, 0.8), expected)
    covariance = pd.read_csv(io.StringIO(cli("export", "model.json", "--format", "covariance").stdout), index_col=0)
    for found in (covariance.loc[["a", "b"], ["a", "b"]], regressor.covariance_):
        np.testing.assert_allclose(found, sm.OLS(Y, sm.add_constant(X)).fit().cov_params())
    assert "between 0 and 1" in cli("predict", "model.json", "new.csv", "--interval", 90, code=1).stderr

    record = json.loads(Path("model.json").read_text())
    record["band"]["forms"][0]["root"].pop()
    Path("damaged.json").write_text(json.dumps(record))
    with pytest.raises(GpbenchError, match="damaged"):
        Model.load("damaged.json")


@pytest.mark.parametrize(
    ("start", "loss", "link", "back"),
    [
        ("exp(a + b*x)", "relative", np.log, np.exp),
        ("log(y) = a + b*x", None, np.log, np.exp),
        ("-y = a + b*x", None, np.negative, lambda limits: -limits[::-1]),
    ],
)
def test_an_interval_comes_back_from_the_side_that_was_fitted(start, loss, link, back):
    found = fit_of(X, Y, start, loss=loss).band.interval(NEW[:, None], ["x"], 0.9)
    np.testing.assert_allclose(found, back(by_statsmodels(link(Y), 0.9)), rtol=1e-6)


def test_a_mixtures_limits_are_its_quantiles_and_an_undefined_form_has_no_say():
    def form(weight, right, scatter):
        sides = {"left": "y", "inverse": "y", "right": right}
        return {"weight": weight, **sides, "constants": {}, "root": [], "scatter": scatter, "freedom": 5}

    band = Band.check({"target": "y", "forms": [form(0.7, "x", 1.0), form(0.3, "5*sqrt(x)", 2.0)]})
    lower, upper = band.interval(np.array([[4.0], [-1]]), ["x"], 0.9)

    def chance(y):
        return 0.7 * stats.t.cdf(y, 5, 4, 1) + 0.3 * stats.t.cdf(y, 5, 10, 2)

    expected = [optimize.brentq(lambda y, share=share: chance(y) - share, -50, 50) for share in (0.05, 0.95)]
    assert [lower[0], upper[0]] == pytest.approx(expected)
    assert [lower[1], upper[1]] == pytest.approx(stats.t.interval(0.9, 5, -1, 1))


def test_rival_forms_widen_the_interval_beyond_the_rows():
    x = X[:8]
    y = measured(4 * np.exp(0.2 * x) + 0.2 * noise(8))
    found = fit_of(x, y, max_evaluations=3000)
    alone = fit_of(x, y, found.pick.template, loss=found.errors.loss.name)
    widths = [np.ptp(fit.band.interval(np.array([[10.0]]), ["x"], 0.9)) for fit in (found, alone)]
    assert widths[0] > 1.3 * widths[1]


def test_an_older_model_says_why_it_has_no_interval():
    for path in sorted(Path(ROOT, "tests/formats").glob("model-[12].json")):
        model = Model.load(path)
        with pytest.raises(GpbenchError, match=r"0\.3\.0 or later"):
            model.interval(np.ones((1, len(model.variables))))
    assert path.name == "model-2.json"


@pytest.mark.parametrize(
    ("left", "inverse", "expected"),
    [
        ("1/y", "1/y", (1 / (0.1 + stats.t.ppf(0.95, 9)), np.inf)),
        ("sqrt(y)", "y**2", (0, (0.1 + stats.t.ppf(0.95, 9)) ** 2)),
        ("y**2", "sqrt(y)", (0, np.sqrt(0.1 + stats.t.ppf(0.95, 9)))),
    ],
)
def test_a_limit_stops_where_the_left_sides_range_ends(left, inverse, expected):
    form = {"weight": 1.0, "right": "x", "constants": {}, "root": [], "scatter": 1.0, "freedom": 9}
    band = Band.check({"target": "y", "forms": [form | {"left": left, "inverse": inverse}]})
    np.testing.assert_allclose(np.ravel(band.interval(np.array([[0.1]]), ["x"], np.float32(0.9))), expected, rtol=1e-6)


def test_lucky_rows_do_not_make_limits_narrower_than_the_error_bar():
    fit = fit_of([1, 2, 3, 4], [2.01, 3.99, 6.01, 7.99], "a + b*x", sigma=[0.5] * 4)
    low, high = fit.band.interval(np.array([[2.5]]), ["x"], 0.9)
    assert (high - low)[0] == pytest.approx(2 * stats.norm.ppf(0.95) * 0.5 * np.sqrt(1 + 1 / 4), rel=1e-4)


def test_a_formula_through_every_row_has_no_cross_validated_error():
    assert np.isnan(fit_of([1, 2, 4], [1.3, 5.2, 6.1], "a + b*x + c*x**2").pick.scores["cv_rmse"])


def test_an_estimate_that_is_round_by_itself_is_not_called_a_simple_value():
    fit = fit_of([1, 2, 3, 4], [2, 6, 4, 10])
    assert not fit.details.estimates
    predictions = [tuple(member.model.predict([[1.0], [4.0]]).round(6)) for member in fit.front]
    assert len(set(predictions)) == len(predictions)


def test_a_wild_row_does_not_swell_the_scatter_that_rivals_are_judged_by():
    y = measured(1 + np.sqrt(X) + 0.2 * noise(12) + 40 * (np.arange(12) == 5))
    assert 0.1 < fit_of(X, y, loss="huber").parting.scatter < 0.6


def test_a_large_constant_is_shown_with_no_more_digits_than_a_small_one():
    fit = fit_of(X, measured(731.4159 * X + 90 * noise(12)), "a*x")
    assert formula_text(fit, fit.pick) == f"{fit.pick.constants[0].value:.4g}*x"
