"""Users' tables of numbers: which row is the header, which columns count, and what is wrong where."""

import logging
import statistics
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpbench.datasets.cells import COLUMN_LIMIT, Cells, Row, read_cells
from gpbench.datasets.definitions import TableProblem
from gpbench.datasets.numbers import MISSING, decimal_mark, is_number, to_number
from gpbench.datasets.sample import Dataset
from gpbench.engine.arrays import Floats
from gpbench.errors import GpbenchError, lookup_each

log = logging.getLogger(__name__)

_HEAD = 200  # rows among which the header is sought
_CHUNK = 20_000
_TEXT = np.dtypes.StringDType()


def read_dataset(spec: TableProblem) -> Dataset:
    """Read the target and the features that the settings choose."""
    try:
        table = Table(Path(spec.file), [spec.target], spec.sheet)
        [target] = table.find([spec.target])
        left_out = {target, *table.find(spec.ignore)}
        chosen = table.find(spec.columns) if spec.columns else table.filled_columns()
        features = [column for column in dict.fromkeys(chosen) if column not in left_out]
        if not features:
            raise GpbenchError(f"it has no column besides the target {table.names[target]!r}")
        numbers = table.numbers([*features, target], spec.decimal, spec.drop_incomplete, named=bool(spec.columns))
    except GpbenchError as error:
        raise GpbenchError(f"{spec.file}: {error}") from None
    variables = tuple(table.names[column] for column in features)
    listed = ", ".join(variables[:12]) + (", ..." if len(variables) > 12 else "")
    log.info("%s; target %s; features %s", table.summary(len(numbers)), table.names[target], listed)
    return Dataset(numbers[:, :-1], numbers[:, -1], variables, table.names[target])


def read_columns(path: Path, names: Sequence[str], decimal: str | None, sheet: str | None) -> Floats:
    """Read just these columns, in this order, with every row."""
    try:
        table = Table(path, names, sheet)
        numbers = table.numbers(table.find(names), decimal, drop_incomplete=None, named=True)
    except GpbenchError as error:
        raise GpbenchError(f"{path}: {error}") from None
    log.info("%s", table.summary(len(numbers)))
    return numbers


class Table:
    def __init__(self, path: Path, wanted: Sequence[str], sheet: str | None) -> None:
        source = read_cells(path, sheet)
        head = list(islice(source.rows, _HEAD))
        if not head:
            raise GpbenchError(f"it is empty{source.hint}")
        if max(len(cells) for _, cells in head) > COLUMN_LIMIT:
            raise GpbenchError(f"it is past the limit of {COLUMN_LIMIT:,} columns")
        self._source, self._notes = source, [f"Read {path.name} ({source.layout})"]
        at = _find_header(head, wanted, source)
        if at is None:
            header = [f"x{i + 1}" for i in range(len(head[0][1]))]
            self._notes.append(f"no header, so the columns are x1 to {header[-1]}")
        else:
            header = _names(head[at][1], source)
            for number, cells in head[:at]:
                if len(cells) == len(header) > 1 and all(map(is_number, cells)):
                    raise GpbenchError(f"row {number} is data, but row {head[at][0]} is a header; keep one, at the top")
            self._notes += [f"header in row {head[at][0]}"] * (at > 0)
        self._has_header = at is not None
        self._unnamed = {i for i, name in enumerate(header) if not name}
        self.names = [name or f"column {i + 1}" for i, name in enumerate(header)]
        self._row_numbers, self._cells = self._gather(chain(head[0 if at is None else at + 1 :], source.rows))
        if gaps := self._row_numbers[-1] - self._row_numbers[0] + 1 - len(self._row_numbers):
            self._notes.append(f"skipped {gaps} empty lines between them")

    def _gather(self, rows: Iterator[Row]) -> tuple[list[int], NDArray[Any]]:
        width, numbers, chunks = len(self.names), [], []
        named_width = max(set(range(width)) - self._unnamed, default=0) + 1
        while chunk := list(islice(rows, _CHUNK)):
            for number, cells in chunk:
                if len(cells) != width:
                    # Spreadsheets pad rows with separators, and not always all rows alike.
                    if len(cells) < named_width or "".join(cells[width:]).strip():
                        raise GpbenchError(
                            f"row {number} has {len(cells)} cells, but there are {named_width} columns (the last is "
                            f"{self.names[named_width - 1]!r}); mend or remove the row, which starts {cells[0]!r:.30}"
                        )
                    cells[:] = (cells + [""] * width)[:width]
                numbers.append(number)
            chunks.append(np.strings.strip(np.array([cells for _, cells in chunk], dtype=_TEXT)))
        if not chunks:
            raise GpbenchError(f"it has a header but no rows{self._source.hint}")
        return numbers, np.concatenate(chunks)

    def find(self, names: Sequence[str]) -> list[int]:
        if {name.casefold() for name in names} - {name.casefold() for name in self.names}:
            # A command line splits a list at its commas, and with it a name that holds one.
            names = [whole for whole in (", ".join(names), ",".join(names)) if whole in self.names][:1] or names
        try:
            found = lookup_each((" ".join(name.split()) for name in names), self.names, "column")
            return [self.names.index(name) for name in found]
        except GpbenchError as error:
            headless = f"found no header row with {names[0]!r}; add one, or use x1 to {self.names[-1]}"
            raise GpbenchError(f"{error if self._has_header else headless}{self._source.hint}") from None

    def filled_columns(self) -> list[int]:
        return [i for i in range(len(self.names)) if i not in self._unnamed or (self._cells[:, i] != "").any()]

    def numbers(self, columns: list[int], decimal: str | None, drop_incomplete: bool | None, named: bool) -> Floats:
        """Convert these columns. `drop_incomplete` is None where no row may be dropped, whatever the settings."""
        for column in columns:
            name = self.names[column]
            if self.names.count(name) > 1:
                places = " and ".join(str(i + 1) for i, other in enumerate(self.names) if other == name)
                raise GpbenchError(f"the header names columns {places} {name!r}; rename one")
            if column in self._unnamed and not named:
                raise GpbenchError(f"{name} has no name in the header (row numbers?); name it, or ignore {name!r}")
        cells = (cell for column in columns for cell in self._cells[:, column])
        decimal = decimal or decimal_mark(cells, self._source.separator)
        self._notes += ["decimal commas"] * (decimal == ",")
        numbers = np.empty((len(self._cells), len(columns)))
        for place, column in enumerate(columns):
            numbers[:, place] = self._convert(column, decimal)
        return self._complete_rows(numbers, columns, drop_incomplete)

    def _convert(self, column: int, decimal: str) -> Floats:
        cells = self._cells[:, column]
        # Plain numbers are read in one call. Python's float() would also take 1_0 and inf, which are not.
        with suppress(ValueError):
            if not any((np.strings.find(cells, mark) >= 0).any() for mark in ("_." if decimal == "," else "_")):
                values = np.strings.replace(cells, ",", ".").astype(float) if decimal == "," else cells.astype(float)
                if np.isfinite(values).all():
                    return np.asarray(values)
        return np.array([self._convert_cell(cell, row, column, decimal) for row, cell in enumerate(cells)])

    def _convert_cell(self, cell: str, row: int, column: int, decimal: str) -> float:
        if cell.casefold() in MISSING:
            return np.nan
        value = to_number(cell, decimal)
        if value is not None and np.isfinite(value):
            return value
        where = f"row {self._row_numbers[row]}, column {self.names[column]!r}: {cell!r:.40}"
        if value is None and is_number(cell):
            raise GpbenchError(f"{where} does not go with the decimal mark {decimal!r}; write all numbers one way")
        raise GpbenchError(f"{where} is no finite number; mend it, or leave the column out with ignore or columns")

    def _complete_rows(self, numbers: Floats, columns: list[int], drop: bool | None) -> Floats:
        missing = np.isnan(numbers)
        incomplete = missing.any(axis=1)
        if not incomplete.any():
            return numbers
        row, place = np.argwhere(missing)[0]
        where = f"row {self._row_numbers[row]}, column {self.names[columns[place]]!r}"
        if not drop:
            remedy = "fill it in" if drop is None else "fill it in, ignore the column, or set drop_incomplete"
            raise GpbenchError(f"{where} has no value ({incomplete.sum()} of {len(numbers)} rows lack one); {remedy}")
        if incomplete.all():
            raise GpbenchError(f"no row is complete, starting with {where}; ignore the columns that are empty")
        self._notes.append(f"dropped {incomplete.sum()} incomplete (the first is {where})")
        return numbers[~incomplete]

    def summary(self, rows: int) -> str:
        return "; ".join([f"{self._notes[0]}: {rows:,} row{'s' * (rows != 1)}", *self._notes[1:]])


def _names(cells: list[str], source: Cells) -> list[str]:
    """A header's names. numpy.savetxt and many instruments start the line with #."""
    names = [" ".join(cell.split()) for cell in cells]
    if names[0] == "#" and source.separator == " ":
        return names[1:]
    return [names[0].removeprefix("# "), *names[1:]]


def _find_header(head: list[Row], wanted: Sequence[str], source: Cells) -> int | None:
    """The header is the row of names above the numbers; a title above it is narrower, or lacks the wanted names."""
    rows = [[name for name in _names(cells, source) if name] for _, cells in head]
    if rows[0] == [str(i) for i in range(len(rows[0]))] and wanted and {*wanted} <= {*rows[0]}:
        return 0  # pandas numbers the columns that have no names
    counts = [sum(map(is_number, cells)) for cells in rows]
    width = statistics.median_high(map(len, rows[len(rows) // 2 :]))
    usual = max(1, statistics.median_high(counts[len(rows) // 2 :]))
    # One row of numbers may be a title's year or a header's; two in a row are the data.
    start = next((i for i in range(len(rows) - 1) if min(counts[i : i + 2]) >= usual), len(rows))
    folded = {" ".join(name.split()).casefold() for name in wanted}

    def merit(i: int) -> tuple[bool, bool, int, int]:
        names = {name.casefold() for name in rows[i]}
        wide = len(rows[i]) >= min(width, 2)
        return wide and bool(names & folded), len(rows[i]) == width, len(names & folded), i if names & folded else -i

    worded = [
        i
        for i, cells in enumerate(rows[: start + 1])
        if any(not is_number(name) and name.casefold() not in MISSING for name in cells)
        and (counts[i] < usual or merit(i)[0])
    ]
    return max(worded, key=merit, default=None)
