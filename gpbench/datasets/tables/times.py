"""Dates, times of day and durations as numbers."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import pairwise

from gpbench.datasets.tables.numbers import CellError, is_number
from gpbench.models.table_layout import ColumnClock, TimeUnit

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = "|".join(
    [
        r"\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{1,4}",
        r"\d{4}[-/]\d{1,2}",
        r"\d{1,2}/\d{4}",
        rf"(?:\d{{1,2}}[-/. ]+)?{_MONTH}[-/. ]+(?:\d{{1,2}},? )?\d{{2,4}}",
    ]
)
_TIME = r"(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)(?::(?P<seconds>[0-5]\d))?(?P<fraction>[.,]\d+)?\s?(?P<half>[ap]m)?"
_STOPWATCH = r"\d+:\d+[.,]"  # as in 1:23.4, which follows no date
_ZONE = r"(?P<zone>z|utc|gmt|[-+](?:[01]\d|2[0-3])(?::?[0-5]\d)?)"
_DATE = re.compile(rf"(?P<day>{_DAY})(?:[T, ]+(?!{_STOPWATCH}){_TIME} ?{_ZONE}?)?", re.IGNORECASE)
_DURATION = re.compile(rf"(?:(?P<days>\d{{1,6}}) days?,? )?{_TIME}", re.IGNORECASE)

_DAY_FIRST = ("%d %m %Y", "%d %m %y")
_OTHER_ORDERS = ("%m %d %Y", "%m %d %y", "%y %m %d")  # which nobody writes with dots
_WITH_NAMES = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d %b %y", "%b %Y", "%B %Y")
_PLAIN = ("%Y %m %d", "%Y %m", "%m %Y", *_WITH_NAMES)
_LAST_SHORT_YEAR = 2045  # Python takes 68 for 2068, which few tables mean
_UNITS: tuple[TimeUnit, ...] = ("days", "hours", "minutes", "seconds")
_FEWEST_STEPS = 2  # a column spans at least so many of its unit
_ISO = "write dates as 2024-12-31, or leave the column out with ignore"


def is_time(cell: str) -> bool:
    cell = cell.strip()
    return bool(_DATE.fullmatch(cell) or _DURATION.fullmatch(cell)) and not is_number(cell)


def read_times(cells: Sequence[str], clock: ColumnClock | None) -> tuple[list[float], ColumnClock]:
    """Count these by the training table's clock, or by one that suits them."""
    are_dates = clock.origin is not None if clock else bool(_DATE.fullmatch(next(filter(is_time, cells))))
    if not are_dates:
        spans = [_span(match) for match in _matches(cells, _DURATION, "time such as 13:05:30")]
        if clock is None:
            _refuse_midnight(spans)
            clock = ColumnClock(unit=_unit(max(spans), _UNITS[1:]))
        return [span / clock.step for span in spans], clock
    moments = _moments(cells)
    clock = clock or _clock_of(moments)
    assert clock.origin is not None
    _check_zones(moments, clock.origin)
    return [(moment - clock.origin) / clock.step for moment in moments], clock


def _matches(cells: Sequence[str], pattern: re.Pattern[str], kind: str) -> list[re.Match[str]]:
    matches = []
    for place, cell in enumerate(cells):
        if not (match := pattern.fullmatch(cell)):
            raise CellError(place, f"is no {kind}, but the column is read as such; write all one way")
        matches.append(match)
    return matches


def _span(match: re.Match[str]) -> timedelta:
    hours, minutes, seconds = (int(match[part] or 0) for part in ("hours", "minutes", "seconds"))
    if match["fraction"] and not match["seconds"]:  # a stopwatch's 1:23.4
        hours, minutes, seconds = 0, hours, minutes
    if match["half"]:
        hours = hours % 12 + (12 if match["half"].lower() == "pm" else 0)
    fraction = float((match["fraction"] or "0").replace(",", "."))
    days = int(match.groupdict().get("days") or 0)
    return timedelta(days=days, hours=hours, minutes=minutes, seconds=seconds + fraction)


def _refuse_midnight(spans: list[timedelta]) -> None:
    """A log whose times rise but for one fall of over half a day has run through the night."""
    falls = [(place, before - after) for place, (before, after) in enumerate(pairwise(spans), 1) if after < before]
    if len(falls) == 1 and falls[0][1] > timedelta(hours=12) and max(spans) < timedelta(days=1):
        remedy = "put the date in the same cell, or sort the rows by it if only the time of day counts"
        raise CellError(falls[0][0], f"seems to lie past midnight; {remedy}")


def _moments(cells: Sequence[str]) -> list[datetime]:
    matches = _matches(cells, _DATE, "date such as 2024-12-31")
    moments = []
    for place, (match, day) in enumerate(zip(matches, _days([match["day"] for match in matches]), strict=True)):
        if _span(match) > timedelta(days=1):
            raise CellError(place, "has a time that is past the end of its day; mend it")
        try:
            moment = day + _span(match)
            moments.append(_in_utc(moment, match["zone"]) if match["zone"] else moment)
        except OverflowError:
            raise CellError(place, f"lies outside the calendar; {_ISO}") from None
    return moments


def _in_utc(moment: datetime, zone: str) -> datetime:
    offset = "Z" if zone.isalpha() else zone
    return datetime.fromisoformat(moment.isoformat() + offset).astimezone(UTC)


def _days(texts: list[str]) -> list[datetime]:
    """Read all in the one order of day, month and year that fits them all."""
    orders = [*_PLAIN, *_DAY_FIRST]
    if not all("." in text for text in texts):
        orders += _OTHER_ORDERS
    readings = [_leading_days(texts, order) for order in orders]
    readings.sort(key=len, reverse=True)
    days = readings[0]
    if len(days) < len(texts):
        raise CellError(len(days), f"is no date, or is written unlike those before it; {_ISO}")
    for other in readings[1:]:
        if len(other) == len(days) and other != days:
            place = next(place for place, day in enumerate(days) if day != other[place])
            raise CellError(place, f"may be {days[place].date()} or {other[place].date()}; {_ISO}")
    return days


def _leading_days(texts: list[str], order: str) -> list[datetime]:
    """The days up to the first that does not fit this order."""
    days = []
    for text in texts:
        if (day := _day(text, order)) is None:
            break
        days.append(day)
    return days


@lru_cache(1024)
def _day(text: str, order: str) -> datetime | None:
    parts = re.findall(r"\w+", text)
    try:
        day = datetime.strptime(" ".join(parts), order)
    except ValueError:
        return None
    return None if "%y" in order and day.year > _LAST_SHORT_YEAR else day


def _check_zones(moments: list[datetime], origin: datetime) -> None:
    for place, moment in enumerate(moments):
        if (moment.tzinfo is None) != (origin.tzinfo is None):
            fault = "has a time zone" if moment.tzinfo else "lacks a time zone"
            raise CellError(place, f"{fault}, unlike {origin}; give all the times one, or none")


def _clock_of(moments: list[datetime]) -> ColumnClock:
    _check_zones(moments, moments[0])
    first = min(moments)
    are_whole_days = all(moment.time() == datetime.min.time() for moment in moments)
    return ColumnClock(unit="days" if are_whole_days else _unit(max(moments) - first, _UNITS), origin=first)


def _unit(span: timedelta, units: Sequence[TimeUnit]) -> TimeUnit:
    return next((unit for unit in units if span >= timedelta(**{unit: _FEWEST_STEPS})), "seconds")
