"""Saved models: the file, and `predict` and `export` on it."""

import csv
import io
import json
import math
import pickle
import shutil
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import ROOT

from gpbench import GpbenchError, Model
from gpbench.cli import gpbench as commands
from gpbench.datasets.definitions import TableProblem
from gpbench.fitting.result import Constant, Errors, Fit, Fitted, Measurements
from gpbench.fitting.saving.model_file import check_replaceable, save
from gpbench.fitting.table import read_table

FIRST, SECOND = (ROOT / f"tests/formats/model-{version}.json" for version in (1, 2))
FORMULAS = ["2.5", "2.0 * a", "2.0 * a + log(b)"]


def invoke(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)


def predict(text, *arguments):
    Path("new.csv").write_text(text)
    return invoke("predict", "m.json", "new.csv", *arguments).stdout


@pytest.fixture(autouse=True)
def problem(_sandbox):
    """Saves m.json, in which a runs from 0 to 9 and b from 1 to 10."""
    Path("t.csv").write_text("id,y,b,a\n" + "".join(f"r{i},{2 * i},{i + 1},{i}\n" for i in range(10)))
    problem = read_table(TableProblem.check({"file": "t.csv", "target": "y", "columns": ["a", "b"]})).problem
    X, y = problem.table[:2]
    parts = np.arange(8), np.arange(8, 10), np.arange(10)
    train, test, whole = (Measurements(X[rows], y[rows], None, rows + 2) for rows in parts)
    constants = (Constant("c1", 2.0, 0.25), Constant("c2", 1.0, math.inf))
    front = [
        Fitted(Model.parse(text, ["a", "b"]), {"train_rmse": 3.0 - i, "test_r2": math.nan}, i == 1, constants, "c1 * a")
        for i, text in enumerate(FORMULAS)
    ]
    fit = Fit(front, "y", train, test, Errors("huber"), "Time ran out.", {"a": "m"}, whole=whole)
    save(fit, Path("m.json"), problem)
    return problem


def test_the_whole_front_is_saved(problem):
    record = json.loads(Path("m.json").read_text(), parse_constant=pytest.fail)
    assert [record[key] for key in ("model", "loss", "units", "ending")] == [
        "2.0 * a",
        "huber",
        {"a": "m"},
        "Time ran out.",
    ]
    assert record["ranges"] == {"a": [0, 9], "b": [1, 10]}
    assert [constant["error"] for constant in record["front"][2]["constants"]] == [0.25, None]
    front = Model.load_front("m.json")
    assert [(str(model), model.scores["train_rmse"]) for model in front] == list(zip(FORMULAS, [3, 2, 1], strict=True))
    assert [Model.load("m.json"), Model.load("m.json", size=6)] == front[1:]
    with pytest.raises(GpbenchError, match=r"no model of size 4; its sizes are 1, 3, 6$"):
        Model.load("m.json", 4)
    check_replaceable(Path("m.json"), problem)
    Path("m.json").write_text(Path("m.json").read_text().replace("log(b)", "exp(b)"))
    with pytest.raises(GpbenchError, match="was edited"):
        check_replaceable(Path("m.json"), problem)


def test_scores_are_read_only_and_no_part_of_equality():
    loaded, parsed = Model.load("m.json"), Model.parse("2 * a", ["a", "b"])
    assert (len({loaded, parsed}), parsed.scores) == (1, {})
    assert math.isnan(pickle.loads(pickle.dumps(loaded)).scores["test_r2"])
    with pytest.raises(TypeError):
        loaded.scores["train_rmse"] = 0


@pytest.mark.parametrize(("path", "expected"), [(FIRST, "66.37698780877723"), (SECOND, "66.46421460263032")])
def test_stored_files_predict_the_same_bits_and_may_be_replaced(path, expected):
    Path("new.csv").write_text("speed,head\n2000,10\n")
    assert invoke("predict", path, "new.csv").stdout == f"prediction\n{expected}\n"
    assert Model.load(path).predict([[2000, 10, 0]]).tolist() == [float(expected)]
    assert Model.load(path) in Model.load_front(path)
    assert Model.load(path).scores["test_r2"] > 0.99
    pump = read_table(TableProblem.check({"file": str(ROOT / "data/example-pump.csv"), "target": "flow"})).problem
    check_replaceable(Path(shutil.copy(path, "copy.json")), pump)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": "other"}, "no gpbench model"),
        ({"format_version": 4}, "newer"),
        ({"format_version": "2"}, "damaged: format_version"),
        ({"model": "__import__('os')"}, "damaged: at character 1"),
        ({"variables": "ab"}, "damaged: variables"),
        ({"variables": ["a", "a"]}, "named twice"),
        ({"scores": {"train_rmse": 10**400}}, "damaged: scores"),
        ({"decimal": ";"}, "damaged: decimal"),
        ({"ranges": {"a": [2, 1]}}, "ends below"),
        ({"ranges": {"a": [math.nan, 1]}}, "damaged: ranges"),
        ({"columns": [1]}, "damaged: columns"),
        ({"front": [None]}, "damaged: front"),
        ({"front": [{"size": 5, "model": "a"}]}, "damaged at size 5"),
        ({"front": [{"size": 5, "model": "(" * 10**5}]}, "damaged at size 5"),
    ],
)
def test_damage_is_named(change, message):
    Path("m.json").write_text(json.dumps(json.loads(Path("m.json").read_text()) | change))
    with pytest.raises(GpbenchError, match=message):
        Model.load_front("m.json")


@pytest.mark.parametrize("content", [b"", b"[]", b"{", b"[" * 10**5, b"\x89HDF\0\0\0", b"9" * 5000], ids=len)
def test_other_files_are_refused(content):
    Path("m.json").write_bytes(content)
    with pytest.raises(GpbenchError, match=r"^m\.json.*model"):
        Model.load("m.json")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a,b\n1,\n,2\nNA,2\n3,4\n", [2, None, None, 6]),
        ("a,b\n,\n1,2\n,\n# a remark\n,\n3,4\n,\n,\n", [None, 2, None, None, 6]),
        ("a,b\n\n1,2\n\n3,4\n\n", [2, 6]),
        ("a,b\n,\nm,s\n1,2\n3,4\n", [2, 6]),
        ('a,b,c\n1,"two\nlines",x\n3,4,y\n', [2, 6]),
        ("a\n\n1\n\n3\n \n\n", [None, 2, None, 6]),
        ('a\n1\n""\n3\n""\n', [2, None, 6, None]),
        ("a,b\n,1\n,2\n", [None, None]),
    ],
)
def test_rows_stay_aligned(text, expected, caplog):
    for flags in ([], ["--keep-columns"]):
        found = pd.read_csv(io.StringIO(predict(text, *flags)))["prediction"]
        np.testing.assert_array_equal(found, np.array(expected, float))
    assert (f"blank in {expected.count(None)} of {len(expected)} rows" in caplog.text) == (None in expected)


def test_a_workbooks_empty_row_is_a_gap():
    book = openpyxl.Workbook()
    for row in (["a", "b"], [1, 2], [], [3, 4]):
        book.active.append(row)
    book.save("new.xlsx")
    assert invoke("predict", "m.json", "new.xlsx").stdout == 'prediction\n2.0\n""\n6.0\n'
    assert invoke("predict", "m.json", "new.xlsx", "--size", 1).stdout == 'prediction\n2.5\n""\n2.5\n'


def test_kept_columns_are_as_written_and_safe():
    text = 'id;a;Prediction;=x\n007;1,50;"say ""hi"", twice";=1+1\n008;-2,0;-;@A1\n'
    assert list(csv.reader(io.StringIO(predict(text, "--keep-columns")))) == [
        ["id", "a", "Prediction", "'=x", "prediction_2"],
        ["007", "1,50", 'say "hi", twice', "'=1+1", "3.0"],
        ["008", "-2,0", "-", "'@A1", "-4.0"],
    ]


def test_rows_outside_the_range_and_undefined_rows_are_named(caplog):
    assert predict("a,b\n0,1\n9,1\n1,99\n") == "prediction\n0.0\n18.0\n2.0\n"
    assert "Warning" not in caplog.text
    assert predict("a,b\n1,1\n10,1\n-1,-1\n99,\n1,0\n", "--size", 6) == 'prediction\n2.0\n20.0\nnan\n""\n-inf\n'
    assert "outside the training range in 3 of 5 rows" in caplog.text
    assert "'a' is outside 0 to 9 in 2 of 5 rows: rows 3 and 4\n" in caplog.text
    assert "'b' is outside 1 to 10 in 2 of 5 rows: rows 4 and 6\n" in caplog.text
    assert "undefined or overflows in 2 of 5 rows: rows 4 and 6." in caplog.text


def test_export_prints_each_format():
    for form in ("numpy", "c", "spreadsheet", "latex"):
        printed = invoke("export", "m.json", "--format", form, "--size", 6).stdout
        assert printed.strip() == getattr(Model.load("m.json", 6), f"to_{form}")().strip()
    done = invoke("export", "m.json", "--format", "spreadsheet", "--size", 6)
    assert done.stdout == "=2.0*D2+LN(C2)\n"
    assert "training table: D2 is 'a', C2 is 'b'." in done.stderr
    assert "the model's variables" in invoke("export", FIRST, "--format", "spreadsheet").stderr
    for arguments, message in [
        (["m.json"], "give --format"),
        ([FIRST.with_name("results-1.h5"), "--format", "c"], "csv"),
    ]:
        with pytest.raises(GpbenchError, match=message):
            invoke("export", *arguments)
