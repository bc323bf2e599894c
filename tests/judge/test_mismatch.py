"""A regressor's formula against its predictions."""

import csv
import io
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from laws import model, problem

import gpbench
from gpbench.judge.mismatch import contradicts_errors, follows_predictions
from gpbench.models.model import tree_of
from gpbench.report.sections.summary import summarise_file
from gpbench.results.export import write_csv
from gpbench.runner.verify import verify


def single(function):
    return lambda x, y, z: function(*(np.float32(column) for column in (x, y, z)))


def compared(formula, predict, truth=None):
    """The verdicts on a live run, and on a stored one."""
    law = problem(truth or formula)
    sets, tree = law.sets(0, 0), tree_of(model(formula, law))
    predictions = {name: np.asarray(predict(*rows.X.T), float) for name, rows in sets.items()}
    errors = {f"{name}_rmse": np.sqrt(np.mean((predictions[name] - rows.y) ** 2)) for name, rows in sets.items()}
    return follows_predictions(tree, sets, predictions), not contradicts_errors(tree, sets, errors)


@pytest.mark.parametrize(
    ("formula", "predict"),
    [
        ("1.23 * x - 0.988 * y + 12.3", lambda x, y, z: 1.23456 * x - 0.98765 * y + 12.3456),
        ("x * exp(2 * y)", single(lambda x, y, z: x * np.exp(2 * y))),
        ("(x + 1e7) - 1e7", single(lambda x, y, z: (x + 1e7) - 1e7)),
        ("sin(exp(4 * x))", single(lambda x, y, z: np.sin(np.exp(4 * x)))),
        ("3.33", lambda x, y, z: 0 * x + 10 / 3),
    ],
)
def test_rounded_constants_and_float32_are_no_mismatch(formula, predict):
    assert compared(formula, predict) == (True, True)


def test_nor_is_a_row_beside_a_pole():
    pole = float(problem("x").sets(0, 0)["train"].X[0, 0]) + 1e-6
    assert compared(f"1 / (x - {pole})", lambda x, y, z: 1 / (x - pole - 1e-6), "x") == (True, True)


@pytest.mark.parametrize(
    ("formula", "predict"),
    [
        ("x + 3 * y", lambda x, y, z: 3 * x + y),
        ("x * y", lambda x, y, z: x * y + 1),
        ("x * y", lambda x, y, z: np.minimum(x * y, 15)),
        ("1000 + x", lambda x, y, z: 1000 + y),
        ("1e-30 * x", lambda x, y, z: 2e-30 * x),
        ("exp(9 * x)", lambda x, y, z: np.exp(9 * y)),
    ],
)
def test_another_function_is_one(formula, predict):
    assert compared(formula, predict) == (False, False)


def test_so_is_a_formula_that_is_undefined_where_the_regressor_predicts():
    assert compared("sqrt(x - 3)", lambda x, y, z: np.sqrt(np.abs(x - 3)), "x") == (False, False)


def test_so_is_one_that_holds_only_on_the_training_rows():
    seen = problem("x").sets(0, 0)["train"].X[:, 0]
    follows, _ = compared("x", lambda x, y, z: np.where(np.isin(x, seen), x, 3))
    assert not follows


def test_every_command_names_a_mismatch_and_none_takes_the_formula_for_the_model(caplog):
    suite, path = ROOT / "tests/formats/results-3.toml", Path("r.h5")
    gpbench.run(suite, out=path, methods=["Honest", "Boastful"], jobs=1)
    by_run = caplog.text
    caplog.clear()
    exported = io.StringIO()
    write_csv(gpbench.read_results(path), exported)
    for said in (by_run, caplog.text, " ".join(verify(path).notes), " ".join(summarise_file(path))):
        assert "The formula of Boastful does not match its predictions in 1 of 1 runs" in said
        assert "formula of Honest" not in said
    honest, boastful = csv.DictReader(io.StringIO(exported.getvalue()))
    columns = ["model", "size", "simplified_size", "recovered", "recovered_srbench", "mismatched_formula"]
    assert [boastful[name] for name in columns] == ["", "", "", "mismatch", "mismatch", "3 * a / b"]
    assert [honest[name] for name in columns[1:]] == ["3", "3", "no", "no", ""]
    assert boastful["test_r2"] == honest["test_r2"]
