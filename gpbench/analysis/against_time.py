"""How the methods' answers improve with CPU time: as a share of laws found, or as a median error."""

from typing import Any, NamedTuple

import numpy as np

from gpbench.analysis.answers import Answer, all_answers
from gpbench.analysis.bootstrap import Band, band, median_band
from gpbench.analysis.run_data import RunData
from gpbench.analysis.standings import by_problem, by_run, complete
from gpbench.analysis.traits import Traits
from gpbench.engine.arrays import Floats

ERROR = "error"  # the test RMSE, in deviations of the target
EXACT = 1e-6  # of the target's deviation: smaller errors are rounding, and their ratios say nothing


class Curves(NamedTuple):
    by_method: dict[str, Band]
    problems: int  # a grid's count as one


class Timeline:
    """A study's answers, each from the time at which its run had it."""

    def __init__(self, data: RunData, traits: dict[str, Traits], alpha: float) -> None:
        self._data, self._traits, self._alpha = data, traits, alpha
        self._answers = all_answers(data.results)
        times = [answer.seconds for answers in self._answers for answer in answers if answer.seconds > 0] or [1.0]
        self.first, self.last = min(times), max(times)

    def curves(self, measure: str, budgets: Floats) -> Curves | None:
        """`measure` is a rate or ERROR. It is taken over each problem's runs, and then over problems."""
        data = self._data
        final = by_run(data, "test_r2" if measure == ERROR else measure)
        counts = by_problem(data, final, "count").replace(0, np.nan)
        problems = data.distinct(complete(counts))
        if not problems:
            return None
        by_method = {}
        for method in counts.dropna(axis="columns", how="all").columns:
            # One law at several levels of noise is one draw, not several.
            by_law: dict[str, list[Floats]] = {}
            for problem in problems:
                rows = [row for row in data.rows(problem, method) if not np.isnan(final[row])]
                steps = [_steps(self._answers[row], measure, budgets) for row in rows]
                by_law.setdefault(self._traits[problem].base, []).append(_average(steps, measure))
            laws = np.array([_average(curves, measure) for curves in by_law.values()])
            found = median_band(laws, self._alpha) if measure == ERROR else band(laws, self._alpha)
            # Before its first answer, nothing is known of a method: it may not have been asked that soon.
            by_method[method] = Band(*np.where(budgets >= self._first_of(method), found, np.nan))
        return Curves(by_method, len({self._traits[problem].base for problem in problems}))

    def _first_of(self, method: str) -> float:
        rows = np.flatnonzero(self._data.results.runs["method"] == method)
        return min((answer.seconds for row in rows for answer in self._answers[row]), default=0.0)

    def seconds_needed(self) -> Floats:
        """By run: the time from which it held the law to its end, or its whole time if it did not end with the law."""
        seconds = self._data.column("seconds").copy()
        for row, answers in enumerate(self._answers):
            for answer in reversed(answers):
                if answer.row["recovered"] != "yes":
                    break
                seconds[row] = min(seconds[row], answer.seconds)
        return seconds


def _steps(answers: list[Answer], measure: str, budgets: Floats) -> Floats:
    """A run's value at each budget. Before its first answer, that is the worst there is."""
    values = np.full(len(budgets), np.inf if measure == ERROR else 0.0)
    for answer in answers:
        values[budgets >= answer.seconds] = _error(answer.row) if measure == ERROR else answer.row[measure] == "yes"
    return values


def _error(row: dict[str, Any]) -> float:
    return float(np.sqrt(max(1 - row["test_r2"], EXACT**2)))


def _average(curves: list[Floats], measure: str) -> Floats:
    average: Floats = np.median(curves, axis=0) if measure == ERROR else np.mean(curves, axis=0)
    return average
