"""Verdicts on a paper's claims, from our runs and from the paper's own numbers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import combinations, product

import numpy as np
from scipy.stats import rankdata

from gpbench.analysis.run_data import RunData, direction
from gpbench.analysis.significance import against, critical_difference, friedman
from gpbench.analysis.timing import is_open
from gpbench.suites.paper import Check, Claim, Paper

FEWEST_RUNS = 10

REPRODUCED, PARTLY, NOT_REPRODUCED, TOO_FEW = "reproduced", "partly reproduced", "not reproduced", "too few runs"
UNDECIDED, NOT_JUDGED = "cannot be decided", "not judged"

_TESTED = ("better", "not_better", "alike")
_AMONG_ALL = ("best", "not_best", "worst")

Statistic = Callable[[str, str, str], float]  # of a problem, a method and a measure; NaN if unknown


@dataclass(frozen=True)
class Finding:
    check: Check
    holds: dict[str, bool]  # on each problem that could be judged
    open: frozenset[str] = frozenset()  # those of them on which load or chance could turn a comparison of times
    hidden: tuple[str, ...] = ()  # the methods and problems that it needs, but that the report leaves out

    @property
    def count(self) -> int:
        return sum(self.holds.values())

    @property
    def claimed(self) -> int:
        return self.check.at_least or len(self.check.problems)

    @property
    def counts(self) -> tuple[int, int]:
        """On how many problems it holds if all the open ones fail, and if all of them hold."""
        sure = sum(holds for problem, holds in self.holds.items() if problem not in self.open)
        return sure, sure + len(self.open)

    @property
    def verdict(self) -> str:
        return verdict([self])


def verdict(findings: list[Finding]) -> str:
    """A verdict stands only if it is the same however the open problems fall."""
    if any(finding.hidden for finding in findings):
        return NOT_JUDGED
    if any(len(finding.holds) < len(finding.check.problems) for finding in findings):
        return TOO_FEW
    worst, best = ({_grade(f.counts[end], f.claimed) for f in findings} for end in (0, 1))
    verdicts = {grades.pop() if len(grades) == 1 else PARTLY for grades in (worst, best)}
    return verdicts.pop() if len(verdicts) == 1 else UNDECIDED


def _grade(count: int, claimed: int) -> str:
    """Reproduced on as many problems as claimed, partly on at least half as many."""
    return REPRODUCED if count >= claimed else PARTLY if 2 * count >= claimed else NOT_REPRODUCED


def judge(claim: Claim, data: RunData) -> list[Finding]:
    """Apply a claim's checks to our runs."""
    everyone = _paper_methods(data.suite.paper) or data.methods

    def involved(check: Check) -> list[str]:
        ranks_all = check.kind in _AMONG_ALL or (check.kind in _TESTED and check.test == "nemenyi")
        return [*check.methods, *check.against, *(everyone if ranks_all else ())]

    def enough(problem: str, check: Check) -> bool:
        return len(data.paired_losses(problem, involved(check), check.measure)) >= FEWEST_RUNS

    def holds(problem: str, check: Check) -> bool:
        if check.kind in _TESTED:
            return _test_holds(check, problem, data, everyone)
        return _holds(check, problem, everyone, partial(_statistic, data, check.statistic))

    def find(check: Check) -> Finding:
        hidden = [name for name in data.hidden_methods if name in involved(check)]
        if hidden := hidden + [name for name in data.hidden_problems if name in check.problems]:
            return Finding(check, {}, hidden=tuple(hidden))
        judged = {problem: holds(problem, check) for problem in check.problems if enough(problem, check)}
        return Finding(check, judged, frozenset(p for p in judged if is_open(check, p, data, everyone)))

    return [find(check) for check in claim.checks]


def _statistic(data: RunData, statistic: str, problem: str, method: str, measure: str) -> float:
    """A mean without the failed runs would let a method win a claim by failing wherever it does badly."""
    sample = data.sample(problem, method, measure)
    if statistic == "mean" and sample.failed:
        return direction(measure) * np.inf
    return float(getattr(sample, statistic))


def judge_paper(claim: Claim, paper: Paper) -> list[Finding] | None:
    """Apply the same checks to the paper's means. None if they need anything else."""
    means = {number[:3]: number[3] for number in paper.numbers}
    for check in claim.checks:
        methods = [*check.methods, *check.against, *(_paper_methods(paper) if check.kind in _AMONG_ALL else ())]
        needed = product(check.problems, methods, {check.measure, check.against_measure or check.measure})
        if check.kind in _TESTED or check.statistic != "mean" or not means.keys() >= {*needed}:
            return None
    return [
        Finding(c, {p: _holds(c, p, _paper_methods(paper), lambda *cell: means[cell]) for p in c.problems})
        for c in claim.checks
    ]


def _paper_methods(paper: Paper | None) -> list[str]:
    """A method that a user merges in later has no part in the paper's rankings."""
    return list(dict.fromkeys(number[1] for number in paper.numbers)) if paper else []


def _holds(check: Check, problem: str, everyone: list[str], statistic: Statistic) -> bool:
    def within(value: float) -> bool:
        return (check.above is None or value > check.above) and (check.below is None or value < check.below)

    if check.kind == "ratio":
        other = check.against_measure or check.measure
        pairs = product(check.methods, check.against) if check.against else [(name, name) for name in check.methods]
        with np.errstate(all="ignore"):
            ratios = [np.divide(statistic(problem, a, check.measure), statistic(problem, b, other)) for a, b in pairs]
        return all(map(within, ratios))
    methods = check.methods if check.kind == "order" else list(dict.fromkeys([*everyone, *check.methods]))
    losses = np.fmin([direction(check.measure) * statistic(problem, name, check.measure) for name in methods], np.inf)
    if check.kind == "order":
        ranks = rankdata(losses)
        return bool(np.ptp(ranks)) and within(float(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]))
    extreme = losses.max() if check.kind == "worst" else losses.min()
    found = any(loss == extreme and name in check.methods for name, loss in zip(methods, losses, strict=True))
    return not found if check.kind == "not_best" else found


def _test_holds(check: Check, problem: str, data: RunData, everyone: list[str]) -> bool:
    alpha = data.suite.report.alpha
    if check.test == "nemenyi":
        methods = list(dict.fromkeys([*everyone, *check.methods, *check.against]))
        ranking = friedman(data.paired_losses(problem, methods, check.measure))
        ranks = dict(zip(methods, ranking.ranks, strict=True))
        gap = np.inf if ranking.p >= alpha else critical_difference(len(methods), ranking.blocks, alpha)

        def beats(a: str, b: str) -> bool:
            return bool(ranks[b] - ranks[a] > gap)
    else:
        family = cache(lambda baseline: against(data, problem, baseline, check.measure))

        def beats(a: str, b: str) -> bool:
            return a != b and family(b)[a].outcome(alpha) == "win"

    if check.kind == "alike":
        return not any(beats(a, b) or beats(b, a) for a, b in combinations(check.methods, 2))
    wins = [beats(a, b) for a, b in product(check.methods, check.against)]
    return all(wins) if check.kind == "better" else not any(wins)
