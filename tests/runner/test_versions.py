"""What a release stored opens, resumes and repeats in every later one."""

import json
import shutil
from pathlib import Path

import h5py
import pytest
from conftest import ROOT, cli

import gpbench
from gpbench import GpbenchError, load_suite
from gpbench.algorithms.gp.evolution import GP
from gpbench.datasets.definitions import TableProblem
from gpbench.fitting.holdout import fit_table
from gpbench.fitting.request import Request
from gpbench.fitting.table import read_table
from gpbench.results import store
from gpbench.runner.study import Options
from gpbench.runner.verify import verify

FORMATS = ROOT / "tests/formats"


def edited(change):
    """A copy of a released file, with a change to its study."""
    shutil.copy(FORMATS / "results-1.h5", "old.h5")
    with h5py.File("old.h5", "r+") as file:
        study = json.loads(file["study"].asstr()[0])
        change(study)
        del file["study"]
        file["study"] = [json.dumps(study)]
    return Path("old.h5")


def test_the_released_searches_repeat_and_resume():
    suite = load_suite(FORMATS / "searches-1.toml")
    findings = verify(FORMATS / "searches-1.h5", 99, suite)
    assert (findings.faults, findings.scored, findings.repeated) == ([], 32, 32)
    shutil.copy(FORMATS / "searches-1.h5", "old.h5")
    assert Options(out=Path("old.h5")).plan(suite).missing == 0


def test_the_released_model_is_found_again():
    saved = json.loads((FORMATS / "model-1.json").read_text())
    table = read_table(TableProblem(file=str(ROOT / "data/example-pump.csv"), target="flow"))
    fit = fit_table(table, Request(GP.check(saved["settings"])), saved["seed"])
    # The scores are from before the refit on all rows, which that release did not make.
    assert fit.pick.scores["train_rmse"] == pytest.approx(saved["scores"]["train_rmse"], rel=1e-12)
    assert fit.pick.scores["test_rmse"] == pytest.approx(saved["scores"]["test_rmse"], rel=1e-12)


def test_a_version_that_this_release_lacks_is_no_fault_and_no_success():
    path = edited(lambda study: study.update(search_version=7))
    printed = cli("verify", path, "--rerun", 3, code=4).stdout
    assert "Scored 8 models" in printed
    assert "no version 7 of the algorithm gp. That is no fault" in printed
    with pytest.raises(GpbenchError, match="algorithm version is 1, not 7"):
        gpbench.run(FORMATS / "results-1.toml", out=path)


def test_unknown_keys_are_kept_and_only_their_methods_go_unrepeated():
    def change(study):
        study["suite"]["methods"]["Plain"] |= {"islands": 4, "selection": "novelty"}
        study["suite"]["report"]["colours"] = "dark"
        study["suite"]["problems"]["nguyen1"]["train"]["design"] = "sobol"

    path = edited(change)
    assert len(gpbench.read_results(path)) == 8
    assert "islands = 4" in cli("report", path).stdout
    findings = verify(path, 99)
    assert (findings.faults, findings.repeated) == ([], 4)
    cli("merge", path, "--out", "new.h5")
    suite = store.read(Path("new.h5")).study.suite
    assert (suite.methods["Plain"].settings["islands"], suite.report.colours) == (4, "dark")
    with pytest.raises(GpbenchError, match="Plain's islands is unset, not 4"):
        gpbench.run(FORMATS / "results-1.toml", out=path, problems=["f4-20"])


def test_verify_compares_stored_columns_and_models_as_trees():
    path = edited(lambda _: None)
    results = store.read(path)
    results.runs["model"] = "(" + results.runs["model"] + ")"
    results.runs["front"] = results.runs["front"].str.replace('"model": "', '"model": " ')
    with store.writing(path) as writer:
        writer.replace(store.Results(results.study, results.runs.drop(columns="depth")))
    findings = verify(path, 99)
    assert (findings.faults, findings.repeated) == ([], 8)
