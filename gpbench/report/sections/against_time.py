"""Recovery and test error against CPU seconds, as a table."""

import numpy as np

from gpbench.algorithms.peers.ladder import FIRST_RUNG
from gpbench.analysis.against_time import ERROR, EXACT, Curves, Timeline
from gpbench.analysis.answers import OVERRUN
from gpbench.engine.arrays import Floats
from gpbench.report.document import Cell, Table
from gpbench.report.sections import times
from gpbench.report.sections.estimates import percent
from gpbench.report.shown_study import ShownStudy
from gpbench.report.wording import BLANK, number
from gpbench.wording import some

TITLES = {"recovered": "Recovered (%)", "matched": "Matched (%)", ERROR: "Test error"}

_MOST_BUDGETS = 6  # rows of the table, for each measure


def has_checkpoints(view: ShownStudy) -> bool:
    """Whether any run tells of an answer before its last."""
    return not view.data.results.runs["checkpoints"].isin(["", "[]"]).all()


def curves_of(timeline: Timeline, budgets: Floats) -> dict[str, Curves]:
    return {measure: curves for measure in TITLES if (curves := timeline.curves(measure, budgets))}


def table(view: ShownStudy) -> Table | None:
    budgets = _budgets(view.timeline)
    rows = []
    for measure, curves in curves_of(view.timeline, np.array(budgets)).items():
        for place, budget in enumerate(budgets):
            values = {method: float(band.value[place]) for method, band in curves.by_method.items()}
            cells = [_cell(values, method, measure) for method in view.methods]
            rows.append([Cell(TITLES[measure]), Cell(f"{budget:.3g}", value=budget), *cells])
    if not rows:
        return None
    caption = "What the methods had found within a CPU time. The best in each row is in bold."
    return Table("against-time", caption, ["Measure", "Seconds", *view.methods], rows, 2, notes=explained(view))


def _budgets(timeline: Timeline) -> list[float]:
    """The last doubling times, and then the time by which every run had ended."""
    powers = np.arange(np.ceil(np.log2(timeline.first)), np.log2(timeline.last))
    return [*(2.0**powers).tolist(), timeline.last][-_MOST_BUDGETS:]


def _cell(values: dict[str, float], method: str, measure: str) -> Cell:
    if not np.isfinite(value := values.get(method, np.nan)):
        return Cell(BLANK)
    known = {other for other in values.values() if not np.isnan(other)}
    best = min(known) if measure == ERROR else max(known)
    is_best = value == best and len(known) > 1
    return Cell(number(value) if measure == ERROR else percent(value), is_best, value)


def explained(view: ShownStudy) -> list[str]:
    lines = [
        "Each run counts with its latest answer, which it chose on the training rows. Rates are means over problems.",
        f"The test error is the median RMSE in deviations of the target, down to {EXACT:g}.",
    ]
    if any(view.suite.methods[name].settings.get("time_limit") for name in view.methods):
        lines.append(f"An answer that came up to {OVERRUN - 1:.0%} after its time limit counts at that limit.")
    if view.suite.problem_grids:
        lines.append("The problems of one grid are averaged, and count as one.")
    if any(view.suite.methods[name].has_ladder for name in view.methods):
        lines.append(f"A peer on a ladder of limits has no answer before the first, which is {FIRST_RUNG:g} s.")
    runs = view.data.results.runs
    if silent := list(runs.loc[(runs["status"] == "ok") & (runs["checkpoints"] == ""), "method"].unique()):
        lines.append(f"Runs of {some(silent)} stored no earlier answers, and count from their ends.")
    return [*lines, *times.start_up(view)]
