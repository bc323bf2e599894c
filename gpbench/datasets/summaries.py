"""The rows that sum up a table's other rows: totals, means and the like, with a label or without."""

import math
import re
import warnings
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import NDArray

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
# The chance, at most, that a row of data agrees so well with the others. Typical rows lie near the mean, so it
# takes more to believe in one.
_CHANCE_OF_SUM, _CHANCE_OF_MEAN = 1e-3, 1e-4
_ROUNDING = 1e-9  # relative, of sums that were added up in another order
_SAMPLED = 21  # values that show how many decimals a column has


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


def _last_digit(value: float) -> float:
    """What the last digit that a number was written with is worth."""
    if not math.isfinite(value) or value.is_integer():
        return 1.0
    return float(10.0 ** int(Decimal(repr(value)).as_tuple().exponent))


def _last_digits(row: Floats) -> Floats:
    return np.array([_last_digit(value) for value in row.tolist()])


def _column_digits(values: Floats) -> Floats:
    """The worth of each column's usual last digit. A file may drop the zeros at a number's end."""
    return np.asarray(np.median([_last_digits(row) for row in values[:_SAMPLED]], axis=0))


def _agree(row: Floats, statistic: Floats) -> NDArray[np.bool_]:
    """Which cells are this statistic, rounded."""
    return np.asarray(np.abs(row - statistic) <= _last_digits(row) / 2 + _ROUNDING * np.abs(row))


class _Body:
    """The rows of data that a row may sum up."""

    def __init__(self, values: Floats) -> None:
        self._values = values
        self._sum = np.nansum(values, axis=0)
        self._count = (~np.isnan(values)).sum(axis=0)
        self._low, self._high = np.nanmin(values, axis=0), np.nanmax(values, axis=0)

    @cached_property
    def _digits(self) -> Floats:
        return _column_digits(self._values)

    @cached_property
    def _statistics(self) -> list[Floats]:
        values = self._values
        variances = [np.nanvar(values, axis=0, ddof=lost) for lost in (0, 1)]
        spreads = [*variances, *np.sqrt(variances), np.sqrt(variances[1] / self._count), self._high - self._low]
        middles = [self._sum / self._count, *np.nanquantile(values, [0.25, 0.5, 0.75], axis=0)]
        return [self._sum, self._count, self._low, self._high, *middles, *spreads]

    def is_summed_up_by(self, row: Floats) -> bool:
        """For a row with a label, one sum or mean is enough: other cells may be ratios, or a group's own value."""
        agree = _agree(row, self._sum) | _agree(row, self._sum / self._count)
        return bool((agree & (self._low < self._high)).any())

    def has_statistic(self, row: Floats) -> bool:
        return any((_agree(row, statistic) | np.isnan(row)).all() for statistic in self._statistics)

    def is_proved_summary(self, row: Floats) -> bool:
        """Whether each cell is its column's sum or mean, more closely than chance would have it."""
        chance, allowed = 1.0, _CHANCE_OF_MEAN
        is_mean = _agree(row, self._sum / self._count)
        for column in np.flatnonzero(~np.isnan(row)).tolist():
            value = float(row[column])
            if (of_sum := self._chance_of_sum(column, value)) is not None:
                chance, allowed = chance * of_sum, _CHANCE_OF_SUM
            elif is_mean[column]:
                chance *= self._chance_of_mean(column, value)
            else:
                return False
        return chance < allowed

    def _chance_of_sum(self, column: int, value: float) -> float | None:
        values, total = self._values[:, column], self._sum[column]
        digit = float(self._digits[column])
        largest = max(-self._low[column], self._high[column])
        if not largest:
            return None
        slack = float(_last_digits(values[:_SAMPLED]).min()) / 2
        # A spreadsheet sums what it does not show. But in 1, 2, 4, 8 each is nearly the sum of those before.
        if abs(total) > 2 * largest:
            slack = max(digit * math.sqrt(len(values)), _last_digit(value) / 2)
        if not abs(value - total) <= slack + _ROUNDING * abs(total):
            return None
        return min(1.0, float(max(digit, 2 * abs(value - total)) / max(abs(total), largest)))

    def _chance_of_mean(self, column: int, value: float) -> float:
        digit = _last_digit(value)
        as_near = np.mean(np.abs(self._values[:, column] - value) <= digit / 2)
        return min(1.0, float(max(as_near, digit / (self._high[column] - self._low[column]))))


class _Ends:
    """Seeks the most rows at a table's top and bottom that sum up those between."""

    def __init__(self, values: Floats, labels: Mapping[int, str]) -> None:
        self._values, self._labels = values, labels
        self._uses = Counter(labels.values())
        self._sum, self._count = np.nansum(values, axis=0), (~np.isnan(values)).sum(axis=0)
        self._high = np.nanmax(np.abs(values), axis=0, initial=0)
        self._column_digits = _column_digits(values)
        rows = range(len(values))
        self._digits = {row: _last_digits(values[row]) for row in {*rows[:_MOST], *rows[-_MOST:]}}

    def summaries(self) -> list[int]:
        count = len(self._values)
        for top, bottom in sorted(product(range(_MOST + 1), repeat=2), key=sum, reverse=True):
            rows = [*range(top), *range(count - bottom, count)]
            if rows and count - len(rows) >= _FEWEST and self._is_worth_trying(rows):
                body = _Body(self._values[top : count - bottom])
                if self._sum_up(rows, body):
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
        is_sum = np.abs(ends - total) <= digits + self._column_digits * np.sqrt(count) + _ROUNDING * self._high
        is_mean = np.abs(ends - total / count) <= digits + _ROUNDING * self._high
        return bool((is_sum | is_mean | np.isnan(ends)).all(axis=1).any())

    def _own_label(self, row: int) -> str:
        """A label that other rows have too is a category's name."""
        label = self._labels.get(row, "")
        return label if self._uses[label] == 1 else ""

    def _sum_up(self, rows: list[int], body: _Body) -> bool:
        """One row must be beyond doubt. Beside it, any statistic will do, such as the least values."""
        doubtful = [row for row in rows if not self._is_sure(row, body)]
        return len(doubtful) < len(rows) and all(body.has_statistic(self._values[row]) for row in doubtful)

    def _is_sure(self, row: int, body: _Body) -> bool:
        values, label = self._values[row], self._own_label(row)
        if label and (_kind(label) == "total" or body.has_statistic(values)):
            return True
        if _kind(label) == "mean" and body.is_summed_up_by(values):
            return True
        return body.is_proved_summary(values)
