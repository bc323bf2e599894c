"""Whether a row without a label holds the other rows' sums or means, more closely than chance would have it.

Real rows do so oftener than their digits suggest. In 10, 20, 30, 40, 100 the last setting is the sum of the others,
and so is whatever is proportional to it. The centre of a factorial design is the mean of its corners.
"""

import math
from decimal import Decimal
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpbench.engine.arrays import Floats

ROUNDING = 1e-9  # relative, of sums that were added up in another order

# The chance, at most, that a row of data agrees so well with the others. Typical rows lie near the mean, so it
# takes more to believe in one. So it does if only some cells agree, as those may be the lucky ones of many.
_CHANCE_OF_SUM = 1e-3
_CHANCE_OF_MEAN = 1e-4
_CHANCE_OF_SOME_SUMS = 1e-4
_SAMPLED = 21  # rows that show how a column is written, and how it goes with the others
_STANDARD_ERRORS = 3  # within which a cell lies where the other cells put it
_SPARE_ROWS = 2  # beyond a plane's coefficients; with fewer, its error is unknown


class _Match(NamedTuple):
    """A cell that is its column's sum or mean."""

    column: int
    is_sum: bool
    width: float  # of the values that would have matched as well
    chance: float  # of such a match, whatever the row's other cells hold
    towers: bool = False  # it is over twice any other value, which 16 after 1, 1, 2, 4, 8 is not


def last_digits(row: Floats) -> Floats:
    """What the last digit that each number was written with is worth."""
    return np.array([_last_digit(value) for value in row.tolist()])


def column_digits(values: Floats) -> Floats:
    """The worth of each column's usual last digit. A file may drop the zeros at a number's end."""
    return np.asarray(np.median([last_digits(row) for row in values[:_SAMPLED]], axis=0))


def agree(row: Floats, statistic: Floats) -> NDArray[np.bool_]:
    """Which cells are this statistic, rounded."""
    return np.asarray(np.abs(row - statistic) <= last_digits(row) / 2 + ROUNDING * np.abs(row))


def is_proved_summary(row: Floats, body: Floats) -> bool:
    """Both have NaN for gaps. Beside sums, a row may hold other figures, such as their ratio."""
    columns = np.flatnonzero(~np.isnan(row)).tolist()
    if not row[columns].any():  # the origin, which is the sum of any odd function's symmetric samples
        return False
    found = (_sum_match(row, body, column) or _mean_match(row, body, column) for column in columns)
    matches = [match for match in found if match]
    if len(matches) < len(columns):
        return _joint_chance([match for match in matches if match.towers], row, body) < _CHANCE_OF_SOME_SUMS
    allowed = _CHANCE_OF_SUM if any(match.is_sum for match in matches) else _CHANCE_OF_MEAN
    return _joint_chance(matches, row, body) < allowed


def _last_digit(value: float) -> float:
    if not math.isfinite(value) or value.is_integer():
        return 1.0
    return float(10.0 ** int(Decimal(repr(value)).as_tuple().exponent))


def _step(value: float, others: Floats) -> float:
    """The largest number of which they all are multiples: 25 for 50, 75 and 100."""
    values = np.append(others[:_SAMPLED], value)
    digit = float(last_digits(values).min())
    counts = [round(count) for count in (values / digit).tolist() if math.isfinite(count)]
    return digit * max(1, math.gcd(*counts))


def _sum_match(row: Floats, body: Floats, column: int) -> _Match | None:
    value, others = float(row[column]), body[:, column]
    total, largest = float(np.nansum(others)), float(np.nanmax(np.abs(others)))
    if not largest > 0:  # it is NaN for an empty column
        return None
    digits = last_digits(others[:_SAMPLED])
    usual_digit = float(np.median(digits))
    towers = abs(total) > 2 * largest
    slack = float(digits.min()) / 2
    if towers:  # a spreadsheet also sums the digits that it does not show
        slack = max(usual_digit * math.sqrt(len(others)), _last_digit(value) / 2)
    miss = abs(value - total)
    if not miss <= slack + ROUNDING * abs(total):
        return None
    width = max(usual_digit, _step(value, others), 2 * miss)
    chance = min(1.0, width / max(abs(total), largest))
    if towers:  # the further a value lies beyond the others, the rarer it is in a row of data
        chance *= 2 * largest / abs(total)
    return _Match(column, True, width, chance, towers)


def _mean_match(row: Floats, body: Floats, column: int) -> _Match | None:
    value, others = float(row[column]), body[:, column]
    if not agree(row[[column]], np.nanmean(others, keepdims=True)).all():
        return None
    width = max(_last_digit(value), _step(value, others))
    share_as_near = np.mean(np.abs(others - value) <= width / 2)
    share_of_range = width / (np.nanmax(others) - np.nanmin(others))
    return _Match(column, False, width, min(1.0, float(max(share_as_near, share_of_range))))


def _joint_chance(matches: list[_Match], row: Floats, body: Floats) -> float:
    """The likeliest match comes first. A later one counts for less if the earlier cells foretell it."""
    chance = 1.0
    earlier: list[int] = []
    for match in sorted(matches, key=lambda match: match.chance, reverse=True):
        leeway = _leeway_if_foretold(match, earlier, row, body[:_SAMPLED])
        if leeway is None:
            chance *= match.chance
        else:
            chance *= max(match.chance, match.width / leeway)
        earlier.append(match.column)
    return chance


def _leeway_if_foretold(match: _Match, earlier: list[int], row: Floats, body: Floats) -> float | None:
    """The error of a plane through the earlier columns, if the cell lies on that plane as a row of data would."""
    body = body[np.isfinite(body[:, [*earlier, match.column]]).all(axis=1)]
    spare_rows = len(body) - len(earlier) - 1
    if not earlier or spare_rows < _SPARE_ROWS:
        return None
    scales = np.abs(np.vstack([body, row])[:, earlier]).max(axis=0, initial=np.finfo(float).tiny)
    inputs = np.column_stack([np.ones(len(body)), body[:, earlier] / scales])
    values = body[:, match.column]
    solver = np.linalg.pinv(inputs)
    scatter = np.linalg.norm(inputs @ solver @ values - values) / math.sqrt(spare_rows)
    weights = np.append(1, row[earlier] / scales) @ solver
    error = max(match.width, float(scatter * math.sqrt(1 + weights @ weights)))
    if abs(weights @ values - row[match.column]) > _STANDARD_ERRORS * error:
        return None
    return error
