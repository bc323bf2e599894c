"""Files of results format 2, alone and beside format 1."""

import io
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT

import gpbench
from gpbench import load_suite
from gpbench.report.compose import compose
from gpbench.report.shown_study import ShownStudy
from gpbench.results import store
from gpbench.results.export import write_csv
from gpbench.results.merge import merge
from gpbench.results.verdicts import JUDGED
from gpbench.runner.verify import verify

FORMATS = ROOT / "tests/formats"


@pytest.fixture
def stored():
    return Path(shutil.copy(FORMATS / "results-2.h5", "two.h5"))


@pytest.mark.parametrize(("history", "name"), [(False, "results-2.csv"), (True, "results-2-history.csv")])
def test_a_file_of_format_2_opens_whole(stored, history, name):
    text = io.StringIO()
    write_csv(
        gpbench.read_results(stored, history=history).drop(columns=[*JUDGED, "imitation", "reason"], errors="ignore"),
        text,
    )
    assert text.getvalue() == (FORMATS / name).read_text()


def test_it_repeats_goes_on_and_is_reported(stored):
    suite = load_suite(FORMATS / "results-2.toml", runs=4)
    findings = verify(stored, 12, suite)
    assert (findings.faults, findings.repeated) == ([], 12)
    rows = gpbench.read_results(gpbench.run(suite, out=stored, jobs=1), history=True)
    own = rows.query("problem == 'nguyen1' and method == 'Restarts-20' and run == 3")
    assert own["evaluations"].tolist() == [0, 20, 40, 60]
    assert own["train_rmse"].isna().tolist() == [True, False, False, False]
    np.testing.assert_array_equal(own["third"], [np.nan, np.nan, 2 / 3, np.nan])
    names = {getattr(block, "name", "") for block in compose(ShownStudy(store.read(stored))).blocks}
    assert names >= {"chosen-settings", "median-validation-rmse", "logged-3"}


def test_verify_compares_the_axis_and_the_log(stored):
    results = store.read(stored)
    for column in ("history_evaluations", "log"):
        results.runs.at[3, column] = results.runs.at[3, column] + 1
    with store.writing(stored) as writer:
        writer.replace(results)
    faults = verify(stored, 12, load_suite(FORMATS / "results-2.toml")).faults
    [fault] = faults
    assert fault.startswith("Restarts-10 on f4-20, run 1: repeating it gives another history_evaluations, log; does")


def test_runs_of_format_1_keep_an_unknown_axis_among_newer_ones():
    shutil.copy(FORMATS / "results-1.h5", "one.h5")
    gpbench.run(load_suite(FORMATS / "results-1.toml", runs=3), out="new.h5", jobs=1)
    merge([Path("one.h5"), Path("new.h5")], Path("both.h5"))
    with h5py.File("both.h5") as file:
        assert file.attrs["format_version"] == 3
    old, rows = (gpbench.read_results(name, history=True) for name in ("one.h5", "both.h5"))
    assert rows[rows["run"] < 2].reset_index(drop=True).equals(old)
    last = rows[rows["run"] == 2].groupby(["problem", "method"], sort=False)["evaluations"].last()
    assert last.tolist() == gpbench.read_results("both.h5").query("run == 2")["evaluations"].tolist()
    findings = verify(Path("both.h5"), 12)
    assert (findings.faults, findings.repeated) == ([], 12)
