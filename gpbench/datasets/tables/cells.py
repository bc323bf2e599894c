"""A user's file as rows of text cells: CSV, TSV or spaced text, gzipped or not, a workbook's sheet, or Parquet."""

import csv
import io
import math
import re
import statistics
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

from gpbench.datasets.tables.numbers import Stored, is_number
from gpbench.datasets.tables.times import is_time
from gpbench.datasets.tables.workbook import WORKBOOK_LIMIT, read_sheet
from gpbench.errors import GpbenchError
from gpbench.system.files import decode, read_bytes, refuse_above

TEXT_LIMIT = 1 << 30  # bytes, unpacked
COLUMN_LIMIT = 10_000
COMMENT_MARKS = ("#", "%")
STDIN = Path("-")

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_TRIED_ROWS = 200

Row = tuple[int, list[str]]  # its number, as an editor or a spreadsheet shows it, and its cells


class Cells(NamedTuple):
    rows: Iterator[Row]  # without the empty ones
    empty: dict[int, bool]  # the empty rows passed so far, by number: whether each has cells, unlike a bare line
    separator: str  # empty for a workbook or Parquet
    layout: str  # in words
    hint: str = ""  # for when the wanted table is not there
    starts_with_header: bool = False  # for certain
    hidden_first: str | None = None  # a workbook's first sheet, if it was passed over for being hidden


def read_cells(path: Path, sheet: str | None = None, encoding: str | None = None, may_be_hidden: bool = False) -> Cells:
    try:
        if path.suffix.lower() in (".xlsx", ".xlsm"):
            return _read_workbook(path, sheet, may_be_hidden)
        if path.suffix.lower() in (".parquet", ".pq"):
            return _read_parquet(path)
    except OSError as error:
        raise GpbenchError(f"cannot read it: {error.strerror or error}") from None
    text, guess = _read_text(path, encoding)
    separator = _separator(text[: 1 << 20])
    empty: dict[int, bool] = {}
    rows = _split(text, separator, empty)
    if separator == " ":
        rows = _with_whole_names(rows, text[: 1 << 20])
    layout = f"separated by {_SEPARATORS[separator]}" if separator in text else "one column"
    if guess:
        layout += f"; {guess}"
    return Cells(rows, empty, separator, layout, guess and f" ({guess})")


def _read_text(path: Path, encoding: str | None) -> tuple[str, str]:
    """The text, and a warning if its encoding is a guess."""
    content = sys.stdin.buffer.read(TEXT_LIMIT + 1) if path == STDIN else read_bytes(path, TEXT_LIMIT)
    refuse_above(len(content), TEXT_LIMIT)
    if encoding is None:
        text, found = decode(content, "set encoding, or save it as UTF-8 .csv, .csv.gz, .xlsx or .parquet")
        return text, "" if found.startswith("utf") else f"not Unicode, so taken as {found}: set encoding if it is not"
    try:
        return content.decode(encoding), ""
    except LookupError:
        raise GpbenchError(f"unknown encoding {encoding!r}; give one such as cp1251, shift_jis or utf-8") from None
    except ValueError:
        raise GpbenchError(f"it is not {encoding} text; set another encoding") from None


def _split(text: str, separator: str, empty: dict[int, bool]) -> Iterator[Row]:
    stream = io.TextIOWrapper(io.BytesIO(text.encode()), encoding="utf-8-sig")
    lines = (line.replace("\t", " ").strip() for line in stream) if separator == " " else stream
    last = ""
    reader = csv.reader((last := line for line in lines), delimiter=separator, skipinitialspace=True)
    start = end = 0
    try:
        for cells in reader:
            start, end = end + 1, reader.line_num
            # A cell may hold a line break, but one that also holds a row's worth of separators has swallowed rows.
            if end > start and any("\n" in cell and cell.count(separator) >= max(1, len(cells) - 1) for cell in cells):
                raise csv.Error(f"a cell runs on to row {end}")
            if "".join(cells).strip():
                yield start, cells
            else:
                empty[start] = len(cells) > 1 or '"' in last
    except csv.Error as error:
        raise GpbenchError(f"row {start}: {error}; look for a stray quote") from None


def _with_whole_names(rows: Iterator[Row], text: str) -> Iterator[Row]:
    """In spaced text, join the words of a row above the numbers where its layout shows one name for each column."""
    head, lines = list(islice(rows, _TRIED_ROWS)), re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    numeric = [row for row in head if not row[1][0].startswith(COMMENT_MARKS) and any(map(is_number, row[1]))]
    width = statistics.mode([*(len(cells) for _, cells in reversed(numeric)), 0])
    first = next((number for number, cells in numeric if len(cells) == width), 0)
    for number, cells in head:
        if number < first <= len(lines) and '"' not in lines[number - 1]:
            line = re.sub(r"^\s*[#%]+", lambda mark: " " * len(mark[0]), lines[number - 1])
            if len(line.split()) > width > 1:
                names = next((names for names in _groupings(line, lines[first - 1]) if len(names) == width), None)
                if names:
                    cells[:] = ["#", *names] if cells[0].startswith(COMMENT_MARKS) else names
    return chain(head, rows)


def _groupings(line: str, data: str) -> Iterator[list[str]]:
    """Names stand further apart than their words, end with a unit in brackets, or are flush with their columns."""
    yield re.split(r"\s{2,}|\t", line.strip())
    yield re.findall(r"\S+(?: [(\[][^)\]]*[)\]])?", line)
    if "  " in data:
        for edge in (r"(?<=\S)(?!\S)", r"(?<!\S)(?=\S)"):
            cuts, possible = ([match.start() for match in re.finditer(edge, text)] for text in (data, line))
            if set(cuts) <= set(possible):
                yield [name for a, b in pairwise([0, *cuts, len(line)]) if (name := line[a:b].strip())]


def _separator(text: str) -> str:
    """The one that makes the text most like a table of numbers."""
    lines = [line for line in text.splitlines() if line.strip()]
    if len(plain := [line for line in lines[1:] if not line.lstrip().startswith(COMMENT_MARKS)]) > 1:
        lines[1:] = plain
    del lines[_TRIED_ROWS:]
    scores = {separator: _likeness(lines, separator) for separator in _SEPARATORS}
    if 2 * sum("\t" in line for line in lines) > len(lines):
        scores[" "] *= 0.6  # splitting a TSV at its spaces also finds numbers in "Sensor 1"
    if lines and "," not in lines[0] and all(map(is_number, lines[1:])):
        scores[","] = 0  # one column, with decimal commas
    if lines[1:] and "," not in lines[0] and all(map(is_time, lines[1:])):
        return "\t"  # one column, whose spaces and commas are within its dates
    return max(scores, key=lambda separator: scores[separator])


def _likeness(lines: list[str], separator: str) -> float:
    """The share of cells that are numbers, counting only rows of the usual width."""
    rows: list[list[str]] = []
    with suppress(GpbenchError):
        rows += (cells for line in lines for _, cells in _split(line, separator, {}))
    width = statistics.mode([*map(len, reversed(rows)), 1])
    usual = [cells for cells in rows if len(cells) == width > 1]
    shares = [(0.01 + sum(map(is_number, cells))) / sum(bool(cell.strip()) for cell in cells) for cells in usual]
    return sum(min(share, 1) for share in shares) / max(len(rows), 1)


def _read_workbook(path: Path, wanted: str | None, may_be_hidden: bool) -> Cells:
    sheet = read_sheet(path, wanted, may_be_hidden)
    others = ", ".join(map(repr, sheet.others))
    hint = f" (this is sheet {sheet.name!r}; set sheet to read {others})" if others else ""
    layout = f"sheet {sheet.name!r}"
    if sheet.hidden_first:
        layout += f", as {sheet.hidden_first!r} is hidden"
    return Cells(*_typed_rows(sheet.rows), "", layout, hint, hidden_first=sheet.hidden_first)


def _read_parquet(path: Path) -> Cells:
    import pandas as pd

    refuse_above(path.stat().st_size, WORKBOOK_LIMIT)
    try:
        frame = pd.read_parquet(path, engine="pyarrow")
    except ImportError:
        raise GpbenchError("reading Parquet needs pyarrow; run: pip install pyarrow") from None
    except (ValueError, TypeError, NotImplementedError) as error:
        raise GpbenchError(f"it is no readable Parquet file ({error}); save it again, or as CSV") from None
    frame = frame.reset_index([name for name in frame.index.names if name is not None and name not in frame])
    values = frame.astype(object).where(frame.notna(), "NA").itertuples(index=False, name=None)
    return Cells(*_typed_rows(chain([map(str, frame.columns)], values), 0), "", "Parquet", starts_with_header=True)


def _typed_rows(values: Iterable[Iterable[object]], first: int = 1) -> tuple[Iterator[Row], dict[int, bool]]:
    empty: dict[int, bool] = {}

    def rows() -> Iterator[Row]:
        for number, row in enumerate(values, first):
            cells = [_typed_cell(value) for value in row]
            if "".join(cells).strip():
                yield number, cells
            else:
                empty[number] = True

    return rows(), empty


def _typed_cell(value: object) -> str:
    if isinstance(value, float | int | Decimal) and not isinstance(value, bool) and math.isfinite(value):
        return Stored(str(value).removesuffix(".0"))
    return str(value)
