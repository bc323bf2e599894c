"""GPRegressor among scikit-learn's tools."""

import enum
import pickle

import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from ohms_law import write

import gpbench
from gpbench import GpbenchError

PUMP = ROOT / "data/example-pump.csv"
BRIEF = {"max_evaluations": 3000, "population": 60}


def test_the_regressor_refuses_masks_and_keeps_names_of_any_str_type():
    pytest.importorskip("sklearn")
    regressor = gpbench.GPRegressor(random_state=0, settings=BRIEF)
    X = np.random.default_rng(0).uniform(size=(30, 2))
    y, names = X[:, 0], list(enum.StrEnum("Column", "u v"))
    frame = pd.DataFrame(X, columns=pd.Index(names, dtype=object))
    assert regressor.fit(frame, y).model_.variables == ("u", "v")
    with pytest.raises(ValueError, match="same order"):
        regressor.predict(frame.iloc[:, ::-1])
    regressor.fit(np.ma.array(X), y)
    for method in (regressor.score, regressor.fit):  # a refused fit leaves no model to score
        for arguments in [(np.ma.masked_less(X, 0.1), y), (X, np.ma.masked_less(y, 0.1))]:
            with pytest.raises(GpbenchError, match="masked"):
                method(*arguments)


def test_scikit_learns_checks():
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    unlike = {"check_sample_weight_equivalence_on_dense_data": "a repeated row is more evidence than a heavy one"}
    outcomes = checks.check_estimator(gpbench.GPRegressor(settings=BRIEF), on_skip=None, expected_failed_checks=unlike)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


def test_the_regressor_keeps_names_and_works_in_a_pipeline():
    pytest.importorskip("sklearn")
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    table = pd.read_csv(PUMP).rename(columns={"head": "head (m)"})
    X, y = table.drop(columns="flow"), table["flow"]
    regressor = gpbench.GPRegressor(random_state=0, settings=BRIEF)
    assert "`head (m)`" in str(regressor.fit(X, y).model_)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(regressor)).predict(X), regressor.model_.predict(X))
    assert regressor.set_params(settings=BRIEF | {"population": np.int64(50)}).fit(X, y).score(X, y) > 0.99
    assert cross_val_score(make_pipeline(StandardScaler(), regressor), X, y, cv=3).min() > 0.99


def test_the_regressor_takes_plain_parameters_and_weights():
    pytest.importorskip("sklearn")
    from sklearn.model_selection import GridSearchCV

    table = write(noise=0)
    X, y = table[["amps"]], table.volts
    grid = GridSearchCV(
        gpbench.GPRegressor(max_evaluations=2000, random_state=0), {"max_length": np.array([1, 9])}, cv=2
    )
    best = grid.fit(X, y).best_estimator_
    assert best.max_length == 9
    assert best.model_ in best.front_
    sizes, errors = zip(*((model.size, model.scores["train_rmse"]) for model in best.front_), strict=True)
    assert (sorted(set(sizes)), sorted(errors, reverse=True)) == (list(sizes), list(errors))
    weights = np.where(table.index < 3, 0, 2.0)
    regressor = gpbench.GPRegressor(start="R*amps + c", units={"amps": "A", "volts": "V"})
    regressor.fit(X, y.where(weights > 0, 99), sample_weight=weights)
    assert {name: value for name, value, _ in regressor.constants_} == pytest.approx({"R": 3, "c": 2})
