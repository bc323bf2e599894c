"""No setting or function is dropped in silence, and a fit that fails changes nothing."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from conftest import cli
from sklearn.exceptions import NotFittedError

import gpbench
from gpbench import GpbenchError, GPRegressor, Model
from gpbench.algorithms.laws.method import Laws
from gpbench.algorithms.record import MethodRecord
from gpbench.fitting.request import Request

X = np.linspace(0.2, 1.3, 24)


def table(y):
    pd.DataFrame({"x": X, "y": y}).to_csv("table.csv", index=False)
    return "fit", "table.csv", "--target", "y"


@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_precision_does_not_change_the_method(precision):
    printed = cli(*table(4 * X**2), "--set", f"Precision={precision}")
    assert "y = 4*x**2\n" in printed.stdout
    assert "computes in float64" in printed.stderr
    assert "GP search" not in printed.stderr


def test_a_wrong_precision_is_refused_and_gp_takes_a_right_one():
    with pytest.raises(GpbenchError, match="the setting precision"):
        Request.of({"precision": "half"})
    assert dict(Request.of({"precision": "float32", "population": 40}).method)["precision"] == "float32"


def test_a_setting_of_gp_says_that_it_chose_gp_and_an_idle_one_is_named(caplog):
    settings = {"population": 30, "elitism": 3, "tuning.rate": 0.1, "tuning.steps": 2, "precision": "float32"}
    GPRegressor(max_evaluations=200, settings=settings).fit(X[:, None], X)
    assert caplog.messages == [
        "Note: setting elitism, population, tuning.rate, tuning.steps makes this a GP search, "
        "in place of the default one.",
        "Note: beside the other settings, elitism has no effect.",
        "Note: beside the other settings, tuning.rate has no effect.",
    ]


def test_the_default_search_refuses_functions_without_which_it_can_write_nothing():
    refusal = "needs mul"
    assert refusal in cli(*table(X), "--set", "functions=add,sin", code=1).stderr
    methods = "[gp]\nfunctions = ['add', 'sin']\n[methods.Mine]\nalgorithm = 'default'\n"
    Path("suite.toml").write_text(methods + "[problems.table]\nfile = 'table.csv'\ntarget = 'y'\n")
    with pytest.raises(GpbenchError, match=f"methods.Mine.functions: .*{refusal}"):
        gpbench.run("suite.toml", jobs=1)


def test_a_start_brings_its_functions_and_a_stored_run_need_not_be_runnable():
    regressor = GPRegressor(start="tan(x0)").fit(X[:, None], 3 * np.tan(X))
    assert regressor.predict([[1.5]]) == pytest.approx(3 * np.tan(1.5))
    stored = Laws.check({"functions": ["add", "aq"]})
    assert MethodRecord.of(stored).restore() == stored


@pytest.mark.parametrize("name", ["log10", "log2"])
def test_a_start_may_have_a_logarithm_to_another_base(name):
    regressor = GPRegressor(start=f"a*{name}(x0) + b").fit(X[:, None], 7 * getattr(np, name)(X) - 2)
    assert [constant.value for constant in regressor.constants_] == pytest.approx([7, -2])


@pytest.mark.parametrize(
    ("start", "width", "columns"),
    [("a*t**b", 1, "the column is x0"), ("2*t", 2, "the columns are x0, x1"), ("a*x1 + b*x2", 2, "are x0, x1")],
)
def test_a_start_that_misses_the_columns_of_an_array_is_told_their_names(start, width, columns):
    with pytest.raises(GpbenchError, match=columns):
        GPRegressor(start=start).fit(np.vander(X, width + 1)[:, :-1], X)


def test_a_lone_unknown_is_the_mean():
    assert GPRegressor(start="m").fit(X[:, None], X).model_.constants == pytest.approx([X.mean()])


def interrupt(*_):
    raise KeyboardInterrupt


@pytest.mark.parametrize("was_fitted", [False, True])
@pytest.mark.parametrize("failure", [GpbenchError, KeyboardInterrupt])
def test_a_fit_that_fails_leaves_the_regressor_as_it_was(was_fitted, failure, monkeypatch):
    regressor, frame = GPRegressor(start="k*u"), pd.DataFrame({"u": X, "v": X**2})
    if was_fitted:
        regressor.fit(frame, 5 * X)
    with monkeypatch.context() as patch:
        if failure is KeyboardInterrupt:
            patch.setattr(Model, "predict", interrupt)
        with pytest.raises(failure):
            regressor.fit(frame[["v", "u"]], X, sample_weight=-1 if failure is GpbenchError else None)
    if was_fitted:
        assert regressor.predict(frame) == pytest.approx(5 * X)
        with pytest.raises(ValueError, match="same order"):
            regressor.predict(frame[["v", "u"]])
    else:
        with pytest.raises(NotFittedError):
            regressor.predict(frame)


def test_a_function_that_is_not_there_gets_no_hint_of_another_value():
    refusal = cli(*table(X), "--set", "functions=add,mul,log2", code=1).stderr
    assert "log2(x) can be written as log(x)/log(2)" in refusal
