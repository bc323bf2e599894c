"""The judge's columns, in studies and in files."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from conftest import ROOT, cli

import gpbench
from gpbench import GpbenchError, load_suite
from gpbench.judge.stored import judge_file
from gpbench.report.sections.models import sizes
from gpbench.report.shown_study import ShownStudy
from gpbench.results import store
from gpbench.results.merge import merge
from gpbench.results.verdicts import JUDGED
from gpbench.runner.verify import verify

FORMATS = ROOT / "tests/formats"

CODE = """
from gpbench import search

@search.algorithm(version=1)
def says(run, *, formula: str = "x"):
    return run.space().parse(formula)

class Mean:
    def fit(self, X, y):
        self.mean = y.mean()
    def predict(self, X):
        return X[:, 0] * 0 + self.mean
"""
SUITE = """
runs = 1
[methods]
Right = { algorithm = "own.py:says", params = { formula = "x * (y + y) / 2" } }
Shifted = { algorithm = "own.py:says", params = { formula = "1.05 * x * y + 0.5" } }
Wrong = { algorithm = "own.py:says", params = { formula = "x + y" } }
Failing = { algorithm = "own.py:says", params = { formula = "log(-x)" } }
Mean = { estimator = "own.py:Mean" }
[problems.law]
formula = "x * y"
variables = ["x", "y"]
train = { points = 50, range = [1, 5] }
test = { points = 50, range = [1, 5] }
[problems.table]
file = "t.csv"
target = "z"
"""


def rewrite(path, **columns):
    results = store.read(path)
    with store.writing(path) as writer:
        writer.replace(replace(results, runs=results.runs.assign(**columns)))


def columns(path, problem):
    runs = gpbench.read_results(path).query("problem == @problem")
    return [tuple(row) for row in runs[["recovered", "recovered_srbench", "simplified_size"]].fillna(-1).to_numpy()]


def test_a_study_is_judged_as_it_runs_and_a_table_once_it_has_a_truth():
    Path("own.py").write_text(CODE)
    Path("s.toml").write_text(SUITE)
    Path("t.csv").write_text("x,y,z\n" + "".join(f"{x},{y},{x * y}\n" for x in range(1, 7) for y in range(1, 7)))
    cli("run", "--suite", "s.toml", "--out", "r.h5", "--jobs", 1, code=3)
    path = Path("r.h5")
    expected = [("yes", "yes", 3), ("yes", "no", 6), ("no", "no", 3), ("no", "no", -1), ("", "", -1)]
    assert columns(path, "law") == expected
    assert columns(path, "table") == [("", "", size) for *_, size in expected]

    table = sizes(ShownStudy(store.read(path)))
    assert "whole simplified formula" in table.caption
    assert [cell.value for cell in table.rows[0][1:4]] == [3, 6, 3]

    Path("s.toml").write_text(SUITE + 'truth = "x * y"')
    judge_file(path, load_suite("s.toml"))
    assert columns(path, "table") == columns(path, "law") == expected
    before = path.read_bytes()
    with pytest.raises(GpbenchError, match="pass the suite that defines it with --suite"):
        judge_file(path)
    Path("t.csv").write_text(Path("t.csv").read_text() + "9,9,81\n")
    with pytest.raises(GpbenchError, match="not what the runs saw"):
        judge_file(path, load_suite("s.toml"))
    assert path.read_bytes() == before


def test_an_older_file_is_judged_and_loses_nothing():
    old, path = FORMATS / "results-1.h5", Path(shutil.copy(FORMATS / "results-1.h5", "old.h5"))
    assert {*columns(path, "f4-20")} == {("", "", -1)}
    assert "Runs judged: 8 of 8." in cli("judge", path).stdout
    before, after = (gpbench.read_results(file) for file in (old, path))
    assert after.drop(columns=[*JUDGED]).equals(before.drop(columns=[*JUDGED]))
    assert gpbench.read_results(path, history=True).equals(gpbench.read_results(old, history=True))
    assert store.read(path).runs["front"].equals(store.read(old).runs["front"])
    assert (after["simplified_size"] > 0).all()
    for name, files in (("a.h5", [old, path]), ("b.h5", [path, old])):
        merge(files, Path(name))
        assert gpbench.read_results(name).equals(after)

    rewrite(path, recovered_srbench="undecided")
    assert verify(path, rerun=8).faults == []
    rewrite(path, recovered="yes")
    assert "repeating it gives another recovered" in verify(path, rerun=8).faults[0]


def test_a_missing_file_is_named_and_nothing_is_made():
    with pytest.raises(GpbenchError, match="does not exist"):
        judge_file(Path("nowhere/r.h5"))
    assert not Path("nowhere").exists()
