"""Standings across problems, on made-up results with known answers and on SRBench's own files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy import stats

from gpbench import load_suite
from gpbench.analysis import profiles
from gpbench.analysis.bootstrap import Estimate, estimate
from gpbench.analysis.standings import Entrant, ScoreTables, pareto_ranks
from gpbench.cli.commands.datasets import command as datasets
from gpbench.cli.commands.report import command as report
from gpbench.cli.commands.run import command as run
from gpbench.report.compose import compose
from gpbench.report.document import Figure, Table
from gpbench.report.publish import as_text, write_folders
from gpbench.report.scope import Scope
from gpbench.report.shown_study import ShownStudy
from gpbench.results.hdf5 import to_frame
from gpbench.results.store import Results
from gpbench.results.study import DataRecord, Request, Study


def made_up(source, outcome, runs=1):
    """`outcome(problem, method, run)` gives a run's columns, or None if it failed."""
    Path("s.toml").write_text(source)
    suite, rows = load_suite("s.toml"), []
    for key in ((p, m, r) for p in suite.problems for m in suite.methods for r in range(runs)):
        row = dict(zip(("problem", "method", "run"), key, strict=True)) | {"status": "failed"}
        if (own := outcome(*key)) is not None:
            r2 = own.get("test_r2", 0.5)
            scores = {"mse": 1 - r2, "rmse": (1 - r2) ** 0.5, "r2": r2, "pearson_r2": r2}
            row |= {f"{split}_{name}": value for split in ("train", "test") for name, value in scores.items()}
            row |= {"status": "ok", "size": 9, "seconds": 2.0, "evaluations": 1000} | own
        rows.append(row)
    data = {name: DataRecord(variables=("x",), hash=name) for name in suite.problems}
    request = Request(problems=[*suite.problems], methods=[*suite.methods], runs=runs)
    return Results(Study(suite=suite.record(), data=data, requests=[request]), to_frame(rows))


def judged(ours, theirs=None):
    return {"recovered": "yes" if ours else "no", "recovered_srbench": theirs or ("yes" if ours else "no")}


def table(results, name):
    [found] = [
        block for block in compose(ShownStudy(results)).blocks if isinstance(block, Table) and block.name == name
    ]
    cells = [[cell.text.partition(" [")[0] for cell in row] for row in found.rows]
    return pd.DataFrame(cells, columns=found.header).set_index(found.header[: found.stubs]), found


def truth_study():
    """Default recovers every Strogatz law, but only without noise."""

    def outcome(problem, method, run):
        return judged(method == "Default" and problem.startswith("strogatz") and float(problem.split("-")[-1]) == 0)

    return made_up("extends = 'srbench-truth'", outcome)


def test_srbenchs_black_box_headlines_come_back(mirror):
    board, found = table(made_up("extends = 'srbench'", lambda *_: {"test_r2": 0.9}), "srbench-accuracy")
    assert board.loc["Operon †", ["N", "Median", "No fri", "Size"]].tolist() == ["122", "0.934", "0.695", "50"]
    assert board.loc["FEAT †", ["Median", "No fri", "Size"]].tolist() == ["0.895", "0.725", "75"]
    assert board.index[:5].tolist() == ["Operon †", "SBP-GP †", "Default", "GPLS", "FEAT †"]
    assert "not rerun" in found.caption
    departures = [note for note in found.notes if "unlike" in note.lower()]
    assert departures == ["SRBench standardised inputs and target, unlike Default."]


def test_srbenchs_ground_truth_headlines_come_back(mirror):
    board, found = table(truth_study(), "srbench-solutions")
    assert board.loc[["AIFeynman †", "GP-GOMEA †", "Operon †"], "All"].tolist() == ["52.6", "27.1", "16.0"]
    assert board.loc["Default"].tolist() == ["130", "10.8", "0.0", "100.0", "2.00"]
    assert not any("Unlike" in note for note in found.notes)


def test_only_shared_problems_count_and_departures_are_stated(mirror):
    source = "[methods.Operon]\nstandardize = true\n[problems]\nnguyen1 = {}\n"
    source += "'feynman:I.12.1' = { irrelevant = 2 }\n'feynman:I.26.2' = {}"
    board, found = table(made_up(source, lambda p, m, r: judged("I.12.1" in p)), "srbench-solutions")
    assert {*board["N"]} == {"1"}
    assert board.loc["Operon", "All"] == "100.0"
    assert "Operon †" in board.index
    assert "SRBench did not standardise the data, unlike Operon." in found.notes
    assert "trains on 1,000 rows (not up to 10,000) and adds irrelevant" in found.notes[-1]


def test_the_results_are_fetched_with_a_suite_or_by_name(mirror, monkeypatch):
    Path("s.toml").write_text("[methods.GP]\n[problems.'feynman:I.12.1']")
    for folder, arguments in enumerate((["--suite", "s.toml"], ["SRBench-results"])):
        monkeypatch.setenv("GPBENCH_DATA", str(folder))
        assert CliRunner().invoke(datasets, ["fetch", *arguments]).exit_code == 0
        assert Path(f"{folder}/srbench-results/groundtruth.csv").is_file()


def test_a_report_without_the_files_says_how_to_get_them():
    results = made_up("extends = 'srbench'", lambda p, m, r: {"test_r2": 0.9 if "_fri_" in p else 0.3})
    assert "gpbench datasets fetch srbench-results" in as_text(compose(ShownStudy(results)), "markdown")
    assert table(results, "accuracy")[0].loc["GPLS", ["Median", "No fri", "Rank"]].tolist() == [
        "0.900",
        "0.300",
        "1.50",
    ]


def test_other_studies_never_reach_for_srbenchs_files(caplog):
    source = "[methods.GP]\n[problems]\n'srsd:I.12.1' = {}\n'feynman:I.12.1' = { noise = 0.1 }"
    assert (
        "left out"
        not in as_text(compose(ShownStudy(made_up(source, lambda *_: judged(True)))), "markdown") + caplog.text
    )


def test_rates_are_by_family_and_noise_and_count_failures_as_misses():
    source = "[data]\ngrid = { noise = [0, 0.1] }\n[methods.A]\n[problems]\n'srsd:I.12.1' = {}\n'srsd:I.41.16' = {}"
    outcomes = [judged(True), judged(True, "undecided"), None, judged(False)]
    results = made_up(source, lambda p, m, r: outcomes[r] if p.startswith("srsd:I.12.1-0.1") else judged(True), 4)
    board, found = table(results, "recovery-rates")
    assert board.loc[("All, no noise", "A")].tolist() == ["2", "100.0", "100.0", "–", "2.00"]
    assert board.loc[("All, noise 0.1", "A")].tolist() == ["2", "75.0", "62.5", "–", "2.00"]
    assert board.loc[("SRSD easy, noise 0.1", "A")].tolist() == ["1", "50.0", "25.0", "–", "2.00"]
    assert found.notes == [
        "Counted as not recovered: 1 run undecided by SRBench's rule and 1 failed run.",
        "Times leave out 1 failed run.",
    ]


def test_a_problem_on_which_all_runs_failed_counts_and_a_method_without_formulas_does_not():
    source = "[methods.A]\n[methods.Forest]\n[problems]\nnguyen1 = {}\nnguyen2 = {}"
    results = made_up(source, lambda p, m, r: None if p == "nguyen2" else judged(True) if m == "A" else {})
    board = table(results, "recovery-rates")[0]
    assert board.to_numpy().tolist() == [["2", "50.0", "50.0", "–", "2.00"]]


def test_a_long_report_opens_with_the_leaderboard_and_draws_no_panel_for_each_problem():
    results = truth_study()
    document = compose(ShownStudy(results))
    front = [b for section in document.sections if not section.title.startswith("Appendix") for b in section.blocks]
    assert max(len(block.rows) for block in front if isinstance(block, Table)) <= 24
    assert "130 problems with no noise: Default 10.8%, GP 0.0%" in document.sections[0].blocks[0].items[1]
    assert {block.name for block in document.blocks if isinstance(block, Figure)} == {
        *("against-time", "recovery-noise", "accuracy-size", "solved", "profiles", "critical-difference-test")
    }
    few = compose(ShownStudy(results, scope=Scope.read([results], problems=["strogatz:vdp1"])))
    assert few.sections[0].blocks[0].items[0] == "8 runs of 2 methods on 4 problems."
    assert "box-test-r2" in [block.name for block in few.blocks if isinstance(block, Figure)]


def test_a_papers_table_is_stored_with_the_study_and_can_be_added_later():
    source = "runs = 1\n[methods.GP]\npopulation = 20\ngenerations = 1\n[problems]\nnguyen1 = {}\nnguyen2 = {}\n"
    Path("kim.csv").write_text("Problem,Good,Bad\nNguyen-1,0,900\nnguyen_2,0,700\nKeijzer-6,5,0\n")
    paper = "[published.Kim]\nfile = 'kim.csv'\nmeasure = 'rmse'\nprotocol = 'An hour a run.'"
    for text in (source, source + paper):
        Path("s.toml").write_text(text)
        assert CliRunner().invoke(run, ["--suite", "s.toml", "--jobs", "1"]).exit_code == 0
    Path("kim.csv").unlink()
    printed = CliRunner().invoke(report, []).output
    assert "(ahead of 1 of 2 published methods). The best in Kim is Good, with 0." in printed
    assert "- An hour a run." in printed
    assert "800 [700, 900]" in printed


def test_a_table_that_fits_no_problem_is_reported():
    Path("kim.csv").write_text("problem,method,r2\nI.12.1,A,0.5\n")
    source = "[methods.A]\n[problems]\n'srsd:I.12.1' = {}\n'feynman:I.12.1' = {}\n[published.Kim]\nfile = 'kim.csv'"
    assert "The results of Kim are left out" in as_text(compose(ShownStudy(made_up(source, lambda *_: {}))), "markdown")


def test_each_of_the_studys_methods_is_ranked_alone_among_the_published():
    random = np.random.default_rng(1)
    own, others = (pd.DataFrame(random.integers(4, size=(30, 3)) / 4, columns=[*"abc"]) for _ in range(2))
    others.loc[:9, "a"], own.loc[5, "b"] = np.nan, -np.inf
    ranks = ScoreTables({"test_r2": own}, {"test_r2": others}, 0.05).mean_ranks("test_r2", [*own.index])
    for name in own:
        alone = [stats.rankdata(-np.array([own.loc[i, name], *others.loc[i].dropna()]))[0] for i in own.index]
        assert ranks[Entrant(name)].value == pytest.approx(np.mean(alone))
    assert ranks[Entrant("a", True)].problems == 20


def test_pareto_ranks_are_those_of_peeling_fronts():
    for points in np.random.default_rng(2).integers(5, size=(50, 12, 2)).tolist():
        left, expected = dict(enumerate(points)), {}
        while left:
            front = [
                i for i, p in left.items() if not any(q != p and q[0] >= p[0] and q[1] <= p[1] for q in left.values())
            ]
            expected |= dict.fromkeys(front, 1 + max(expected.values(), default=0))
            left = {i: point for i, point in left.items() if i not in front}
        scores, sizes = ({i: Estimate(point[k], 0, 0, 1) for i, point in enumerate(points)} for k in (0, 1))
        assert pareto_ranks(scores, sizes, "test_r2") == expected


def test_intervals_agree_with_scipys_and_bear_failures():
    values = np.random.default_rng(3).random(100)
    theirs = stats.bootstrap([values], np.mean, method="percentile", rng=0).confidence_interval
    assert estimate(values, np.mean, 0.05)[1:3] == pytest.approx(tuple(theirs), abs=0.005)
    assert estimate([-np.inf, 0.5, 0.7, np.nan], np.median, 0.05) == (0.5, -np.inf, 0.7, 3)


def test_profiles_count_what_is_within_a_cost_or_a_factor():
    history = np.zeros((3, 5), np.float32)
    history[:, [0, 2]] = [[1], [0], [0]]  # the errors of the result, from the second generation on

    def outcome(problem, method, run):
        if method == "B":
            return judged(False) | {"test_r2": 0.84 if problem == "nguyen1" else 0.99}
        traced = {"test_r2": 1.0, "history": history, "history_evaluations": np.array([10, 20, 30])}
        return judged(run == 0) | {"test_r2": 0.92, "seconds": 3.0} | (traced if run == 0 else {})

    view = ShownStudy(made_up("[methods.A]\n[methods.B]\n[problems]\nnguyen1 = {}\nnguyen2 = {}", outcome, 2))
    data, spent = view.data, view.data.column("evaluations")
    axis, shares, _ = profiles.solved(data, view.traits, profiles.evaluations_to_fit(data), spent, 0.05)
    assert shares["A"].value.tolist() == (0.5 * (axis >= 20)).tolist()
    assert not shares["B"].value.any()
    assert view.timeline.curves("recovered", np.array([3])).by_method["A"].value.tolist() == [0.5]
    assert profiles.seconds_a_recovery(data, view.timeline.seconds_needed()).loc["nguyen1"].tolist() == [6, np.inf]
    axis, shares, _ = profiles.performance(profiles.relative_errors(data), view.traits, 0.05)
    assert shares["A"].value.tolist() == shares["B"].value.tolist() == (0.5 + 0.5 * (axis >= 2)).tolist()


def test_every_figure_is_drawn_though_a_method_always_fails():
    rows = "".join(f"nguyen{i % 5 + 1},$M_{i // 5}$,{1 - i / 20},{2 ** (i // 5)},{i}\n" for i in range(50))
    Path("kim.csv").write_text(f"problem,method,r2,size,recovered\n{rows}")
    source = "[data]\ngrid = { noise = [0, 0.1] }\n[methods.A]\n[methods.B]\n[published.Kim]\nfile = 'kim.csv'\n"
    source += "".join(f"[problems.nguyen{i}]\n" for i in range(1, 6))
    document = compose(ShownStudy(made_up(source, lambda p, m, r: judged("1" in p) if m == "A" else None)))
    document.sections[:] = [section for section in document.sections if section.name == "across-problems"]
    write_folders({Path(): document}, ["markdown"])
    drawn = {path.stem for path in Path("figures").iterdir()}
    published = {"published-1-recovery", "published-1-accuracy-size"}
    assert drawn == {"against-time", "recovery-noise", "solved", "profiles", *published}


@pytest.mark.parametrize(("keys", "rows"), [("train_rows = 50, folds = 4", "50"), ("validation_fraction = 0.2", "800")])
def test_the_stated_training_rows_are_those_left_by_the_cut(mirror, keys, rows):
    results = made_up(f"[methods.A]\n[problems]\n'feynman:I.12.1' = {{ {keys} }}", lambda *_: judged(True))
    assert f"trains on {rows} rows" in table(results, "srbench-solutions")[1].notes[-1]


@pytest.mark.parametrize(
    ("wins", "expected"),
    [(2, "this study's A is first (1.33, against 1.67"), (1, "the published Good is first (1.33, against 1.67")],
)
def test_the_first_by_mean_rank_is_found_in_one_ranking(wins, expected):
    Path("kim.csv").write_text("Problem,Good,Bad\n" + "".join(f"nguyen{i},0.8,0.1\n" for i in (1, 2, 3)))
    source = "[methods.A]\n[problems]\nnguyen1 = {}\nnguyen2 = {}\nnguyen3 = {}\n"
    source += "[published.Kim]\nfile = 'kim.csv'\nmeasure = 'r2'"
    results = made_up(source, lambda p, m, r: {"test_r2": 0.9 if int(p[-1]) <= wins else 0.7})
    assert expected in as_text(compose(ShownStudy(results)), "markdown")


def test_runs_from_before_the_judge_are_no_misses_and_are_named():
    source = "[methods.Old]\n[methods.Resumed]\n[problems.nguyen1]"
    results = made_up(source, lambda p, m, r: {"model": "x"} | (judged(True) if m == "Resumed" and r else {}), 3)
    assert table(results, "verdicts")[0].loc["nguyen1"].tolist() == ["–", "2 (2) of 2"]
    assert "leave out 4 runs without a verdict; gpbench judge" in as_text(compose(ShownStudy(results)), "markdown")


def test_the_set_up_says_that_an_algorithms_code_can_change_its_settings():
    Path("a.py").write_text("from gpbench import search\n@search.algorithm(version=1)\ndef mine(run): ...")
    results = made_up("[methods.GP]\n[methods.Mine]\nalgorithm = 'a.py:mine'\n[problems.nguyen1]", lambda *_: {})
    assert table(results, "methods")[1].notes[0].startswith("For Mine, the settings")


def test_the_set_up_names_the_algorithm_and_no_gain_is_measured_from_failures():
    source = "[methods.GP]\n[methods.D]\nalgorithm = 'default'\n[problems.nguyen1]"
    results = made_up(source, lambda p, m, r: {} if m == "D" else None)
    assert table(results, "methods")[0].loc["D", "Settings"].startswith("algorithm = laws; ")
    text = as_text(compose(ShownStudy(results)), "markdown")
    assert "D ranks first" in text
    assert "lower than GP's" not in text
