from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from studies import study

from gpbench import load_suite
from gpbench.analysis import claims
from gpbench.analysis.run_data import RunData
from gpbench.report import wording
from gpbench.report.compose import compose
from gpbench.report.document import Table
from gpbench.report.sections import error_tables
from gpbench.report.sections.replication import headline
from gpbench.report.sections.summary import summarise
from gpbench.report.shown_study import ShownStudy

BASE = np.linspace(1, 2, 12)


def table(results, name, **options):
    [found] = [b for b in compose(ShownStudy(results, **options)).blocks if isinstance(b, Table) and b.name == name]
    return [["*" * cell.bold + cell.text for cell in row] for row in found.rows + found.footer], found.caption


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (0.5, "0.500"),
        (9.996, "10.0"),
        (-123.4, "−123"),
        (9999.6, "1.00e4"),
        (1.5e-7, "1.50e-7"),
        (np.inf, "∞"),
        (np.nan, "–"),
    ],
)
def test_numbers(value, text):
    assert wording.number(value) == text


@pytest.mark.parametrize("metric", ["rmse", "r2"])
def test_marks_bold_and_tallies(metric):
    results = study({"p": {"A": BASE, "B": BASE / 2, "C": BASE * 2}, "q": {"A": BASE, "B": BASE, "C": BASE / 4}})
    rows, caption = table(results, f"median-test-{metric}", metric=metric)
    assert [[(cell[0] == "*", cell[-1]) for cell in row[2:]] for row in rows[:2]] == [
        [(True, "✓"), (False, "✗")],
        [(False, "="), (True, "✓")],
    ]
    assert rows[2:] == [["Win/tie/loss", "–", "1/1/0", "1/0/1"], ["Mean rank", "2.25", "*1.75", "2.00"]]
    assert "Wilcoxon signed-rank test on 12 pairs of runs, level 0.05, Holm's correction" in caption
    assert table(results, f"median-test-{metric}", metric=metric, baseline="c")[0][2][1:] == ["1/0/1", "1/0/1", "–"]
    assert "B's median is 25.0% lower than A's" in summarise(ShownStudy(results))[2]


def test_holms_correction_can_change_a_mark():
    errors = {"p": {"A": BASE[:6], "B": BASE[:6] / 2, "C": BASE[:6] / 3}}
    assert table(study(errors), "evidence-test-rmse")[0][1][3:] == ["0.062", "−1.00"]
    assert table(study(errors, '[report]\ncorrection = "none"'), "test-rmse")[0][1][-1] == "✓"


def test_runs_too_few_for_the_corrected_level_are_no_tie():
    def marks(runs):
        rows, _ = table(study({"p": {"A": BASE[:runs], "B": BASE[:runs] / 2, "C": BASE[:runs] / 3}}), "test-rmse")
        return [row[-1] for row in rows[1:]]

    assert (marks(6), marks(7)) == (["?", "?"], ["✓", "✓"])
    # Once B is significant, Holm's level for C is the plain one, which six pairs can reach.
    rows, _ = table(study({"p": {"A": BASE, "B": BASE / 2, "C": BASE[:6]}}), "test-rmse")
    assert [row[-1] for row in rows[1:]] == ["✓", "="]


def test_size_is_tested_too():
    results = study({"p": {"A": BASE, "B": BASE, "C": BASE}})
    results.runs.loc[results.runs["method"] == "B", "size"] = 3
    rows, caption = table(results, "size")
    assert rows == [["p", "5.00 ± 0", "*3.00 ± 0 ✓", "5.00 ± 0 ="]]
    assert "a significantly smaller size" in caption


def test_a_p_value_near_the_level_shows_its_side():
    assert [wording.p_value(p) for p in (0.0497, 0.0503, 0.2, 0.0002)] == ["0.0497", "0.0503", "0.200", "<0.001"]


def test_failed_infinite_and_missing_runs_are_counted():
    results = study({"p": {"A": BASE, "B": [0.1, 0.2, np.inf, *[None] * 9], "C": BASE[:3]}, "q": {"A": BASE}})
    rows, caption = table(results, "test-rmse")
    assert rows[0][2:] == ["12", "1.50 ± 0.328", "1.50", ""]
    assert rows[1][2:] == ["12 (9 failed, 1 ∞)", "0.150 ± 0.0707", "∞", "✗"]
    assert (rows[2][-1], rows[4][2:]) == ("?", ["0", "–", "–", ""])
    assert "too few runs" in caption
    assert summarise(ShownStudy(results))[0].endswith("9 failed; the study is unfinished, with 33 to go.")


def test_r2_of_a_constant_target_is_shown_as_undefined():
    results = study({"p": {"A": BASE, "B": BASE}})
    results = replace(results, runs=results.runs.assign(test_r2=np.nan))
    assert table(results, "median-test-r2", metric="r2")[0][0] == ["p", "undefined", "undefined"]


def test_recovery():
    results = study({"p": {"A": [0, 1e-6, 1e-3, None], "B": [1.0] * 4}}, '[report]\nrecovery.split = "test"')
    assert table(results, "recovery")[0] == [["p", "*2/4", "0/4"], ["All", "50%", "0%"]]


ERRORS = {name: {"A": BASE, "B": BASE * b, "C": BASE * 3} for name, b in (("p1", 0.5), ("p2", 0.5), ("q", 2))}


@pytest.mark.parametrize(
    ("check", "count", "verdict"),
    [
        ('kind = "better", methods = ["B"], against = ["A"]', 2, "partly reproduced"),
        ('kind = "better", methods = ["B"], against = ["A"], at_least = 2', 2, "reproduced"),
        ('kind = "better", methods = ["A", "B"], against = ["C"], test = "nemenyi"', 3, "reproduced"),
        ('kind = "not_better", methods = ["B"], against = ["A"]', 1, "not reproduced"),
        ('kind = "alike", methods = ["A", "B"]', 0, "not reproduced"),
        ('kind = "best", methods = ["B"], problems = ["P*"]', 2, "reproduced"),
        ('kind = "not_best", methods = ["B"]', 1, "not reproduced"),
        ('kind = "worst", methods = ["C"], statistic = "median"', 3, "reproduced"),
        ('kind = "order", methods = ["B", "A", "C"], above = 0.9', 2, "partly reproduced"),
        ('kind = "ratio", methods = ["C"], against = ["B"], above = 5, below = 7', 2, "partly reproduced"),
        ('kind = "ratio", methods = ["A"], against_measure = "train_mse", below = 1', 3, "reproduced"),
    ],
)
def test_each_kind_of_claim(check, count, verdict):
    claim = f'[[claims]]\ntext = "So."\nchecks = [{{ measure = "test_rmse", {check} }}]'
    data = RunData(study(ERRORS, claim))
    findings = claims.judge(data.suite.claims[0], data)
    assert (findings[0].count, claims.verdict(findings)) == (count, verdict)
    few = RunData(study({p: {m: v[:9] for m, v in cells.items()} for p, cells in ERRORS.items()}, claim))
    assert claims.verdict(claims.judge(few.suite.claims[0], few)) == "too few runs"


def test_a_users_paper_stands_beside_ours():
    Path("numbers.csv").write_text(
        "Table 2\nProblem;Method;Measure;Mean;Std\nq;a;test_rmse;2,5;0,1\nq;B;test_rmse;1,5;\n"
    )
    extra = '[paper]\ntitle = "T"\nnumbers = "numbers.csv"\n[[claims]]\ntext = "B wins."\n'
    results = study(
        ERRORS, extra + 'checks = [{ kind = "best", measure = "test_rmse", methods = ["B"], problems = ["q"] }]'
    )
    assert table(results, "claims")[0] == [["1", "B wins.", "*not reproduced", "holds"]]
    assert table(results, "paper-test-rmse")[0] == [["q", "2.5 / 1.50", "1.5 / 3.00"]]


def test_the_rules_on_the_papers_own_numbers():
    suite = load_suite("cec2015")
    shifted, time = (claims.judge_paper(claim, suite.paper) for claim in suite.claims[6:])
    assert not shifted[0].holds["f3-20"]
    assert [problem for problem, holds in time[1].holds.items() if holds] == [
        "f1-20",
        "f2-20",
        "f3-20",
        "f4-20",
        "f5-20",
        "f2-100",
    ]
    assert claims.judge_paper(suite.claims[0], suite.paper) is None


def test_changed_settings_are_no_replication():
    import gpbench
    from gpbench.results import store

    path = gpbench.run(load_suite("cec2015", runs=1, settings={"generations": 1}), problems=["f1-20"], jobs=1)
    assert headline(ShownStudy(store.read(path))) == (
        "This is no longer a replication of the paper: generations is 1, not 50. Of 8 claims: 8 with too few runs."
    )


def test_the_mean_rank_says_when_it_leaves_problems_out():
    whole = {"A": [1.0, 2.0], "B": [2.0, 3.0]}
    for last, label in ((whole, "Mean rank"), ({"A": [1.0]}, "Mean rank (1 of 2 problems)")):
        assert (
            error_tables.medians(ShownStudy(study({"p": whole, "q": last})), "test", "rmse").footer[1][0].text == label
        )
