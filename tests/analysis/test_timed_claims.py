"""A verdict on times stands only if load and chance cannot turn it."""

from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest
from conftest import ROOT
from studies import study

from gpbench.analysis import claims, timing
from gpbench.analysis.run_data import RunData
from gpbench.report.document import Table
from gpbench.report.sections import replication
from gpbench.report.shown_study import ShownStudy
from gpbench.results import store

STEADY = np.linspace(0.99, 1.01, 12)
FASTER = 'kind = "ratio", methods = ["A"], against = ["B"], below = 1'


def timed(times, *checks, measure="seconds"):
    """`times` has, for each problem, the times of A, B and C: a typical one, or each run's. The errors are the same."""
    cells = {f"p{i}": dict(zip("ABC", (STEADY * time for time in row), strict=False)) for i, row in enumerate(times)}
    rules = ", ".join(f'{{ measure = "{measure}", {check} }}' for check in checks)
    results = study(cells, f'[[claims]]\ntext = "So."\nchecks = [{rules}]')
    return replace(results, runs=results.runs.assign(seconds=results.runs["test_rmse"]))


def verdict(results):
    return claims.verdict(claims.judge(results.study.suite.claims[0], RunData(results)))


@pytest.mark.parametrize(
    ("check", "holds", "fails", "close"),
    [
        (FASTER, (1, 1.5), (1.5, 1), (1, 1.4)),
        (FASTER + ', statistic = "median"', (1, 1.5), (1.5, 1), (1.4, 1)),
        ('kind = "ratio", methods = ["A"], against = ["B"], above = 2, below = 8', (4, 1), (12, 1), (9, 1)),
        ('kind = "better", methods = ["A"], against = ["B", "C"]', (1, 2, 2), (1, 1.1, 0.5), (1, 1.1, 2)),
        ('kind = "not_better", methods = ["A"], against = ["B", "C"]', (2, 1, 1), (1, 1.1, 2), (1, 1.1, 0.5)),
        ('kind = "alike", methods = ["A", "B"]', None, (1, 2), (1, 1.1)),
        ('kind = "best", methods = ["A", "B"]', (1, 1.1, 2), (2, 2, 1), (1, 3, 1.1)),
        ('kind = "not_best", methods = ["A"]', (2, 1, 2), (1, 2, 2), (1.1, 1, 2)),
        ('kind = "worst", methods = ["A"]', (2, 1, 1), (1, 1, 2), (2, 1, 1.9)),
        ('kind = "order", methods = ["A", "B", "C"], above = 0.4', (1, 1.1, 2), (2, 1, 1.1), (1, 1.1, 1.2)),
    ],
)
def test_each_kind_of_check(check, holds, fails, close):
    assert holds is None or verdict(timed([holds], check)) == "reproduced"
    assert verdict(timed([fails], check)) == "not reproduced"
    assert verdict(timed([close], check)) == "cannot be decided"
    assert verdict(timed([close], check, measure="test_rmse")) in ("reproduced", "not reproduced")


def test_a_time_as_the_divisor():
    check = 'kind = "ratio", methods = ["A"], against_measure = "seconds", above = '
    verdicts = [verdict(timed([(1,)], check + bound, measure="size")) for bound in ("4", "4.5", "6.5")]
    assert verdicts == ["reproduced", "cannot be decided", "not reproduced"]


@pytest.mark.parametrize("statistic", ["mean", "median"])
def test_a_large_difference_may_be_chance(statistic):
    scattered = np.repeat([0.1, 3.9], 6)
    assert verdict(timed([(1, scattered)], f'{FASTER}, statistic = "{statistic}"')) == "cannot be decided"


def test_close_times_that_cannot_change_the_verdict_leave_it_standing():
    wins, close, loses = (1, 2), (1, 1.1), (2, 1)
    assert verdict(timed([wins, wins, close], FASTER + ", at_least = 2")) == "reproduced"
    assert verdict(timed([wins, wins, close, loses], FASTER)) == "partly reproduced"
    assert verdict(timed([close, loses, loses], FASTER)) == "not reproduced"
    assert verdict(timed([wins, wins, close], FASTER)) == "cannot be decided"
    times, rule = [(1, 1.1, 2)], 'kind = "worst", methods = ["C"]'
    assert verdict(timed(times, FASTER, rule)) == "cannot be decided"
    assert verdict(timed(times, FASTER, rule, rule.replace("worst", "best"))) == "partly reproduced"


def test_the_bounds_on_a_correlation_hold_every_possible_order():
    rng = np.random.default_rng(0)
    for _ in range(30):
        spans = [timing.Span(time / 1.2, time * 1.2) for time in np.exp(rng.uniform(0, 1.5, 5))]
        possible = [
            np.corrcoef(order, range(5))[0, 1]
            for order in permutations(range(5))
            if all(spans[a].low <= spans[b].high for i, a in enumerate(order) for b in order[i:])
        ]
        low, high = timing._correlation(spans)
        assert -1e-12 < min(possible) - low < 0.31  # the bounds are safe, and not always tight
        assert -1e-12 < high - max(possible) < 0.31


def test_the_report_counts_and_explains_it():
    view = ShownStudy(timed([(1, 2), (1, 1.1), (1.1, 1)], FASTER))
    verdicts, evidence = (block for block in replication.blocks(view) if isinstance(block, Table))
    assert replication.headline(view) == "Of 1 claim: 1 that cannot be decided."
    assert verdicts.rows[0][2].text == "cannot be decided"
    assert "a factor of 1.2 either way) or by chance (within its 95% confidence interval)" in verdicts.caption
    assert evidence.rows[0][2].text == (
        "on 2 of 3 problems (not on p2), but load or chance could make that 1 to 3; the claim needs 3"
    )


def test_load_does_not_turn_the_verdict_on_stored_runs():
    results = store.read(ROOT / "reports/gecco2023/results.h5", ["seconds"])
    runs, claim = results.runs, results.study.suite.claims[7]
    for load in (0.85, 1, 1.15):
        loaded = replace(
            results, runs=runs.assign(seconds=runs["seconds"] * np.where(runs["method"] == "GPLS", load, 1))
        )
        assert claims.verdict(claims.judge(claim, RunData(loaded))) == "cannot be decided"
