"""Users' tables of numbers: which columns count, which numbers they hold, and what is wrong where."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpbench.datasets.cells import COLUMN_LIMIT, STDIN, Row, read_cells
from gpbench.datasets.definitions import TableFormat, TableProblem
from gpbench.datasets.header import Head, are_row_names, first_rows, is_marked
from gpbench.datasets.numbers import Stored, decimal_mark, is_missing, is_number, to_number
from gpbench.datasets.sample import Dataset
from gpbench.engine.arrays import Floats
from gpbench.errors import GpbenchError, lookup_each

log = logging.getLogger(__name__)

_CHUNK = 20_000
_PARTS = 10  # of a name with commas
_TEXT = np.dtypes.StringDType()
_NO_NAME = re.compile(r"|Unnamed: \d+")  # as pandas fills it in


class Reading(NamedTuple):
    dataset: Dataset
    decimal: str | None  # the mark, if one was needed
    row_numbers: NDArray[np.intp]
    aside: dict[str, Floats]  # columns that are neither features nor the target
    units: dict[str, str | None]  # of every column in the file, from its row of units
    columns: tuple[str, ...]  # every column's name, in order


def read_dataset(spec: TableProblem, usual_decimal: str | None = None) -> tuple[Dataset, str | None]:
    """Read the target and the features that the settings choose. Also return the decimal mark, if one was needed."""
    return read_in_full(spec, (), usual_decimal)[:2]


def read_in_full(spec: TableProblem, aside: Sequence[str], usual_decimal: str | None = None) -> Reading:
    try:
        table = Table(Path(spec.file), [spec.target], spec, usual_decimal)
        [target], others = table.find([spec.target]), table.find(aside)
        if target in others:
            raise GpbenchError(f"{table.names[target]!r} is the target, so it cannot also be its errors or weights")
        left_out = {target, *others, *table.find(spec.ignore)}
        chosen = table.find(spec.columns) if spec.columns else table.data_columns(left_out)
        features = [column for column in dict.fromkeys(chosen) if column not in left_out]
        if not features:
            raise GpbenchError(f"it has no column besides the target {table.names[target]!r}")
        numbers = table.numbers([*features, target, *others], spec.drop_incomplete, named=bool(spec.columns))
    except GpbenchError as error:
        raise GpbenchError(f"{spec.file}: {error}") from None
    variables, width = tuple(table.names[column] for column in features), len(features)
    listed = ", ".join(variables[:12]) + (", ..." if len(variables) > 12 else "")
    log.info("%s; target %s; features %s", table.summary(len(numbers)), table.names[target], listed)
    return Reading(
        Dataset(numbers[:, :width], numbers[:, width], variables, table.names[target]),
        table.decimal,
        table.row_numbers,
        {table.names[column]: numbers[:, place] for place, column in enumerate(others, width + 1)},
        table.units,
        tuple(table.names),
    )


class Columns(NamedTuple):
    numbers: Floats  # NaN where a value is missing
    gaps: NDArray[np.bool_]  # the rows that lack a value, or are empty
    row_numbers: NDArray[np.intp]
    header: list[str]  # of the whole table
    rows: Iterator[list[str]]  # the whole table's text


def read_columns(path: Path, names: Sequence[str], form: TableFormat, usual_decimal: str | None = None) -> Columns:
    """Read just these columns, in this order, with every row: also those that lack a value or are empty."""
    try:
        table = Table(path, names, form, usual_decimal, keep_empty=True)
        numbers = table.numbers(table.find(names), drop_incomplete=None, named=True)
    except GpbenchError as error:
        raise GpbenchError(f"{path}: {error}") from None
    log.info("%s", table.summary(len(numbers)))
    return table.as_columns(numbers)


class Table:
    """`usual_decimal` is the training table's mark, for a table that goes with one and does not show its own."""

    def __init__(
        self, path: Path, wanted: Sequence[str], form: TableFormat, usual_decimal: str | None, keep_empty: bool = False
    ) -> None:
        self._source = source = read_cells(path, form.sheet, form.encoding)
        self.decimal, self._usual_decimal = form.decimal, usual_decimal
        rows = first_rows(source.rows)
        if not rows:
            raise GpbenchError(f"it is empty{source.hint}")
        if max(len(cells) for _, cells in rows) > COLUMN_LIMIT:
            raise GpbenchError(f"it is past the limit of {COLUMN_LIMIT:,} columns")
        self._head = head = Head(rows, wanted, source)
        self._notes = [f"Read {'standard input' if path == STDIN else path.name} ({source.layout})", *head.notes]
        header = head.names or [f"x{i + 1}" for i in range(len((head.data(0) or [[""]])[0]))]
        self._notes += [f"no header, so the columns are x1 to {header[-1]}"] * (head.names is None)
        self._unnamed = {i for i, name in enumerate(header) if _NO_NAME.fullmatch(name)}
        self.names = [name or f"column {i + 1}" for i, name in enumerate(header)]
        self._row_numbers: list[int] = []
        self._header = header
        data: Iterator[Row] = chain(rows[head.start :], source.rows)
        if keep_empty:
            data = self._with_empty(data, after=rows[head.start - 1][0] if head.start else None)
        self._cells, self._stored = self._gather(self._data(data, header))
        self.row_numbers = np.array(self._row_numbers, dtype=np.intp)  # less those that `numbers` has dropped
        self.units = dict.fromkeys(self.names) | dict(zip(self.names, head.units, strict=False))

    def _with_empty(self, rows: Iterator[Row], after: int | None) -> Iterator[Row]:
        """Put back the empty rows up to the last data. A bare line is a row only in a table of one column."""
        empty, width = self._source.empty, len(self.names)
        waiting: list[Row] = []
        for number, cells in rows:
            if after is not None and number > after + 1:
                waiting += [
                    (n, [""] * width) for n in range(after + 1, number) if n in empty and (empty[n] or width == 1)
                ]
            if self._head.is_comment(cells):
                yield number, cells
                after = after if after is None else number
                continue
            yield from waiting
            yield number, cells
            waiting, after = [], number
        if width == 1 and after is not None:  # pandas writes a lone column's gap as "", also at the end
            yield from ((number, [""]) for number, has_cells in empty.items() if has_cells and number > after)

    def _data(self, rows: Iterator[Row], header: list[str]) -> Iterator[list[str]]:
        """The rows that are no comments, each as wide as the header."""
        width, comments, kept = len(header), [], 0
        named_width = max((i for i, name in enumerate(header) if name), default=0) + 1
        for number, cells in rows:
            if is_marked(cells):
                if self._head.is_comment(cells):
                    comments.append(number)
                    continue
                kept = kept or number
            if len(cells) != width:
                # Spreadsheets pad rows with separators, and not always all rows alike. A comment may follow a row.
                if len(cells) < named_width or "".join(cells[width:]).strip()[:1] not in ("", "#"):
                    raise GpbenchError(
                        f"row {number} has {len(cells)} cells, but there are {named_width} columns (the last is "
                        f"{self.names[named_width - 1]!r}); mend or remove the row, which starts {cells[0]!r:.30}"
                    )
                cells = (cells + [""] * width)[:width]
            self._row_numbers.append(number)
            yield cells
        if not self._row_numbers:
            raise GpbenchError(f"it has a header but no rows{self._source.hint}")
        first, last = self._row_numbers[0], self._row_numbers[-1]
        if gaps := last - first + 1 - len(self._row_numbers) - sum(first < number < last for number in comments):
            self._notes.append(f"skipped {gaps} empty lines between them")
        if comments:
            self._notes.append(f"skipped {len(comments)} as comments (the first is row {comments[0]})")
        self._notes += [f"rows such as {kept} start with # or %, but count as data"] * bool(kept)

    def _gather(self, rows: Iterator[list[str]]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """The cells, and which of them the file holds as numbers."""
        cells, stored = [], []
        while chunk := list(islice(rows, _CHUNK)):
            cells.append(np.strings.strip(np.array(chunk, dtype=_TEXT)))
            if self._source.separator:
                stored.append(np.zeros(cells[-1].shape, dtype=bool))
            else:
                stored.append(np.array([[isinstance(cell, Stored) for cell in row] for row in chunk]))
        return np.concatenate(cells), np.concatenate(stored)

    def find(self, names: Sequence[str]) -> list[int]:
        try:
            return [self.names.index(name) for name in lookup_each(self._as_in_header(names), self.names, "column")]
        except GpbenchError as error:
            headless = f"found no header row with {names[0]!r}; add one, or use x1 to {self.names[-1]}"
            raise GpbenchError(f"{error if self._head.names else headless}{self._source.hint}") from None

    def _as_in_header(self, names: Sequence[str]) -> Iterator[str]:
        known, rest = {name.casefold() for name in self.names}, [" ".join(name.split()) for name in names]
        aliases = {f"column {i + 1}": self.names[i] for i in self._unnamed}
        aliases |= {mark + self.names[0].lstrip("#%"): self.names[0] for mark in ("", "#", "%", "% ")}
        while rest:
            # A command line splits a list at its commas, and with it a name that holds one.
            wholes = (
                (whole, count)
                for count in range(2, min(len(rest), _PARTS) + 1)
                for whole in (", ".join(rest[:count]), ",".join(rest[:count]))
                if whole in self.names and not known.issuperset(map(str.casefold, rest[:count]))
            )
            name, count = next(wholes, (rest[0], 1))
            yield name if name.casefold() in known else aliases.get(name, name)
            del rest[:count]

    def data_columns(self, left_out: set[int]) -> list[int]:
        """All but those without a name that are empty, or that come first and hold row names."""
        columns = [i for i in range(len(self.names)) if i not in self._unnamed or (self._cells[:, i] != "").any()]
        unasked = self._unnamed.intersection(columns) - left_out
        if 0 in unasked and (self._head.lacks_first_name or are_row_names(self._cells[:, 0].tolist())):
            self._notes.append("left out the row names in column 1")
            columns.remove(0)
        return columns

    def numbers(self, columns: list[int], drop_incomplete: bool | None, named: bool) -> Floats:
        """Convert these columns. Where `drop_incomplete` is None, a missing value stays, as NaN."""
        for column in columns:
            name = self.names[column]
            if self.names.count(name) > 1:
                places = " and ".join(str(i + 1) for i, other in enumerate(self.names) if other == name)
                raise GpbenchError(f"the header names columns {places} {name!r}; rename one")
            if column in self._unnamed and not named:
                raise GpbenchError(f"{name} has no name in the header (row numbers?); name it, or ignore {name!r}")
        decimal = self._decimal_mark(columns)
        numbers = np.empty((len(self._cells), len(columns)))
        for place, column in enumerate(columns):
            numbers[:, place] = self._convert(column, decimal)
        self.row_numbers = self.row_numbers[~np.isnan(numbers).any(axis=1)] if drop_incomplete else self.row_numbers
        return self._complete_rows(numbers, columns, drop_incomplete)

    def _text(self, column: int) -> NDArray[Any]:
        return self._cells[:, column][~self._stored[:, column]]

    def _decimal_mark(self, columns: list[int]) -> str:
        cells = chain.from_iterable(map(self._text, columns))
        others = map(self._text, set(range(len(self.names))) - set(columns))
        self.decimal = self.decimal or decimal_mark(cells, self._source.separator, others, self._usual_decimal)
        if self.decimal == ",":
            self._notes.append("decimal commas")
        elif self.decimal and self._usual_decimal == ",":
            self._notes.append("decimal points, unlike the training table")
        return self.decimal or "."

    def _convert(self, column: int, decimal: str) -> Floats:
        stored, values = self._stored[:, column], np.empty(len(self._cells))
        values[stored] = self._cells[:, column][stored].astype(float)
        values[~stored] = self._convert_text(self._text(column), np.flatnonzero(~stored), column, decimal)
        return values

    def _convert_text(self, cells: NDArray[Any], rows: NDArray[np.intp], column: int, decimal: str) -> Floats:
        # Plain numbers are read in one call. Python's float() would also take 1_0 and inf, which are not.
        with suppress(ValueError):
            if not any((np.strings.find(cells, mark) >= 0).any() for mark in ("_." if decimal == "," else "_")):
                values = np.strings.replace(cells, ",", ".").astype(float) if decimal == "," else cells.astype(float)
                if np.isfinite(values).all():
                    return np.asarray(values)
        values = np.array([self._convert_cell(c, row, column, decimal) for row, c in zip(rows, cells, strict=True)])
        if (percent := np.strings.endswith(cells, "%")).any():
            if (bare := ~percent & (np.abs(values) > 0)).any():
                where = self._where(rows[bare][0], column)
                raise GpbenchError(f"{where}: {cells[bare][0]!r:.40} lacks the % that others have; write all one way")
            self._notes.append(f"{cells[percent][0]} in {self.names[column]!r} is {values[percent][0]}")
        return values

    def _where(self, row: int, column: int) -> str:
        return f"row {self._row_numbers[row]}, column {self.names[column]!r}"

    def _convert_cell(self, cell: str, row: int, column: int, decimal: str) -> float:
        if is_missing(cell):
            return np.nan
        value = to_number(cell, decimal)
        if value is not None and np.isfinite(value):
            return value
        where = f"{self._where(row, column)}: {cell!r:.40}"
        if value is None and is_number(cell):
            raise GpbenchError(f"{where} does not go with the decimal mark {decimal!r}; write all numbers one way")
        raise GpbenchError(f"{where} is no finite number; mend it, or leave the column out with ignore or columns")

    def _complete_rows(self, numbers: Floats, columns: list[int], drop: bool | None) -> Floats:
        missing = np.isnan(numbers)
        incomplete = missing.any(axis=1)
        if drop is None or not incomplete.any():
            return numbers
        row, place = np.argwhere(missing)[0]
        where = self._where(row, columns[place])
        if not drop:
            remedy = "fill it in, ignore the column, or set drop_incomplete"
            raise GpbenchError(f"{where} has no value ({incomplete.sum()} of {len(numbers)} rows lack one); {remedy}")
        if incomplete.all():
            raise GpbenchError(f"no row is complete, starting with {where}; ignore the columns that are empty")
        self._notes.append(f"dropped {incomplete.sum()} incomplete (the first is {where})")
        return numbers[~incomplete]

    def as_columns(self, numbers: Floats) -> Columns:
        gaps = np.asarray(np.isnan(numbers).any(axis=1) if numbers.size else (self._cells == "").all(axis=1))
        return Columns(numbers, gaps, self.row_numbers, self._header, (row.tolist() for row in self._cells))

    def summary(self, rows: int) -> str:
        return "; ".join([f"{self._notes[0]}: {rows:,} row{'s' * (rows != 1)}", *self._notes[1:]])
