"""The comparisons across problems that a study allows: among its own methods, and among published ones."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from gpbench.analysis import published
from gpbench.analysis.standings import CLIPPED_R2, Estimates, ScoreTables, complete
from gpbench.analysis.traits import Traits
from gpbench.datasets.catalog import srbench
from gpbench.errors import GpbenchError
from gpbench.report.sections import protocol
from gpbench.report.shown_study import ShownStudy
from gpbench.suites.published import RATES
from gpbench.wording import count

log = logging.getLogger(__name__)

_ACCURACIES = ("test_r2", "test_rmse", "test_mse", "test_pearson_r2", CLIPPED_R2)
_FILE_NAMES = {"recovered": "recovery", "recovered_srbench": "solutions", "matched": "matches"}


@dataclass(frozen=True)
class Leaderboard:
    """One measure, on the problems that all of the study's methods have and the paper has too."""

    name: str  # for files
    board: ScoreTables
    measure: str
    problems: list[str]
    traits: dict[str, Traits]
    paper: str = ""  # none if the study's methods are alone
    notes: list[str] = field(default_factory=list)

    @cached_property
    def scores(self) -> Estimates:
        return self.board.column(self.measure, self.problems)

    @cached_property
    def sizes(self) -> Estimates:
        return self.board.column("size", self.problems)

    @cached_property
    def ranks(self) -> Estimates:
        return self.board.mean_ranks(self.measure, self.problems)


@dataclass
class Leaderboards:
    recovery: list[Leaderboard] = field(default_factory=list)
    accuracy: list[Leaderboard] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)  # what could not be compared, and the remedy


def own_recovery(view: ShownStudy) -> Leaderboard | None:
    problems = view.data.distinct(complete(view.scores("recovered")))
    return Leaderboard("recovery-rates", _board(view, {}), "recovered", problems, view.traits) if problems else None


def own_accuracy(view: ShownStudy, problems: Collection[str]) -> Leaderboard:
    scored = view.data.distinct(name for name in complete(view.scores("test_r2")) if name in problems)
    return Leaderboard("accuracy", _board(view, {}), "test_r2", scored, view.traits)


def find(view: ShownStudy) -> Leaderboards:
    contests = Leaderboards()
    try:
        _enter(contests, view, "srbench", "SRBench 2021", published.srbench_lined_up(view.traits), None)
    except GpbenchError as error:
        remedy = f"Run `gpbench datasets fetch {srbench.NAME}` with a network or a mirror, and report again."
        log.warning("SRBench's published results are left out: %s.", error)
        contests.left_out.append(f"SRBench's published results are left out, as they could not be fetched. {remedy}")
    _enter(contests, view, "srbench2025", "SRBench 2025", published.srbench_2025_lined_up(view.traits), None)
    for number, (paper, table) in enumerate(view.suite.published.items(), 1):
        scores = published.lined_up(table.scores, view.traits)
        _enter(contests, view, f"published-{number}", paper, scores, [*table.protocol])
        if not scores.keys() - {"size"}:
            contests.left_out.append(
                f"The results of {paper} are left out: none is an error or a rate on one of this study's problems, at "
                f"its level of noise. The first is for {table.scores[0].problem}; use the suite's names."
            )
    if view.is_long:
        placed = {name for contest in contests.accuracy for name in contest.problems}
        unjudged = own_accuracy(view, {*view.data.problems} - {*complete(view.scores("recovered"))})
        if not placed.issuperset(unjudged.problems):
            contests.accuracy.append(unjudged)
    return contests


def _board(view: ShownStudy, scores: dict[str, pd.DataFrame]) -> ScoreTables:
    own = {measure: view.scores(measure) for measure in (*RATES, "imitation", *_ACCURACIES, "size", "seconds")}
    return ScoreTables(own, scores, view.alpha)


def _enter(
    contests: Leaderboards,
    view: ShownStudy,
    name: str,
    paper: str,
    scores: dict[str, pd.DataFrame],
    stated: list[str] | None,
) -> None:
    """`stated` is what the user says of the paper's protocol. SRBench's is known."""
    accuracy = [measure for measure in _ACCURACIES if measure in scores][:1]
    for measure in (*(rate for rate in RATES if rate in scores), *accuracy):
        problems = view.data.distinct(name for name in complete(view.scores(measure)) if name in scores[measure].index)
        if not problems:
            remedy = " No run on them was judged; `gpbench judge FILE` does that." if measure in RATES else ""
            shared = count(len(scores[measure]), "problem")
            contests.left_out.append(f"{paper} is left out on {shared}, where not all methods have a result.{remedy}")
            continue
        notes = protocol.differences(view, problems, measure, stated)
        label = f"{name}-{_FILE_NAMES.get(measure, 'accuracy')}"
        contest = Leaderboard(label, _board(view, scores), measure, problems, view.traits, paper, notes)
        (contests.recovery if measure in RATES else contests.accuracy).append(contest)
