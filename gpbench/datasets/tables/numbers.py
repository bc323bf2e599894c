"""Whether a cell is a number, and which: `1,5` is one and a half in some files and nothing in others."""

import re
from collections.abc import Iterable

from gpbench.errors import GpbenchError

_MISSING = frozenset(["", "na", "<na>", "n/a", "n.a.", "nan", "null", "none", "?", "-", "--", ".", "–", "\u2014"])
_SPREADSHEET_ERROR = re.compile(r"#[¡¿]?[^\W\d][\w/]*[!?]|#n[/.]?[abdv]|err:[0-9]+")  # #DIV/0!, #WERT!, #N/A

_SPACES = " '\u2019\u00a0\u202f\u2009"


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACES}][0-9]{{3}})+)"
    digits = rf"[-+−]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)"
    return re.compile(rf"({digits})(?:[eEdD]([-+−]?[0-9]{{1,9}}))?(\s?%)?")


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PLAIN = {
    ".": str.maketrans("−", "-", "," + _SPACES),
    ",": str.maketrans("−,", "-.", "." + _SPACES),
}


class Stored(str):
    """The digits of what a workbook or a Parquet file holds as a number. No decimal mark applies to them."""

    __slots__ = ()


class CellError(Exception):
    """What is wrong with one of some cells. The caller knows its row and column."""

    def __init__(self, place: int, complaint: str) -> None:
        self.place, self.complaint = place, complaint


def is_missing(cell: str) -> bool:
    return (folded := cell.strip().casefold()) in _MISSING or bool(_SPREADSHEET_ERROR.fullmatch(folded))


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell.strip()) for pattern in _NUMBER.values())


def is_word(cell: str) -> bool:
    return not is_number(cell) and not is_missing(cell)


def to_number(cell: str, decimal: str) -> float | None:
    if isinstance(cell, Stored):
        return float(cell)
    if not (match := _NUMBER[decimal].fullmatch(cell.strip())):
        return None
    digits, exponent, percent = (part.translate(_TO_PLAIN[decimal]) for part in match.groups(""))
    # Dividing by 100 would round twice.
    return float(f"{digits}e{int(exponent or 0) - (2 if percent else 0)}")


def _marks(cell: str) -> list[str]:
    """The decimal marks with which a cell that holds a point or a comma is a number."""
    if isinstance(cell, Stored) or not ("," in cell or "." in cell):
        return []
    return [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell.strip())]


def decimal_mark(
    cells: Iterable[str], separator: str, other_columns: Iterable[Iterable[str]] = (), usual: str | None = None
) -> str | None:
    """Find the decimal mark from the first cell that can be read only one way. None means that no cell needs one.

    If all can be read both ways, the table's other columns of numbers decide, and then the `usual` mark.
    """
    doubtful: dict[str, str] = {}  # a cell for each sign that may be either
    for cell in cells:
        if len(marks := _marks(cell)) == 1:
            return marks[0]
        if marks:
            doubtful.setdefault("," if "," in cell else ".", cell)
    if not doubtful:
        return None
    numeric = (column for column in map(list, other_columns) if not any(map(is_word, column)))
    shown = {marks[0] for column in numeric for marks in map(_marks, column) if len(marks) == 1}
    mark = min(shown) if len(shown) == 1 else usual
    # Spreadsheets write semicolons where decimals take a comma, and commas where they take a point.
    likely = {";": ",", ",": "."}.get(separator)
    agreed = len(shown) == 1 and mark == usual
    if mark and (agreed or likely == mark or likely not in doubtful):
        return mark
    if not mark and "," not in doubtful and likely != ",":
        return "."
    cell = doubtful.get(",") or doubtful["."]
    raise GpbenchError(f'{cell!r} may have decimals or thousands; set decimal to "." or ","')
