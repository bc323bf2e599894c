"""What a study notes for its report when it is run: the defaults of outside code, and test rows that repeat."""

from pathlib import Path

import numpy as np
import pytest
from test_leaderboards import table

import gpbench
from gpbench import load_suite
from gpbench.algorithms.defaults import defaults_of
from gpbench.datasets.problem import prepare
from gpbench.datasets.repeats import repeated_share
from gpbench.report.sections.summary import summarise
from gpbench.report.shown_study import ShownStudy
from gpbench.results import store
from gpbench.results.store import Results

CODE = """
import os
from gpbench import search

@search.algorithm(version=1)
def sample(run, *, count: int = 5, rounds: int = 2, mode="wide", home=os.getcwd(), data=tuple(range(99)), pick=min):
    space, objective = run.space(), run.objective()
    trees = space.ramped(count)
    run.offer(trees, objective, objective(trees))

def select(population, count, rng, pressure=1.5, generation=0): ...

class Regressor:
    def __init__(self, depth=3, shrink=0.5, random_state=None, n_jobs=-1): ...
    def fit(self, X, y): ...
    def predict(self, X): ...
"""
OWN = "runs = 1\n[methods.Own]\nalgorithm = 'own.py:sample'\nparams = { count = 7 }\n"
TABLE = "[problems.t]\nfile = 't.csv'\ntarget = 'y'\n"


def suite(text, **options):
    Path("own.py").write_text(CODE)
    Path("s.toml").write_text(text)
    return load_suite("s.toml", **options)


def write_table(copies, same_targets=True):
    inputs, targets = np.random.default_rng(0).normal(size=(2, 40 * copies))
    inputs = np.tile(inputs[:40], copies)
    if same_targets:
        targets = np.tile(targets[:40], copies)
    np.savetxt("t.csv", np.column_stack([inputs, targets]), delimiter=",", header="x,y", comments="")


def shown(results):
    return table(results, "settings")[0]["Value"].to_dict()


def test_the_report_has_defaults_and_repeats_without_the_code_or_the_table(caplog):
    write_table(copies=5)
    path = gpbench.run(suite(OWN + TABLE), jobs=1)
    assert "Test rows repeat training rows on t (100%)" in caplog.text
    Path("own.py").unlink()
    Path("t.csv").unlink()
    results = store.read(path)
    assert any("repeat training rows on t (100%)" in line for line in summarise(ShownStudy(results)))
    settings = shown(results)
    assert {key: value for key, value in settings.items() if key.startswith("params.")} == {
        "params.count": "7",
        "params.rounds": "2",
        "params.mode": "wide",
        "params.home": "<computed text>",
        "params.data": "<tuple>",
        "params.pick": "<min>",
    }
    assert (settings["max_length"], settings["precision"]) == ("10000", "float64")
    assert not [key for key in settings if "hash" in key or key == "loop_version"]


def test_a_file_without_these_notes_goes_on_and_gains_them():
    write_table(copies=5)
    path = gpbench.run(suite(OWN + TABLE), jobs=1)
    study, runs = (results := store.read(path)).study, results.runs
    study.suite.methods["Own"].defaults.clear()
    study.data["t"] = study.data["t"].model_copy(update={"repeated": 0.0})
    with store.writing(path) as writer:
        writer.replace(Results(study, runs))
    resumed = store.read(gpbench.run(suite(OWN + TABLE, runs=2), jobs=1))
    assert resumed.runs["seconds"][0] == runs["seconds"][0]
    assert shown(resumed)["params.rounds"] == "2"
    assert resumed.study.data["t"].repeated > 0.9


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("selection = 'own.py:select'", {"selection.params.pressure": 1.5}),
        ("estimator = 'own.py:Regressor'\nparams = { depth = 4 }", {"params.shrink": 0.5}),
        ("algorithm = 'rils-rols'\ntime_limit = 3\nparams = { max_fit_calls = 50 }", {"params.max_time": 2}),
    ],
)
def test_defaults_leave_out_what_the_suite_or_each_run_gives(method, expected):
    found = suite(f"[methods.M]\n{method}\n[problems.nguyen1]").methods["M"]
    assert defaults_of(found if found.NAME == "rils-rols" else found.pinned()) == expected


def test_a_setting_without_effect_is_not_shown():
    [record] = suite("[methods.M]\nselection = 'lexicase'\n[problems.nguyen1]").record().methods.values()
    assert record.notable().keys() >= {"elitism", "max_length", "precision", "time_limit"}
    assert not record.notable().keys() & {"tournament_size", "huber_delta", "ridge_penalty"}


def share(problem):
    [(name, definition)] = suite(f"[methods.M]\n{problem}").problems.items()
    return repeated_share(prepare(name, definition), seed=0)


def test_noise_hides_no_repeats_and_a_second_measurement_is_none():
    write_table(copies=5)
    assert share(f"{TABLE}noise = 0.1") > 0.9
    write_table(copies=5, same_targets=False)
    assert share(TABLE) == 0


@pytest.mark.parametrize(
    ("train", "test", "expected"),
    [
        ("step = 1, range = [0, 4]", "step = 1, range = [0, 9]", 0.5),
        ("points = 200, range = [0, 3], distribution = 'integer'", "step = 1, range = [0, 3]", 1),
        ("points = 200, range = [0, 3]", "points = 200, range = [0, 3]", 0),
    ],
)
def test_a_formulas_rows_repeat_on_grids_and_whole_numbers(train, test, expected):
    problem = f"[problems.p]\nformula = 'x * x'\nvariables = ['x']\ntrain = {{ {train} }}\ntest = {{ {test} }}"
    assert share(problem) == expected
