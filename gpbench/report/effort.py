"""What each method was given, in words: its number of runs, and its budget where that is not the others'."""

from collections import Counter

import numpy as np
import pandas as pd

from gpbench.analysis.measurements import Measurements
from gpbench.analysis.places import by_condition
from gpbench.analysis.standings import by_problem
from gpbench.report.view import View
from gpbench.report.wording import count, listed, number, some, span

# The ratios from which budgets count as unequal. A time also varies with the machine's load.
_UNEQUAL = {"evaluations": 1.25, "seconds": 2.0}
_BRIEF = 0.1  # seconds, below which a time is mostly overhead
_UNITS = {"evaluations": "evaluations", "seconds": "CPU seconds"}
_LIMITS = {"evaluations": "max_evaluations", "seconds": "time_limit"}


def runs_of_each(view: View, problems: list[str]) -> str:
    """Such as "3 runs of A and 1 of each other method"."""
    groups: dict[tuple[int, ...], list[str]] = {}
    for problem in problems:
        groups.setdefault(tuple(len(view.data.rows(problem, name)) for name in view.methods), []).append(problem)
    if len(groups) == 1:
        return _by_method(view.methods, *groups)
    if len(groups) > 2:
        return f"{span([runs for counts in groups for runs in counts], 'run')} of each method"
    (first, few), (second, rest) = sorted(groups.items(), key=lambda group: len(group[1]))
    alike = [str(condition) for condition, members in by_condition(view.places, problems).items() if members == few]
    where = f"the {count(len(few), 'problem')} with {alike[0]}" if alike else count(len(few), "problem")
    where = some(few) if len(few) < 3 and not alike else where
    others = rest[0] if len(rest) == 1 else f"the other {len(rest):,}"
    return f"{_by_method(view.methods, first)} on {where}, and {_by_method(view.methods, second)} on {others}"


def _by_method(methods: list[str], counts: tuple[int, ...]) -> str:
    tally = Counter(counts)
    if len(tally) == 1 or len(tally) > 3:
        return f"{span(counts, 'run')} of each method"
    parts: list[str] = []
    for runs, owners in sorted(tally.items(), key=lambda item: item[1]):
        if not runs:
            continue
        names = [name for name, own in zip(methods, counts, strict=True) if own == runs]
        whose = "each other method" if owners > 1 and len(parts) == len(tally) - 1 and 0 not in tally else some(names)
        parts.append(f"{f'{runs:,}' if parts else count(runs, 'run')} of {whose}")
    return listed(parts) + " alone" * (0 in tally)


def unequal_budgets(view: View, problems: list[str] | None = None) -> list[str]:
    """A sentence if the methods' budgets differ on these problems, and otherwise none."""
    if len(view.methods) < 2:
        return []
    data, problems = view.data, view.data.problems if problems is None else problems
    limits = {
        measure: pd.Series({name: view.suite.methods[name].settings.get(key) for name in view.methods}, dtype=float)
        for measure, key in _LIMITS.items()
    }
    shared = [measure for measure, limit in limits.items() if limit.notna().all() and limit.nunique() == 1]
    counted = not _spent(data, "evaluations", "mean", problems).empty
    measure = "evaluations" if counted and shared != ["seconds"] else "seconds"
    # Under one limit, a method that stops when it has solved a problem had no less to spend.
    statistic = "max" if measure in shared else "mean"
    spent = _spent(data, measure, statistic, problems)
    if (counted or "evaluations" not in shared) and len(spent) and spent.max() > _UNEQUAL[measure] * spent.min():
        verb = "the longest run spent" if statistic == "max" else "on average, a run spent"
        text, times = _extremes(spent, measure), _spent(data, "seconds", statistic, problems)
        # Evaluations alone would mislead where another method takes far longer over fewer.
        if len(times) and times.max() > max(_UNEQUAL["seconds"] * times[spent.idxmax()], _BRIEF):
            text += f", but {_extremes(times, 'seconds')}"
        return [f"Budgets are unequal: {verb} {text}."]
    return [
        f"Budgets are unequal: a run was allowed {_extremes(limit.dropna(), measure)}."
        for measure, limit in limits.items()
        if limit.nunique() > 1
    ][:1]


def _spent(data: Measurements, measure: str, statistic: str, problems: list[str]) -> pd.Series:
    """By method, over the problems on which it is known for all. Empty if there are none."""
    values = np.where(data.failed, np.nan, data.column(measure))
    return by_problem(data, values, statistic).loc[problems].dropna().agg(statistic).dropna()


def _extremes(amounts: pd.Series, measure: str) -> str:
    low, high = (
        f"{float(f'{amount:.3g}'):,.0f}" if measure == "evaluations" else number(amount)
        for amount in (amounts.min(), amounts.max())
    )
    return f"from {low} {_UNITS[measure]} ({amounts.idxmin()}) to {high} ({amounts.idxmax()})"
