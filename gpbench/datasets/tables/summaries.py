"""The rows that sum up a table's other rows: totals, means and the like, with a label or without."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from itertools import product

import numpy as np

from gpbench.datasets.tables.coincidence import ROUNDING, agree, column_digits, is_proved_summary, last_digits
from gpbench.engine.arrays import Floats

_TOTAL = r"(?:sub-?)?total[es]?|sums?|summe|gesamt|somme|suma|totaal|[Σ∑]"
_MEAN = r"means?|averages?|avg|mittelwert|durchschnitt|moyenne|promedio"
_OTHER = (
    r"median|min(?:imum)?|max(?:imum)?|count|range|var(?:iance)?|s\.?[de]|sem|std"
    r"|(?:st|std|standard)\.? ?(?:dev(?:iation)?|err(?:or)?)"
)
_LABEL = re.compile(rf"(?:\w+ )?(?:(?P<total>{_TOTAL})|(?P<mean>{_MEAN}))(?: \S+)?[.:]?|(?:{_OTHER})[.:]?", re.I)

_MOST = 8  # summary rows at one end of a table
_FEWEST = 4  # rows that are summed up; among fewer, 1 + 2 + 3 = 6 is no surprise


def is_label(cell: str) -> bool:
    return bool(_LABEL.fullmatch(cell))


def summaries_by_label(labels: Mapping[int, str], count: int) -> list[int]:
    """Of rows with a label where a number belongs: totals and means anywhere, and the others at either end."""
    top, bottom = 0, count - 1
    while top in labels:
        top += 1
    while bottom in labels:
        bottom -= 1
    return [row for row, label in labels.items() if not top <= row <= bottom or _kind(label)]


def summaries_by_value(values: Floats, labels: Mapping[int, str]) -> list[int]:
    """`values` has NaN for gaps. `labels` stand in other columns, where Max may be a name and average a grade."""
    if not values.size:
        return []
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):  # a column may be empty, or huge
        subtotals = _subtotals(values, labels)
        rest = np.delete(np.arange(len(values)), subtotals)
        ends = _Ends(values[rest], {place: labels[row] for place, row in enumerate(rest.tolist()) if row in labels})
        return sorted([*subtotals, *rest[ends.summaries()].tolist()])


def _kind(label: str) -> str | None:
    match = _LABEL.fullmatch(label)
    return match.lastgroup if match else None


def _subtotals(values: Floats, labels: Mapping[int, str]) -> list[int]:
    """Labelled rows that hold the sum or the mean of the group above them. Either all with a label do, or none."""
    found, start = [], 0
    group = values[:0]
    for row in sorted(row for row, label in labels.items() if _kind(label)):
        if row > start:  # or else it is a second summary of the same group
            group = values[start:row]
        if len(group) > 1 and _Body(group).is_summed_up_by(values[row]):
            found.append(row)
        start = row + 1
    uses, agreeing = Counter(labels.values()), Counter(labels[row] for row in found)
    return [row for row in found if agreeing[labels[row]] == uses[labels[row]]]


class _Body:
    """The rows of data that a row may sum up."""

    def __init__(self, values: Floats) -> None:
        self.values = values
        self._sum = np.nansum(values, axis=0)
        self._count = (~np.isnan(values)).sum(axis=0)
        self._low, self._high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)

    @cached_property
    def _statistics(self) -> list[Floats]:
        values = self.values
        variances = [np.nanvar(values, axis=0, ddof=lost) for lost in (0, 1)]
        spreads = [*variances, *np.sqrt(variances), np.sqrt(variances[1] / self._count), self._high - self._low]
        middles = [self._sum / self._count, *np.nanquantile(values, [0.25, 0.5, 0.75], axis=0)]
        return [self._sum, self._count, self._low, self._high, *middles, *spreads]

    def is_summed_up_by(self, row: Floats) -> bool:
        """For a row with a label, one sum or mean is enough: other cells may be ratios, or a group's own value."""
        agreeing = agree(row, self._sum) | agree(row, self._sum / self._count)
        return bool((agreeing & (self._low < self._high)).any())

    def has_statistic(self, row: Floats) -> bool:
        return any((agree(row, statistic) | np.isnan(row)).all() for statistic in self._statistics)

    def is_outweighed_by(self, row: Floats) -> bool:
        """Whether a cell is as large as a total would be, even one from before the table was last changed."""
        largest = np.maximum(-self._low, self._high)
        return bool((np.abs(row) > np.maximum(largest, np.abs(self._sum) / 2)).any())


class _Ends:
    """Seeks the most rows at a table's top and bottom that sum up those between."""

    def __init__(self, values: Floats, labels: Mapping[int, str]) -> None:
        self._values, self._labels = values, labels
        self._uses = Counter(labels.values())
        self._sum, self._count = np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0)
        self._high = np.nanmax(np.abs(values), axis=0, initial=0)
        self._column_digits = column_digits(values)
        rows = range(len(values))
        self._digits = {row: last_digits(values[row]) for row in {*rows[:_MOST], *rows[-_MOST:]}}

    def summaries(self) -> list[int]:
        count = len(self._values)
        for top, bottom in sorted(product(range(_MOST + 1), repeat=2), key=sum, reverse=True):
            rows = [*range(top), *range(count - bottom, count)]
            is_possible = rows and count - len(rows) >= _FEWEST and self._is_worth_trying(rows)
            if is_possible and self._sum_up(rows, top, count - bottom):
                return rows
        return []

    def _is_worth_trying(self, rows: list[int]) -> bool:
        """Whether one is labelled, or roughly the sum or the mean. It spares a large table many passes."""
        if any(self._own_label(row) for row in rows):
            return True
        ends = self._values[rows]
        total = self._sum - np.nansum(ends, axis=0)
        count = self._count - (~np.isnan(ends)).sum(axis=0)
        digits = np.array([self._digits[row] for row in rows])
        is_sum = np.abs(ends - total) <= digits + self._column_digits * np.sqrt(count) + ROUNDING * self._high
        is_mean = np.abs(ends - total / count) <= digits + ROUNDING * self._high
        is_largest = (np.abs(ends) == self._high) & (self._high > 0)
        return bool((is_sum | is_mean | np.isnan(ends)).all(axis=1).any() or (is_sum & is_largest).any())

    def _own_label(self, row: int) -> str:
        """A label that other rows have too is a category's name."""
        label = self._labels.get(row, "")
        return label if self._uses[label] == 1 else ""

    def _sum_up(self, rows: list[int], start: int, end: int) -> bool:
        """One row must be beyond doubt. Beside it, any statistic of the rows from `start` to `end` will do."""
        body = _Body(self._values[start:end])
        sure = [row for row in rows if self._is_sure(row, body)]
        doubtful = [row for row in rows if row not in sure]
        if not sure or not all(body.has_statistic(self._values[row]) for row in doubtful):
            return False
        # A first row such as 0, 0 looks like the least values, rounded. If the sums hold with it too, it is data.
        for row in {start - 1, end}.intersection(doubtful):
            wider = _Body(self._values[min(row, start) : max(row + 1, end)])
            if all(self._is_sure(other, wider) for other in sure):
                return False
        return True

    def _is_sure(self, row: int, body: _Body) -> bool:
        values, label = self._values[row], self._own_label(row)
        if label and body.has_statistic(values):
            return True
        if _kind(label) == "total" and body.is_outweighed_by(values):  # or else it is a name, as Total fat is
            return True
        if _kind(label) and body.is_summed_up_by(values):
            return True
        return is_proved_summary(values, body.values)
