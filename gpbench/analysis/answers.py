"""What each run would have answered within a budget of CPU seconds, from its checkpoints."""

import json
import math
from typing import Any, NamedTuple

import numpy as np

from gpbench.results.hdf5 import ARRAYS, COUNTS, KEY, TEXT, to_frame
from gpbench.results.store import Results
from gpbench.suites.published import RATES

Row = dict[str, Any]

# A search looks at its clock only between steps, so it ends a little late. Up to this factor it has kept its limit.
OVERRUN = 1.25
_NO_ANSWER = "it had no answer within the budget"

_OF_THE_WHOLE_RUN = (*KEY, "reproducible", "environment", "judge_version")
_BLANKS: Row = dict.fromkeys(TEXT, "") | dict.fromkeys(COUNTS, -1) | ARRAYS


class Answer(NamedTuple):
    seconds: float  # the least budget within which the run counts as having it
    row: Row  # the run's columns, had it ended with this answer


def answers_of(run: Row, time_limit: float | None) -> list[Answer]:
    """In the order of their limits, so that the run's own result comes last. A failed run has none."""
    if run["status"] != "ok":
        return []
    answers = []
    for checkpoint in json.loads(run["checkpoints"] or "[]"):
        seconds = _counted(checkpoint["seconds"], checkpoint.pop("limit"))
        answers.append(Answer(seconds, _blank(run) | {"status": "ok"} | checkpoint))
    return [*answers, Answer(_counted(run["seconds"], time_limit), run)]


def _counted(seconds: float, limit: float | None) -> float:
    """The time from which an answer counts."""
    if limit is not None and limit < seconds <= OVERRUN * limit:
        return limit
    return seconds


def _blank(run: Row) -> Row:
    """The run with nothing in the columns that tell of its result or of its way there."""
    return {name: run[name] if name in _OF_THE_WHOLE_RUN else _BLANKS.get(name, math.nan) for name in run}


def all_answers(results: Results) -> list[list[Answer]]:
    """By run."""
    limits = {name: method.settings.get("time_limit") for name, method in results.study.suite.methods.items()}
    return [answers_of(run, limits[run["method"]]) for run in results.runs.to_dict("records")]


def at_budget(results: Results, budget: float) -> Results:
    """The study as if every run had been stopped then. One that had no answer yet has failed.

    No run keeps its history or its evaluations, as only those that had ended would have them.
    """
    runs = zip(results.runs.to_dict("records"), all_answers(results), strict=True)
    rows = [_stopped(run, answers, budget) | ARRAYS | {"evaluations": -1, "log_names": ""} for run, answers in runs]
    return Results(results.study, to_frame(rows)) if rows else results


def _stopped(run: Row, answers: list[Answer], budget: float) -> Row:
    has_failed = not answers
    if has_failed or answers[-1].seconds <= budget:
        return run
    within = [number for number, answer in enumerate(answers, 1) if answer.seconds <= budget]
    if not within:
        return _unanswered(run)
    reached = max(within)  # the number of its checkpoints so far
    so_far = json.loads(run["checkpoints"])[:reached]
    return answers[reached - 1].row | {"seconds": budget, "checkpoints": json.dumps(so_far)}


def _unanswered(run: Row) -> Row:
    """It is a miss by each rule that judged the whole run, so that its method still has those rates."""
    misses = {rate: "no" for rate in RATES if run[rate]}
    return _blank(run) | {"status": "failed", "reason": _NO_ANSWER} | misses


def without_checkpoints(results: Results, budget: float) -> list[str]:
    """The methods with a run that went on beyond the budget, and cannot say what it had by then."""
    runs = results.runs
    is_late = np.array([bool(answers) and answers[-1].seconds > budget for answers in all_answers(results)], bool)
    return list(runs.loc[is_late & (runs["checkpoints"] == ""), "method"].unique())
