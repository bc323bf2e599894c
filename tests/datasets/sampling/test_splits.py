"""Validation rows and folds. Each row's target is its number, so that a set shows which rows it has."""

from pathlib import Path

import numpy as np
import pytest

import gpbench
from gpbench import GpbenchError, Model, load_suite
from gpbench.datasets.problem import prepare
from gpbench.engine.random import Random, derive_seed
from gpbench.runner.verify import verify

TABLE = "[problems.p]\nfile = 'p.csv'\ntarget = 'y'\n"
WAVE = "[problems.p]\nformula = 'x * x'\nvariables = ['x']\ntrain = { points = 23, range = [0, 1] }\n"
TEST = "test = { points = 9, range = [0, 1] }\n"
SAMPLE = "{ points = 7, range = [1, 2] }\n"


def write(rows=23, name="p.csv", changed=()):
    Path(name).write_text("x,y\n" + "".join(f"{row % 7},{-99 if row in changed else row}\n" for row in range(rows)))


def suite(text, head=""):
    Path("s.toml").write_text(f"{head}\n[gp]\npopulation = 20\ngenerations = 3\nelitism = 1\n[methods.A]\n{text}")
    return load_suite("s.toml")


def targets(text, run=0):
    sets = prepare("p", suite(text).problems["p"]).sets(5, run)
    return {name: rows.y.tolist() for name, rows in sets.items()}


@pytest.mark.parametrize(("rows", "fraction", "cut"), [(23, 0.2, 18), (30, 0.1, 27), (10, 0.7, 3), (2, 0.01, 1)])
def test_a_plain_split_is_one_cut_in_the_runs_shuffle(rows, fraction, cut):
    write(rows)
    order = Random(derive_seed(derive_seed(5, "p", 3), "split")).permutation(rows).tolist()
    assert targets(f"{TABLE}test_fraction = {fraction}", 3) == {"train": order[:cut], "test": order[cut:]}


@pytest.mark.parametrize("rest", ["", "split = 'order'\n", "folds = 4\n", "test_file = 'q.csv'\n"])
def test_validation_rows_come_out_of_the_training_rows(rest):
    write(), write(5, "q.csv")
    plain, sets = targets(TABLE + rest, 2), targets(f"{TABLE}{rest}validation_fraction = 0.25", 2)
    assert (sets["train"] + sets["validation"], sets["test"]) == (plain["train"], plain["test"])
    assert len(sets["validation"]) == 6
    capped = targets(f"{TABLE}{rest}validation_fraction = 0.25\nmax_train_rows = 4", 2)
    assert capped == sets | {"train": sets["train"][:4]}


@pytest.mark.parametrize("problem", [TABLE, TABLE + "validation_fraction = 0.2\n", WAVE, WAVE + TEST + "noise = 0.1\n"])
@pytest.mark.parametrize("folds", [2, 5, 23])
def test_each_repeat_tests_on_every_row_once(problem, folds):
    write()
    ready = prepare("p", suite(f"{problem}folds = {folds}").problems["p"])
    runs = [{name: rows.y.tolist() for name, rows in ready.sets(0, run).items()} for run in range(2 * folds)]
    for repeat in (runs[:folds], runs[folds:]):
        tested = sorted(row for sets in repeat for row in sets["test"])
        assert len(tested) == len(set(tested)) == 23
        assert {len(sets["test"]) for sets in repeat} <= {23 // folds, 23 // folds + 1}
        assert all(sorted(row for rows in sets.values() for row in rows) == tested for sets in repeat)
    assert [sets["test"] for sets in runs[:folds]] != [sets["test"] for sets in runs[folds:]]


def test_folds_in_order_are_consecutive():
    write(9)
    assert [targets(TABLE + "split = 'order'\nfolds = 3", run)["test"] for run in (0, 1, 5)] == [
        [0, 1, 2],
        [3, 4, 5],
        [6, 7, 8],
    ]


def test_a_formulas_validation_sample_is_noisy_and_changes_no_other():
    noisy = WAVE + TEST + "noise = 0.5\n"
    own, extra = (targets(f"{noisy}{key} = {SAMPLE}") for key in ("validation", "extra_tests.validation"))
    assert own.pop("validation") != extra["validation"]
    assert extra.pop("validation") == targets(f"{WAVE}{TEST}validation = {SAMPLE}")["validation"]
    assert own == extra == targets(noisy)


def test_data_holds_rows_out_of_every_problem_that_names_none():
    write()
    shared = "[data]\nvalidation_fraction = 0.3\n"
    for problem, rows in [(TABLE, 7), (WAVE + TEST, 7), (f"{WAVE}{TEST}validation = {SAMPLE.replace('7', '4')}", 4)]:
        assert len(targets(shared + problem)["validation"]) == rows
    assert "validation" not in targets(f"{shared}{TABLE}validation_fraction = 'none'")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + "folds = 24", "p.csv: 23 rows cannot make 24 folds"),
        (TABLE + "folds = 1", "folds: should be greater than or equal to 2"),
        (TABLE + "folds = 3\ntest_file = 'p.csv'", "folds and test_file both"),
        (TABLE + "validation_fraction = 0.78", "none for training; add rows or lower test_fraction or validation_f"),
        (TABLE + "folds = 2\nvalidation_fraction = 0.45", "none for training; add rows or lower validation_f"),
        (WAVE + TEST + "validation_fraction = 0.99", "problems.p: 23 rows leave none"),
        (WAVE, "test: a value is missing"),
        (f"{WAVE}{TEST}validation = {SAMPLE}extra_tests.validation = {SAMPLE}", "only one of"),
    ],
)
def test_what_cannot_be_split_is_refused(text, message):
    write()
    with pytest.raises(GpbenchError, match=message):
        targets(text)


def test_runs_that_end_inside_a_repeat_are_noted(caplog):
    suite(WAVE + "folds = 3")
    assert not caplog.text
    suite(WAVE + "folds = 4")
    assert "runs = 30 is no multiple of folds = 4" in caplog.text


def test_held_out_rows_are_scored_and_never_searched_on():
    write()
    text = TABLE + "folds = 3\nvalidation_fraction = 0.2"
    study, held = suite(text, "runs = 1\nseed = 5"), targets(text)
    [run] = gpbench.read_results(gpbench.run(study, out="a.h5", jobs=1)).to_dict("records")
    rows = np.array(held["validation"])
    errors = Model.parse(run["model"], ["x"]).predict(rows[:, None] % 7) - rows
    assert run["validation_mse"] == pytest.approx(np.mean(errors**2))
    assert verify(Path("a.h5"), 1, study).faults == []
    with pytest.raises(GpbenchError, match="folds is 4, not 3"):
        gpbench.run(suite(text.replace("3", "4"), "runs = 1\nseed = 5"), out="a.h5")
    write(changed=held["validation"] + held["test"])
    [other] = gpbench.read_results(gpbench.run(study, out="b.h5", jobs=1)).to_dict("records")
    assert other["model"] == run["model"]
    assert other["validation_mse"] != run["validation_mse"]
