"""A study's runs, tables and figures, as a notebook gets them."""

import io
import json
import re
from pathlib import Path

import matplotlib
import nbformat
import numpy as np
import pandas as pd
import pytest
from conftest import ROOT
from matplotlib.figure import Figure
from matplotlib.image import imread
from nbclient import NotebookClient
from scipy.stats import wilcoxon
from studies import study

import gpbench
from gpbench.report.figures import canvas
from gpbench.results.hdf5 import encode

RANDOM = np.random.default_rng(5)
ERRORS = {
    problem: {method: scale * RANDOM.uniform(1, 2, 9) for method, scale in (("A", 1), ("B", 0.1), ("Runs", 1.1))}
    for problem in ("p", "7")
}


def stored(results):
    Path("study.h5").write_bytes(encode(results.study, results.runs))
    return "study.h5"


@pytest.fixture
def path():
    return stored(study(ERRORS, '[report]\nmetrics = ["rmse"]\nbaselines = ["A", "Runs"]\ncorrection = "holm"'))


def test_runs_end_with_the_reason_of_a_failure():
    results = study({"p": {"A": [1.0, None]}})
    results.runs.loc[1, "reason"] = "ValueError: no such column"
    runs = gpbench.read_results(stored(results))
    assert runs.iloc[:, -1].to_dict() == {0: "", 1: "ValueError: no such column"}
    assert [*runs.columns[-2:]] == ["imitation", "reason"]


def test_tables_hold_numbers_at_full_precision(path):
    report, errors = gpbench.read_report(path), ERRORS["7"]["B"]
    medians = report.tables["median-test-rmse"]
    assert medians.T.to_dict() == {p: {m: np.median(runs) for m, runs in cells.items()} for p, cells in ERRORS.items()}
    assert medians.attrs["caption"].startswith("Median test RMSE over 9 runs")
    spread = report.tables["test-rmse"].loc["7", "B"]
    assert [*spread[["Runs", "Mean", "Std"]]] == pytest.approx([9, errors.mean(), errors.std(ddof=1)], rel=1e-14)
    evidence = report.tables["evidence-test-rmse"]
    assert [*evidence] == ["Low", "High", "p vs A", "Effect", "p vs Runs", "Effect.1"]
    assert [*evidence.loc["7", "B"]][:4] == [*np.sort(errors)[[1, -2]], 2 * 2 / 2**9, -1]
    assert np.isnan(evidence.loc[("7", "A"), "p vs A"])
    assert report.tables["time"].loc["p", ["A", "A least", "A most"]].tolist() == [0.5, 0.5, 0.5]
    assert report.tables["friedman-test"].loc["p", ["Runs", "B"]].tolist() == [9, 1]
    for name in ("ranks", "size", "nemenyi-test", "friedman-test", "evidence-test-rmse"):
        assert all(map(pd.api.types.is_numeric_dtype, report.tables[name].dtypes)), name


def test_printed_tables_have_the_marks_and_the_footer(path):
    report = gpbench.read_report(path)
    printed, mark = report.printed["median-test-rmse"], report.tables["test-rmse"].loc[("p", "B"), "vs A"]
    assert mark
    assert printed.loc["p", "B"] == f"{np.median(ERRORS['p']['B']):.3f} {mark}"
    assert printed.loc["Win/tie/loss", "B"] == "2/0/0"


def test_a_choice_is_ordered_labelled_and_tested_alone(path):
    report = gpbench.read_report(path, methods=["b", "A"], problems="7", labels={"B": "Ours"}, baseline="A")
    medians = report.tables["median-test-rmse"]
    assert ([*medians.index], [*medians]) == (["7"], ["Ours", "A"])
    uncorrected = wilcoxon(ERRORS["7"]["B"], ERRORS["7"]["A"]).pvalue
    assert report.tables["evidence-test-rmse"].loc[("7", "Ours"), "p vs A"] == uncorrected


def test_an_edited_suite_is_followed(path):
    suite = Path("made-up.toml")
    suite.write_text(suite.read_text().replace('["rmse"]', '["r2"]'))
    assert "median-test-r2" in gpbench.read_report(path, suite=suite).tables


@pytest.mark.parametrize("name", ["cec2015", "srbench-truth"])
def test_every_table_of_a_real_study_converts(name):
    path = ROOT / "reports" / name / "results.h5"
    report = gpbench.read_report(path, problems=gpbench.read_results(path)["problem"].unique()[:5])
    assert len(report.tables) > 8
    for name, table in report.tables.items():
        assert 0 < len(table) <= len(report.printed[name])
        texts = table.select_dtypes(exclude="number").drop(columns="Value", errors="ignore").to_numpy().ravel()
        assert [text for text in texts if re.fullmatch(r"[−<]?[\d.,e]+", text)] == [], name


def test_a_report_lists_its_parts_without_drawing_them(path, monkeypatch):
    monkeypatch.delattr(canvas, "editable")
    report = gpbench.read_report(path)
    assert "curves-test" in report.figures
    assert re.search(r"^box-test-rmse +Test RMSE over 9 runs", repr(report), re.MULTILINE)
    assert "<code>evidence-test-rmse</code>" in report._repr_html_()
    assert report.figures.get("curves") is None
    with pytest.raises(gpbench.GpbenchError, match=r"^this report has no table 'rank'; did you mean 'ranks'\?$"):
        report.tables["rank"]


def test_a_figure_keeps_its_look_and_leaves_the_users_settings_alone(path):
    with matplotlib.rc_context({"font.size": 20, "axes.facecolor": "red"}):
        before = dict.copy(matplotlib.rcParams)  # plain reading would choose a backend
        figures = gpbench.read_report(path).figures
        figure = figures["box-test-rmse"]
        assert isinstance(figure, Figure)
        figure.axes[0].set_title("Restyled")
        figure.axes[0].set_xscale("symlog")
        figures["box-test-rmse"].savefig(image := io.StringIO(), format="svg")
        assert "Restyled" in image.getvalue()
        figure.savefig("restyled.png")
        assert imread("restyled.png").shape[1] == 799
        assert {label.get_fontsize() for label in figure.axes[0].get_xticklabels()} == {6.5}
        assert figure.axes[0].get_facecolor() == (1, 1, 1, 1)
        assert dict.copy(matplotlib.rcParams) == before


def test_the_manuals_example_runs():
    Path("reports").symlink_to(ROOT / "reports")
    exec(re.findall(r"(?s)```python\n(.*?)```", (ROOT / "docs/notebooks.md").read_text())[0], {})
    assert "Hybrid" in Path("curves.svg").read_text()


def test_the_example_notebook_runs(monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(Path("ipython").resolve()))
    text = (ROOT / "examples/notebook.ipynb").read_text()
    assert not any(cell.get("outputs") for cell in json.loads(text)["cells"])
    cells = NotebookClient(nbformat.reads(text, 4), timeout=120).execute().cells
    shown = [output.data for cell in cells for output in cell.get("outputs", []) if "data" in output]
    assert sum("<table" in data.get("text/html", "") for data in shown) == 4
    assert ["image/png" in data for data in shown] == [False] * 5 + [True]
    assert "The first problem" in Path("results/curves.svg").read_text()
