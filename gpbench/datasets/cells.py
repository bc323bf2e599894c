"""A user's file as rows of text cells: CSV, TSV or spaced text, gzipped or not, or a sheet of an xlsx workbook."""

import csv
import io
import statistics
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gpbench.datasets.numbers import is_number
from gpbench.errors import GpbenchError, lookup
from gpbench.files import read_text, refuse_above

TEXT_LIMIT = 1 << 30  # bytes, unpacked
WORKBOOK_LIMIT = 1 << 28
COLUMN_LIMIT = 10_000

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_TRIED_ROWS = 200

Row = tuple[int, list[str]]  # its number, as an editor or a spreadsheet shows it, and its cells


class Cells(NamedTuple):
    rows: Iterator[Row]  # without the empty ones
    separator: str  # empty for a workbook
    layout: str  # in words
    hint: str = ""  # for when the wanted table is not there


def read_cells(path: Path, sheet: str | None = None) -> Cells:
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _read_workbook(path, sheet)
    except OSError as error:
        raise GpbenchError(f"cannot read it: {error.strerror or error}") from None
    text = read_text(path, TEXT_LIMIT)
    separator = _separator(text[: 1 << 20])
    return Cells(_split(text, separator), separator, f"separated by {_SEPARATORS[separator]}")


def _split(text: str, separator: str) -> Iterator[Row]:
    stream = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8-sig")
    lines = (line.replace("\t", " ").strip() for line in stream) if separator == " " else stream
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = end = 0
    try:
        for cells in reader:
            start, end = end + 1, reader.line_num
            # A cell may hold a line break, but one that also holds a row's worth of separators has swallowed rows.
            if end > start and any("\n" in cell and cell.count(separator) >= max(1, len(cells) - 1) for cell in cells):
                raise csv.Error(f"a cell runs on to row {end}")
            if "".join(cells).strip():
                yield start, cells
    except csv.Error as error:
        raise GpbenchError(f"row {start}: {error}; look for a stray quote") from None


def _separator(text: str) -> str:
    """The one that makes the text most like a table of numbers."""
    lines = [line for line in text.splitlines()[:_TRIED_ROWS] if line.strip()]
    scores = {separator: _likeness(lines, separator) for separator in _SEPARATORS}
    if 2 * sum("\t" in line for line in lines) > len(lines):
        scores[" "] *= 0.6  # splitting a TSV at its spaces also finds numbers in "Sensor 1"
    if lines and "," not in lines[0] and all(map(is_number, lines[1:])):
        scores[","] = 0  # one column, with decimal commas
    return max(scores, key=lambda separator: scores[separator])


def _likeness(lines: list[str], separator: str) -> float:
    """The share of cells that are numbers, counting only rows of the usual width."""
    rows: list[list[str]] = []
    with suppress(GpbenchError):
        rows += (cells for line in lines for _, cells in _split(line, separator))
    width = statistics.mode([*map(len, reversed(rows)), 1])
    usual = [cells for cells in rows if len(cells) == width > 1]
    shares = [(0.01 + sum(map(is_number, cells))) / sum(bool(cell.strip()) for cell in cells) for cells in usual]
    return sum(min(share, 1) for share in shares) / max(len(rows), 1)


def _read_workbook(path: Path, sheet: str | None) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with zipfile.ZipFile(path) as archive:
            refuse_above(sum(member.file_size for member in archive.infolist()), WORKBOOK_LIMIT)
        workbook = CalamineWorkbook.from_path(path)
        name = lookup(sheet, workbook.sheet_names, "sheet") if sheet else workbook.sheet_names[0]
        values = workbook.get_sheet_by_name(name).to_python(skip_empty_area=False)
    except (zipfile.BadZipFile, CalamineError) as error:
        raise GpbenchError(f"it is no readable xlsx workbook ({error}); save it again, or as CSV") from None
    rows = ([str(value).removesuffix(".0" if isinstance(value, float) else "") for value in row] for row in values)
    others = ", ".join(repr(other) for other in workbook.sheet_names if other != name)
    hint = f" (this is sheet {name!r}; set sheet to read {others})" if others else ""
    return Cells(((n, row) for n, row in enumerate(rows, 1) if "".join(row).strip()), "", f"sheet {name!r}", hint)
