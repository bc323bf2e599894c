"""Whether a cell is a number, and which: `1,5` is one and a half in some files and nothing in others."""

import re
from collections.abc import Iterable

from gpbench.errors import GpbenchError

MISSING = frozenset(["", "na", "n/a", "#n/a", "n.a.", "nan", "null", "none", "?", "-", "--", ".", "–", "\u2014"])

_SPACES = " '\u2019\u00a0\u202f\u2009"


def _pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{thousands}{_SPACES}][0-9]{{3}})+)"
    return re.compile(rf"[-+−]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+−]?[0-9]+)?")


_NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}
_TO_PLAIN = {
    ".": str.maketrans("−", "-", "," + _SPACES),
    ",": str.maketrans("−,", "-.", "." + _SPACES),
}


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell.strip()) for pattern in _NUMBER.values())


def to_number(cell: str, decimal: str) -> float | None:
    return float(cell.translate(_TO_PLAIN[decimal])) if _NUMBER[decimal].fullmatch(cell) else None


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """Find the decimal mark from the first cell that can be read only one way."""
    doubtful = None
    for cell in cells:
        if "," in cell or "." in cell:
            marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
            if len(marks) == 1:
                return marks[0]
            # Spreadsheets write semicolons where decimals take a comma, and there a point groups thousands.
            if marks and ("," in cell or separator == ";"):
                doubtful = doubtful or cell
    if doubtful:
        raise GpbenchError(f'{doubtful!r} may have decimals or thousands; set decimal to "." or ","')
    return "."
