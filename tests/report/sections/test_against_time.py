"""Matches, published rates and results against CPU time, on made-up results with known answers."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from test_leaderboards import judged, made_up, table

import gpbench
from gpbench import GpbenchError
from gpbench.analysis import profiles
from gpbench.report.compose import compose
from gpbench.report.document import Table
from gpbench.report.figures.canvas import editable
from gpbench.report.scope import Scope, read_budget
from gpbench.report.screen import screen
from gpbench.report.shown_study import ShownStudy
from gpbench.results.verdicts import matched

SUITE = """
[gp]
time_limit = 30
[methods.Early]
[methods.Late]
[methods.Silent]
[problems.nguyen1]
[problems.nguyen2]
"""


def answer(seconds, r2, limit=None):
    scores = {"r2": r2, "pearson_r2": r2, "mse": 1 - r2, "rmse": (1 - r2) ** 0.5}
    errors = {f"{split}_{name}": value for split in ("train", "test") for name, value in scores.items()}
    verdicts = judged(r2 == 1) | {"matched": "yes" if r2 == 1 else "no"}
    return {"seconds": seconds, "model": "x", "size": 1} | errors | verdicts | ({"limit": limit} if limit else {})


def timed(problem, method, run):
    """Early has the first law after 2 s, and loses the second. Late has a ladder, whose second rung overruns."""
    if method == "Silent":
        return answer(20, 1.0)
    if method == "Late":
        checkpoints = [answer(4.5, 0.75, limit=4), answer(12, 0.96, limit=8)]
        return answer(33, 1.0) | {"checkpoints": json.dumps(checkpoints)}
    checkpoints = [answer(0.5, 0.0, limit=0.5), answer(2, 1.0, limit=2)]
    return answer(30, 1.0 if problem == "nguyen1" else 0.99) | {"checkpoints": json.dumps(checkpoints)}


def at(budget):
    return ShownStudy(made_up(SUITE, timed), scope=Scope(budget=budget))


@pytest.mark.parametrize(
    ("budget", "r2"),
    [
        (0.4, [-np.inf] * 3),
        (1, [0, -np.inf, -np.inf]),
        (4, [1, 0.75, -np.inf]),
        (11, [1, 0.75, -np.inf]),
        (12, [1, 0.96, -np.inf]),
        (30, [0.99, 1, 1]),
    ],
)
def test_at_a_budget_each_run_has_its_latest_answer_and_not_its_best(budget, r2):
    view = at(budget)
    assert view.scores("test_r2").loc["nguyen2"].tolist() == r2
    assert view.scores("recovered").loc["nguyen2"].tolist() == [float(value == 1) for value in r2]
    assert all(f"stopped at {budget} s" in block.caption for block in compose(view).blocks if isinstance(block, Table))


def test_the_ranking_follows_the_budget_and_names_who_cannot_say():
    early, late = (" ".join(screen(at(budget), "s").split()) for budget in (10, 30))
    assert "Early ranks first" in early
    assert "Runs of Silent stored no checkpoints" in early
    assert "Late and Silent share the first rank" in late
    assert "checkpoints, so" not in late


def test_the_table_and_the_figure_show_every_method_against_cpu_seconds():
    results = made_up(SUITE, timed)
    shown, _ = table(results, "against-time")
    assert shown.loc["Recovered (%)"].T.to_dict("split") == {
        "index": ["Early", "Late", "Silent"],
        "columns": ["1", "2", "4", "8", "16", "30"],
        "data": [["0.0", *["100.0"] * 4, "50.0"], ["–", "–", "0.0", "0.0", "0.0", "100.0"], [*["–"] * 5, "100.0"]],
    }
    assert shown.loc["Test error"]["Late"].tolist() == ["–", "–", "0.500", "0.500", "0.200", "1.00e-6"]
    [figure] = [figure for figure in compose(ShownStudy(results)).figures if figure.name == "against-time"]
    recovered, _, error = editable(figure).axes
    assert error.get_xlabel() == "CPU seconds"
    seconds, rate = recovered.lines[2].get_data()
    np.testing.assert_array_equal(rate, np.where(seconds >= 20, 100, np.nan))


def test_a_method_that_uses_up_its_limit_is_charged_only_until_it_held_the_law():
    view = ShownStudy(made_up(SUITE, timed))
    costs = profiles.seconds_a_recovery(view.data, view.timeline.seconds_needed())
    assert costs["Early"].tolist() == [2, np.inf]


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("10s", 10),
        ("10", 10),
        (0.5, 0.5),
        (" 2 MIN ", 120),
        ("2m", 120),
        ("1.5 hours", 5400),
        ("500ms", 0.5),
        (".5 sec", 0.5),
    ],
)
def test_a_budget_is_read_as_people_type_it(text, seconds):
    assert read_budget(text) == seconds


@pytest.mark.parametrize("text", ["", "0", "-1s", "1,5s", "soon", "10 parsecs", "nan", "inf", "1e999s", "1:30"])
def test_any_other_budget_is_refused(text):
    with pytest.raises(GpbenchError, match="a budget is a CPU time"):
        read_budget(text)


@pytest.mark.parametrize("name", ["results-1.h5", "results-2-judged.h5"])
def test_an_older_file_has_matches_and_can_be_reported_at_a_budget(name):
    path = Path(shutil.copy(ROOT / "tests/formats" / name, "old.h5"))
    runs = gpbench.read_results(path)
    laws = runs[runs["matched"] != ""]
    assert len(laws)
    assert (laws["matched"] == "yes").tolist() == (1 - laws["test_r2"] <= 2**-23).tolist()
    whole, ample = (gpbench.read_report(path, at=budget).tables["median-test-rmse"] for budget in (None, "1h"))
    assert whole.equals(ample)


def test_srbfs_threshold():
    assert [matched(1 - share * 2**-23, 1.0) for share in (0, 1, 1.01)] == ["yes", "yes", "no"]
    assert [matched(np.nan, mse) for mse in (0, 1e-30, np.nan)] == ["yes", "no", "no"]  # a constant law, or a failure


def test_only_a_large_match_that_is_not_the_law_is_marked():
    outcomes = {
        "Law": judged(True) | {"matched": "yes", "simplified_size": 40},
        "Short": judged(False) | {"matched": "yes", "simplified_size": 3},
        "Long": judged(False) | {"matched": "yes", "simplified_size": 40},
        "Miss": judged(False) | {"matched": "no", "simplified_size": 40},
    }
    source = "".join(f"[methods.{name}]\n" for name in outcomes) + "[problems.nguyen1]"
    results = made_up(source, lambda problem, method, run: outcomes[method])
    verdicts = table(results, "verdicts")[0].loc["nguyen1"].tolist()
    assert verdicts == ["1 (1) of 1", "0 (0) of 1, 1 matched", "0 (0) of 1, 1 matched*", "0 (0) of 1"]
    assert table(results, "recovery-rates")[0]["Imitations"].tolist() == ["0.0", "0.0", "100.0", "0.0"]


def test_a_regressor_without_formulas_has_a_rate_of_matches():
    def outcome(problem, method, run):
        return {"matched": "yes"} | (judged(True) if method == "A" else {})

    results = made_up("[methods.A]\n[methods.Forest]\n[problems.nguyen1]", outcome)
    assert table(results, "verdicts")[0].loc["nguyen1", "Forest"] == "1 of 1 matched"
    shown, _ = table(results, "recovery-rates")
    assert shown.loc[("All", "Forest"), ["gpbench's rule", "Matched"]].tolist() == ["–", "100.0"]


def test_srbfs_rates_stand_beside_those_on_exact_rows_alone(mirror):
    def outcome(problem, method, run):
        return judged(False) | {"matched": "yes" if "Vars2-" in problem and problem.endswith("-0") else "no"}

    results = made_up("extends = 'livermore2'\n[data]\ngrid = { relative_noise = [0, 0.1] }", outcome)
    shutil.rmtree("data")
    shown, found = table(results, "srbf-matches")
    assert shown["Matched"].tolist() == ["16.7", "45.3", "33.0", "35.3"]  # 25 of the 150 laws have two variables
    assert shown["Machine"].tolist() == ["1 core", *["16 cores and an RTX 4090"] * 3]
    assert not any("roughly" in note for note in found.notes)
    text = " ".join(screen(ShownStudy(results), "s").split())
    assert "all of Livermore2's 150 laws: Default 16.7%" in text
    assert "PySR 2.3.0 35.3% in 204 s" in text
    assert not Path("data").exists()


def test_srbench_2025s_published_means_come_back():
    results = made_up("extends = 'srbench2025'", lambda problem, method, run: {"test_r2": [-3.0, 0.9][run]}, runs=2)
    shown, found = table(results, "srbench2025-accuracy")
    means = {"Brush †": 0.622, "GP-GOMEA †": 0.603, "Operon †": 0.571, "PySR †": 0.519, "Default": 0.45}
    assert shown.loc[[*means], "Mean"].astype(float).to_dict() == pytest.approx(means, abs=11e-4)
    assert any("an hour a fit" in note for note in found.notes)
