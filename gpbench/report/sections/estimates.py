"""Figures over problems, with their intervals, as the cells of a table."""

import math
from collections.abc import Callable

from gpbench.analysis.bootstrap import Estimate
from gpbench.analysis.standings import Entrant, Estimates
from gpbench.report.document import Cell
from gpbench.report.wording import BLANK


def level(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}% bootstrap intervals over problems"


def percent(share: float) -> str:
    return f"{100 * share:.1f}"


def _percent_bound(share: float) -> str:
    return percent(share) if 0 < share < 0.01 or 0.99 < share < 1 else f"{100 * share:.0f}"


def estimate_cell(
    column: Estimates,
    entrant: Entrant,
    show: Callable[[float], str],
    best: Callable[..., float] | None = None,
    bound: Callable[[float], str] | None = None,
) -> Cell:
    """In bold if it is the column's `best`, and with its interval if there is a way to show a `bound`."""
    if (found := column.get(entrant)) is None:
        return Cell(BLANK)
    values = [round(other.value, 12) for other in column.values()]
    bold = best is not None and len({*values}) > 1 and round(found.value, 12) == best(values)
    interval = f" [{bound(found.low)}, {bound(found.high)}]" if bound and not math.isnan(found.low) else ""
    numbers = {"{}": found.value, "{} low": found.low, "{} high": found.high} if bound else {}
    return Cell(show(found.value) + interval, bold, found.value, numbers)


def rate_cell(column: Estimates, entrant: Entrant) -> Cell:
    return estimate_cell(column, entrant, percent, max, _percent_bound)


def count_cell(found: Estimate) -> Cell:
    return Cell(str(found.problems), value=found.problems)
