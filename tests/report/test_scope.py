"""Choosing at report time: methods, problems, labels, marks, an edited suite, and one screen."""

from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from conftest import ROOT
from studies import study
from typesetting import NAMES, compile_cleanly

import gpbench
from gpbench.cli.commands.report import command
from gpbench.errors import GpbenchError
from gpbench.report.compose import compose
from gpbench.report.document import Cell, Document, Section, Table
from gpbench.report.publish import as_text
from gpbench.report.scope import Scope
from gpbench.report.screen import screen
from gpbench.report.sections.budgets import runs_of_each, unequal_budgets
from gpbench.report.sections.summary import summarise
from gpbench.report.shown_study import ShownStudy
from gpbench.report.writers import latex
from gpbench.results import store
from gpbench.results.store import Results

BASE = np.linspace(1, 2, 12)
CELLS = {"A": BASE, "B": BASE / 2, "C": BASE / 3}


def claim(check):
    return f'[[claims]]\ntext = "So."\nchecks = [{{ measure = "test_rmse", {check} }}]\n'


def view_of(results, *names, baseline=None, **more):
    return ShownStudy(results, baseline=baseline, scope=Scope.read([results], *names, **more))


def tables(view):
    return {block.name: block for block in compose(view).blocks if isinstance(block, Table)}


def report(*arguments):
    return CliRunner().invoke(command, [*map(str, arguments)], catch_exceptions=False).stdout


def test_a_choice_gives_the_tables_of_a_study_written_that_way():
    cells = {name: values[:6] for name, values in CELLS.items()}
    whole = study({"p": cells, "q": cells, "r": cells})
    view = view_of(whole, ["c", "Ours"], ["r", "p"], labels={"a": "Ours", "r": "Last"})
    written = {"C": cells["C"], "Ours": cells["A"]}
    assert tables(view) == tables(ShownStudy(study({"Last": written, "p": written})))
    # Six pairs can settle one comparison, but not Holm's first of two.
    assert [tables(v)["test-rmse"].rows[1][-1].text for v in (ShownStudy(whole), view)] == ["?", "✗"]
    assert summarise(view)[:2] == [
        "24 runs of 2 methods on 2 problems.",
        "This report leaves out B, and 1 problem; its tests and ranks cover the rest.",
    ]
    assert view_of(whole, ["C", "*"]).methods == ["C", "A", "B"]


def test_a_baseline_that_is_left_out_is_told_of():
    results = study({"p": CELLS}, "[report]\nbaselines = ['B']\nlabels = { C = 'B2' }")
    assert summarise(view_of(results, ["C", "A"]))[1].endswith("The baseline B is not shown, so tests are against B2.")
    assert [ShownStudy(results, baseline=name).baselines for name in ("c", "b2")] == [["B2"]] * 2
    with pytest.raises(GpbenchError, match="the baseline b is not among the methods shown"):
        view_of(results, ["A", "C"], baseline="b")


def test_a_claim_is_not_judged_on_what_is_left_out():
    claims = claim('kind = "better", methods = ["B"], against = ["A"]')
    claims += claim('kind = "best", methods = ["B"], problems = ["p"]')
    results = study({"p": CELLS, "q": CELLS}, claims)

    def verdicts(*names, **more):
        return [row[2].text for row in tables(view_of(results, *names, **more))["claims"].rows]

    assert verdicts(labels={"A": "B", "B": "A", "p": "P & Q"}) == ["reproduced", "not reproduced"]
    assert verdicts(["A", "B"]) == ["reproduced", "reproduced"]
    assert verdicts(None, ["p"]) == ["not judged", "not reproduced"]
    assert verdicts(["A", "C"], labels={"C": "B"}) == ["not judged", "not judged"]
    view = view_of(results, ["B", "C"])
    assert tables(view)["claims-evidence"].rows[0][2].text == "needs A, which this report leaves out"
    assert summarise(view)[-1] == "Of 2 claims: 1 not reproduced and 1 not judged."


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ("labels = { A = 'b' }", "the methods A and B would both be shown as 'B'"),
        ("labels = { Z = 'b' }", "report.labels: unknown method or problem 'Z'"),
        ('labels = { A = "a\\nb" }', "no usable label for A"),
        ("marks = { better = '=' }", "report.marks: give three different marks"),
    ],
)
def test_bad_labels_and_marks_are_refused(extra, message):
    with pytest.raises(GpbenchError, match=message):
        study({"p": CELLS}, f"[report]\n{extra}")


def test_labels_keep_a_replication_whole_and_old_files_keep_their_marks():
    results = store.read(ROOT / "reports/gecco2023/results.h5")
    results = Results(results.study, results.runs[results.runs["problem"] == "yacht"].reset_index(drop=True))
    suite = results.study.suite
    suite = suite.model_copy(update={"report": suite.report.model_copy(update={"marks": None})})
    results = Results(results.study.model_copy(update={"suite": suite}), results.runs)
    plain, view = ShownStudy(results), view_of(results, labels={"GP": "Plain", "yacht": "Boats"})
    assert (view.marks, view.marks.better) == (gpbench.load_suite("gecco2023").report.marks, "−")
    text = as_text(compose(view), "markdown")
    assert "no longer a replication" not in text
    assert view.traits["Boats"] == plain.traits["yacht"]
    assert tables(view)["paper-size"].rows[0][1:] == tables(plain)["paper-size"].rows[0][1:]


def test_a_child_suite_has_plain_marks_and_the_labels_that_still_apply():
    Path("a.toml").write_text("extends = 'cec2015'\n[report.labels]\nGP = 'Plain'\nGP-L = 'Late'")
    Path("b.toml").write_text("extends = 'a.toml'\ninherit_methods = ['GP']")
    settings = gpbench.load_suite("b.toml").report
    assert (settings.marks, settings.labels) == (None, {"GP": "Plain"})


def test_marks_and_labels_are_text_in_latex():
    results = study({"p": CELLS | {"D": BASE * 2}}, "[report]\nmarks = { better = '▲', same = '%' }")
    view = ShownStudy(results, "r2", scope=Scope(labels={"A": NAMES[4], "p": NAMES[0]}))
    table = tables(view)["median-test-r2"]
    assert [cell.text[-1] for cell in table.rows[0][2:]] == ["▲", "▲", "✗"]
    assert "▲ is a significantly higher R², ✗ a significantly lower one, and % neither" in table.caption
    text = as_text(compose(view), "latex")
    assert text.isascii()
    assert "U+2" not in text
    Path("main.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs}}\begin{{document}}{text}\end{{document}}"
    )
    compile_cleanly(".")


@pytest.mark.parametrize(("columns", "tabulars"), [("onecolumn", 2), ("twocolumn", 1)])
def test_a_table_across_two_columns_is_not_folded(columns, tabulars):
    table = Table("t", "Wide.", ["Problem", *"ABCDEFG"], [[Cell("p"), *[Cell("0.123 ± 0.456")] * 7]])
    text = latex.tables(Document("s", [Section("s", "S", [table])]))
    counting = r"\usepackage{booktabs}\let\rule@\toprule\def\toprule{\rule@\noalign{\typeout{A TABULAR}}}"
    body = rf"\makeatletter{counting}\makeatother\begin{{document}}{text}\end{{document}}"
    Path("main.tex").write_text(rf"\documentclass[{columns}]{{article}}{body}")
    compile_cleanly(".")
    assert Path("main.log").read_text().count("A TABULAR") == tabulars


@pytest.mark.parametrize(
    ("limits", "spent", "seconds", "note"),
    [
        ({}, [1000, 1000, 1100, 1100], 1.5, None),
        ({}, [1000, 1000, 1100, 1100], 9, "but not in time: a typical run took from 1.00 CPU seconds (A) to 9.00 (B)."),
        ({}, [1000, 1000, 2000, 4000], 1, "unequal: on average, a run spent from 1,000 evaluations (A) to 3,000 (B)"),
        ({}, [50, 50, 10, 10], 9, "from 10 evaluations (B) to 50 (A), but a typical run took from 1.00 CPU seconds"),
        ({}, [1000, 1000, -1, -1], 9, "unequal: a typical run took from 1.00 CPU seconds (A) to 9.00 (B)"),
        ({"max_evaluations": (5000, 5000)}, [10, 5000, 5000, 5000], 1, None),
        ({"max_evaluations": (5000, 5000)}, [5000] * 4, 9, "alike in evaluations, but not in time"),
        ({"max_evaluations": (5000, 5000)}, [10, 20, 5000, 5000], 1, "the longest run spent from 20 evaluations (A)"),
        ({"max_evaluations": (5000, 9000)}, [10] * 4, 1, "a run was allowed from 5,000 evaluations (A) to 9,000 (B)"),
        ({"time_limit": (1, 1)}, [10, 10, 5000, 5000], 1, None),
        ({"time_limit": (2, 1)}, [10] * 4, 1, "a run was allowed from 1.00 CPU seconds (B) to 2.00 (A)"),
    ],
)
def test_unequal_budgets_are_flagged_where_methods_are_ranked(limits, spent, seconds, note):
    results = study({"p": {"A": [1.0, 2.0], "B": [2.0, 3.0]}})
    results.runs["evaluations"], results.runs["seconds"] = spent, [1.0, 1.0, seconds, seconds]
    for key, values in limits.items():
        for record, value in zip(results.study.suite.methods.values(), values, strict=True):
            record.settings[key] = value
    view = ShownStudy(results)
    notes = unequal_budgets(view)
    assert [note in text for text in notes] == [True] * bool(note)
    assert tables(view)["ranks"].notes == tables(view)["median-test-rmse"].notes == notes
    assert {*notes} <= {*summarise(view)}


def test_unequal_numbers_of_runs_are_spelled_out():
    one, three = [1.0], [1.0, 2.0, 3.0]
    view = ShownStudy(study({f"p{i}": {"A": one, "B": three, "C": one} for i in range(31)}))
    assert runs_of_each(view, view.data.problems) == "3 runs of B and 1 of each other method"
    found = tables(view)
    assert not found.keys() & {"test-rmse", "evidence-test-rmse", "friedman-test"}
    assert "?" not in "".join(cell.text for name in ("median-test-rmse", "size") for cell in found[name].rows[0])
    view = ShownStudy(study({f"p{i}": dict.fromkeys("AB", one if i else three) for i in range(4)}))
    assert (
        runs_of_each(view, view.data.problems) == "3 runs of each method on p0, and 1 run of each method on the other 3"
    )


def test_methods_without_runs_on_some_problems_are_not_said_to_have_none():
    view = ShownStudy(study({"p": {"A": [1.0], "B": [1.0]}, "q": {"A": [1.0]}}))
    assert runs_of_each(view, ["p", "q"]) == "1 run of each method on p, and 1 run of A alone on q"


def test_one_screen_holds_any_study():
    cells = {f"{'long name ' * 9}{i}": BASE * (20 - i) for i in range(16)}
    claims = claim(f'kind = "best", methods = ["{[*cells][-1]}"]').replace("So.", "So it is. " * 30) * 30
    lines = screen(ShownStudy(study({"p": cells}, claims)), "made-up").splitlines()[:-2]
    assert (len(lines), max(map(len, lines))) == (28, 100)
    assert lines[-2].split()[1] == "reproduced"
    assert lines[-1].endswith("more claims")


RUN = """name = "s"
runs = 2
[gp]
population = 10
generations = 1
[problems]
nguyen1 = {}
nguyen2 = {}
"""
CODE = "open('imported', 'w').close()\ndef pick(population, count, rng):\n    return [0] * count\n"


@pytest.fixture
def stored():
    Path("ops.py").write_text(CODE + f"PLACE = {str(Path.cwd())!r}\n")
    Path("s.toml").write_text(
        RUN + "[methods]\nA.elitism = 1\nB.elitism = 2\nC = { elitism = 1, selection = 'ops.py:pick' }"
    )
    path = gpbench.run(gpbench.load_suite("s.toml", settings={"generations": 2}), jobs=1)
    Path("imported").unlink(missing_ok=True)
    return path


def test_an_edited_suite_renames_orders_and_drops_without_importing(stored, caplog):
    before = stored.read_bytes()
    methods = "[methods]\nMine = { elitism = 1, selection = 'ops.py:pick' }\nA.elitism = 2\n"
    extra = "[report]\nmetrics = ['mae']\nlabels = { nguyen1 = 'N=1' }\n" + claim('kind = "best", methods = ["Mine"]')
    Path("s.toml").write_text(RUN + methods + extra)
    text = report(stored, "--suite", "s.toml")
    same = report(stored, "--methods=C,B", "--label=C=Mine", "--label=B=A", "--label=nguyen1=N=1", "--metric=mae")
    assert text[text.index("## Errors") :] == same[same.index("## Errors") :]
    assert "Of 1 claim: 1 with too few runs" in text
    assert [message for message in caplog.messages if message.startswith("Note")] == [
        "Note: the report shows C as Mine and B as A.",
        "Note: the suite lacks A, whose runs are left out.",
    ]
    assert stored.read_bytes() == before

    Path("ops.py").write_text(CODE.replace("[0]", "[1]"))
    Path("s.toml").write_text(RUN.replace("nguyen2", "nguyen3") + methods + "B2.elitism = 3")
    assert "2 runs of 1 method on 1 problem" in report(stored, "--suite", "s.toml", "--summary")
    assert "Mine has no stored runs and is left out; it is not C renamed, as its selection code was edit" in caplog.text
    assert "no runs are stored on nguyen3; a problem's name seeds its runs" in caplog.text
    Path("s.toml").write_text(RUN + "[methods]\nA.elitism = 3")
    report(stored, "--suite", "s.toml", "--summary")
    assert "the suite's A is not the one that ran (elitism is 3, not 1)" in caplog.text
    assert not Path("imported").exists()


def test_the_summary_says_where_the_report_is(stored, monkeypatch):
    monkeypatch.setattr("gpbench.report.figures.drawing.draw", lambda *_: {})
    lines = report(stored, "--summary", "--out", "paper").splitlines()
    assert (lines[0], lines[-1]) == ("s: 12 runs of 3 methods on 2 problems.", "The full report is paper/README.md")
    assert Path("paper/README.md").is_file()
    with pytest.raises(GpbenchError, match="--label takes NAME=TEXT"):
        report(stored, "--label", "A")
