"""A user's file as rows of text cells: CSV, TSV or spaced text, gzipped or not, or a sheet of an xlsx workbook."""

import csv
import io
import statistics
import zipfile
from collections.abc import Iterator
from itertools import islice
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


def read_cells(path: Path, sheet: str | None = None) -> Cells:
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _read_workbook(path, sheet)
    except OSError as error:
        raise GpbenchError(f"cannot read it: {error.strerror or error}") from None
    text = read_text(path, TEXT_LIMIT)
    separator = max(_SEPARATORS, key=lambda candidate: _numeric_share(text[: 1 << 20], candidate))
    return Cells(_split(text, separator), separator, f"separated by {_SEPARATORS[separator]}")


def _split(text: str, separator: str) -> Iterator[Row]:
    stream = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8-sig")
    lines = (line.replace("\t", " ").strip() for line in stream) if separator == " " else stream
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if "".join(cells).strip():
                yield reader.line_num, cells
    except csv.Error as error:
        raise GpbenchError(f"row {reader.line_num}: {error}; look for a quote that is never closed") from None


def _numeric_share(text: str, separator: str) -> float:
    """How much like a table of numbers the text is when split this way."""
    try:
        rows = [cells for _, cells in islice(_split(text, separator), _TRIED_ROWS)]
    except GpbenchError:
        return 0
    shares = [
        (0.01 + sum(map(is_number, cells))) / (0.01 + sum(bool(cell.strip()) for cell in cells)) * (len(cells) > 1)
        for cells in rows
    ]
    return statistics.fmean(shares or [0])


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
    rows = ([str(value).removesuffix(".0") for value in row] for row in values)
    return Cells(((n, row) for n, row in enumerate(rows, 1) if "".join(row).strip()), "", f"sheet {name!r}")
