"""The evaluations axis and logged numbers, from the store to rows and figures."""

import csv
import io
import json
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from click.testing import CliRunner
from conftest import ROOT

import gpbench
from gpbench import GpbenchError, load_suite
from gpbench.analysis.curves import Quantity, curves_of, shared_budget
from gpbench.analysis.run_data import RunData
from gpbench.cli.commands.export import command as export
from gpbench.datasets.problem import prepare
from gpbench.report.compose import compose
from gpbench.report.document import Figure
from gpbench.report.figures.canvas import render
from gpbench.report.shown_study import ShownStudy
from gpbench.report.writers import latex, markdown
from gpbench.results import store
from gpbench.results.hdf5 import to_frame
from gpbench.results.store import Results
from gpbench.runner.plan import describe

ODD = "=1/$\\bad_{%\n\0é"
HUGE = 2**53 + 1  # no float holds it


def run(method, number, errors, spent=None, **logged):
    row = {"problem": "f4-20", "method": method, "run": number, "status": "ok"}
    row["history"] = np.repeat(np.array(errors, np.float32)[:, None], 5, axis=1)
    if spent:
        row["history_evaluations"] = np.array(spent)
    if logged:
        row |= {"log_names": json.dumps([*logged]), "log": np.array([*logged.values()], float).T}
    return row


def stored(rows, budgets=(100, 100)):
    methods = "".join(f"[methods.{m}]\nmax_evaluations = {b}\n" for m, b in zip("AB", budgets, strict=True))
    Path("s.toml").write_text(f"[gp]\npopulation = 20\n[problems.f4-20]\n{methods}")
    suite = load_suite("s.toml")
    study = describe(suite, {"f4-20": prepare("f4-20", suite.problems["f4-20"])})
    with store.writing(Path("s.h5")) as writer:
        writer.replace(Results(study, to_frame(rows[:1])))
        writer.add(study, rows[1:])
    return store.read(Path("s.h5"))


def printed(*arguments):
    return CliRunner().invoke(export, ["s.h5", "--history", *arguments], catch_exceptions=False).stdout


def test_a_row_a_generation_with_exact_counts_and_any_names():
    stored(
        [
            run("A", 0, [4, 3], [20, HUGE], size=[0.1, np.nan], log_size=[1, 2]),
            {"problem": "f4-20", "method": "A", "run": 1, "status": "failed"},
            run("A", 2, [2]),
            run("B", 0, [np.nan, 1], [0, 7], **{ODD: [np.inf, -1], "log_size": [5, 6]}),
        ]
    )
    header, *rows = csv.reader(io.StringIO(printed()))
    assert header[:6] == ["problem", "method", "run", "generation", "evaluations", "train_rmse"]
    assert header[9:] == ["size", "log_log_size", "log_size", f"'{ODD}"]
    assert [",".join(row[1:6] + row[9:]) for row in rows] == [
        "A,0,0,20,4.0,4,0.1,1.0,",
        f"A,0,1,{HUGE},3.0,3,,2.0,",
        "A,2,0,,2.0,2,,,",
        "B,0,0,0,,,,5.0,inf",
        "B,0,1,7,1.0,1,,6.0,-1.0",
    ]
    records = json.loads(printed("--format", "json"))
    assert [record["evaluations"] for record in records] == [20, HUGE, None, 0, 7]
    assert [record[ODD] for record in records] == [None] * 4 + [-1]
    assert gpbench.read_results("s.h5", history=True)["evaluations"][1] == HUGE


def test_a_study_without_histories_has_a_header_alone():
    stored([{"problem": "f4-20", "method": "A", "run": 0, "status": "failed"}])
    assert (printed().count("\n"), json.loads(printed("--format", "json"))) == (1, [])
    with pytest.raises(GpbenchError, match="choose one"):
        printed("--fronts")


@pytest.mark.parametrize("name", ["log", "history/evaluations"])
def test_a_history_of_the_wrong_length_is_damage(name):
    stored([run("A", 0, [4, 3], [20, 40], a=[1, 2])])
    with h5py.File("s.h5", "r+") as file:
        del file[name]
        file[name] = [1]
    with pytest.raises(GpbenchError, match="damaged"):
        store.read(Path("s.h5"))


def test_format_1_has_every_generation_and_no_evaluations():
    shutil.copy(ROOT / "tests/formats/results-1.h5", "s.h5")
    rows = gpbench.read_results("s.h5", history=True)
    with h5py.File("s.h5") as file:
        assert rows["test_rmse"].tolist() == file["history/test_rmse"][:].tolist()
    assert rows["generation"].tolist() == [*range(6)] * 8
    assert rows["evaluations"].isna().all()


RUNS = [
    run("A", 0, [9, 7, 5], [20, 50, 100], **{ODD: [1, np.nan, 3]}),
    run("A", 1, [8, 6], [30, 60], **{ODD: [2, 4]}),
    run("B", 0, [3, 2], [20, 100], train_rmse=[-1, -np.inf]),
]


def test_a_curve_takes_no_value_before_it_was_paid_for():
    data = RunData(stored(RUNS))

    def points(method, *arguments):
        return [part.tolist() for part in curves_of(data, "f4-20", method, *arguments)]

    assert points("A", Quantity("test_rmse"), True) == [[30, 50, 60, 100], [[9, 7, 7, 5], [8, 8, 6, 6]]]
    assert points("A", Quantity("test_rmse"), False) == [[0, 1, 2], [[9, 7, 5], [8, 6, 6]]]
    assert points("A", Quantity(ODD, logged=True), False) == [[0, 1, 2], [[1, 1, 3], [2, 4, 4]]]
    assert points("B", Quantity("train_rmse", logged=True), True) == [[20, 100], [[-1, -np.inf]]]
    assert points("B", Quantity(ODD, logged=True), True) == [[], []]


@pytest.mark.parametrize(
    ("rows", "budgets", "shared"),
    [
        (RUNS, (100, 100), 100),
        (RUNS, (100, 200), None),
        (RUNS, ("'none'", "'none'"), None),
        (RUNS[:2], (100, 200), 100),
        ([*RUNS, run("B", 1, [1])], (100, 100), None),
    ],
)
def test_curves_are_against_evaluations_where_budgets_are_equal_and_known(rows, budgets, shared):
    view = ShownStudy(stored(rows, budgets))
    assert shared_budget(view.data) == shared
    figure = next(block for block in compose(view).blocks if getattr(block, "name", "") == "curves-test")
    assert figure.draw().get_supxlabel() == ("Evaluations" if shared else "Generation")


def test_each_logged_number_has_a_figure_whatever_its_name():
    document = compose(ShownStudy(stored(RUNS)))
    figures = [block for block in document.blocks if isinstance(block, Figure) and block.name.startswith("logged")]
    assert [figure.name for figure in figures] == ["logged-1", "logged-2"]
    assert all(render(figure, "png")[0].startswith(b"\x89PNG") for figure in figures)
    for text in (latex.files(document)["main.tex"], markdown.write(document, figures=True)):
        assert "\0" not in text
        assert "=1/$" not in text


def test_a_number_that_was_logged_once_has_one_whole_tick():
    document = compose(ShownStudy(stored([run("A", 0, [4, 3], [20, 40], once=[np.nan, 1])])))
    [panel] = next(block for block in document.blocks if getattr(block, "name", "") == "logged-1").draw().axes
    assert [label.get_text() for label in panel.get_xticklabels()] == ["40"]
