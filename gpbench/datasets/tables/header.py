"""Which of a table's first rows is the header, and which rows are no data."""

import re
import statistics
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise

from gpbench.datasets.tables.cells import COMMENT_MARKS, Cells, Row
from gpbench.datasets.tables.numbers import is_missing, is_number, is_word
from gpbench.errors import GpbenchError

_HEAD = 200
_HEAD_WITH_COMMENTS = 2000
_SYMBOL = 3  # a name of so few letters may also be a unit


def is_marked(cells: list[str]) -> bool:
    return cells[0].lstrip().startswith(COMMENT_MARKS) and not is_missing(cells[0])


def first_rows(rows: Iterator[Row]) -> list[Row]:
    """Those among which the header is sought. Some instruments write pages of comments before it."""
    head, unmarked = [], 0
    for row in islice(rows, _HEAD_WITH_COMMENTS):
        head.append(row)
        unmarked += not is_marked(row[1])
        if unmarked == _HEAD:
            break
    return head


def are_row_names(cells: Sequence[str], any_order: bool = False) -> bool:
    """Row names differ, and are words or count the rows."""
    if len(set(cells)) < len(cells):
        return False
    if all(cell.isdecimal() and len(cell) < 19 for cell in cells):
        return any_order or (int(cells[0]) <= 1 and all(int(c) - i == int(cells[0]) for i, c in enumerate(cells)))
    return all(map(is_word, cells))


class Head:
    """A table's first rows. `names` is None without a header; the data begins at `rows[start]`."""

    def __init__(self, rows: list[Row], wanted: Sequence[str], source: Cells) -> None:
        self._rows, self._separator = rows, source.separator
        numeric = [cells for _, cells in rows if any(map(is_number, cells))]
        unmarked = [cells for cells in numeric if not is_marked(cells)]
        self._width = statistics.mode([*map(len, reversed(unmarked or numeric)), 0])
        self._labelled = not any(is_number(cells[0]) for cells in unmarked if len(cells) == self._width)
        self.notes: list[str] = []
        self.names: list[str] | None = None
        self.units: list[str] = []  # the first row of them under the header
        self.start = 0
        self.lacks_first_name = False
        at = 0 if source.starts_with_header else self._find_header(wanted)
        if at is not None:
            self.names = self._names(rows[at][1])
            if at > 0:
                self.notes.append(f"header in row {rows[at][0]}")
            self.start = at + 1 if source.starts_with_header else self._skip_units(at + 1)
            self._fit_to_rows(self.names, at)

    def is_comment(self, cells: list[str]) -> bool:
        """A row behind # or % is one, unless it is a row of data with a label such as #7, or with a cell of ####."""
        if not is_marked(cells):
            return False
        lone_mark = self._separator == " " and not cells[0].strip("#%")
        like_data = not lone_mark and len(cells) >= self._width and any(map(is_number, cells[1:]))
        return not (like_data and (self._labelled or bool(re.fullmatch("##+", cells[0]))))

    def data(self, start: int) -> list[list[str]]:
        return [cells for _, cells in self._rows[start:] if not self.is_comment(cells)]

    def _names(self, cells: list[str]) -> list[str]:
        """A header's names. numpy.savetxt and many instruments put a comment's mark first, but %RH is a name."""
        first, *others = (" ".join(cell.split()) for cell in cells)
        if not first.strip("#%"):
            stands_alone = self._separator == " " or len(others) == self._width
            return others if first and others and stands_alone else [first, *others]
        mark = {" ": "[#%]+ ?", "": "# "}.get(self._separator, "#+ ?|%+ ")
        return [first if is_missing(first) else re.sub(f"^(?:{mark})", "", first), *others]

    def _find_header(self, wanted: Sequence[str]) -> int | None:
        """The header is the row of names above the numbers; a title above it is narrower, or lacks the wanted names."""
        rows = [[name for name in self._names(cells) if name] for _, cells in self._rows]
        if rows[0] == [str(i) for i in range(len(rows[0]))] and wanted and {*wanted} <= {*rows[0]}:
            return 0  # pandas numbers the columns that have no names
        plain = [i for i, (_, cells) in enumerate(self._rows) if not self.is_comment(cells)] or [0]
        counts = [sum(map(is_number, cells)) for cells in rows]
        width = statistics.median_high(len(rows[i]) for i in plain[len(plain) // 2 :])
        usual = max(1, statistics.median_high(counts[i] for i in plain[len(plain) // 2 :]))
        # One row of numbers may be a title's year or a header's; two in a row are the data.
        start = next((i for i, j in pairwise(plain) if min(counts[i], counts[j]) >= usual), len(rows))
        folded = {" ".join(name.split()).casefold() for name in wanted}
        shared = [folded & {name.casefold() for name in names} for names in rows]

        def merit(i: int) -> tuple[bool, bool, int, bool, bool]:
            wide = len(rows[i]) >= min(width, 2)
            names_each_column = len(rows[i]) in (width, self._width)  # a column of remarks may be mostly empty
            over_row_names = len(rows[i]) == width - 1
            return (
                wide and bool(shared[i]),
                names_each_column,
                len(shared[i]),
                over_row_names,
                bool(shared[i]) or i in plain,
            )

        worded = [
            i
            for i, names in enumerate(rows[: start + 1])
            if any(map(is_word, names)) and (merit(i)[0] or (counts[i] < usual and (i in plain or merit(i)[1])))
        ]
        highest = max(map(merit, worded), default=None)
        best = [i for i in worded if merit(i) == highest]
        return self._choose(best, rows, shared[best[0]]) if best else None

    def _choose(self, best: list[int], rows: list[list[str]], shared: set[str]) -> int:
        """Of rows that are alike, the last is the header, unless it may be a comment or units: `s, m` under `t, s`."""
        if not shared:
            return best[0]
        first, last = best[0], best[-1]
        first_marked, last_marked = (is_marked(self._rows[i][1]) for i in (first, last))
        may_be_units = max(map(len, shared)) <= _SYMBOL and len(set(rows[first])) == len(rows[last])
        if not (may_be_units if first_marked == last_marked else last_marked):
            return last
        if self._separator != " " and not last_marked:
            return first
        if len({tuple(name.casefold() in shared for name in rows[i]) for i in (first, last)}) > 1:
            numbers = " and ".join(str(self._rows[i][0]) for i in (first, last))
            raise GpbenchError(f"rows {numbers} could each be the header; remove the one that is not")
        return last

    def _skip_units(self, start: int) -> int:
        """Under the header, a row without numbers is no data if it has words where the columns have numbers."""
        data = self.data(start)
        numeric = {column for cells in data for column, cell in enumerate(cells) if is_number(cell)}
        for i, (number, cells) in enumerate(self._rows[start:], start):
            if self.is_comment(cells):
                continue
            words = sum(is_word(cell) for column, cell in enumerate(cells) if column in numeric)
            numbers = [cell.strip() for cell in cells if is_number(cell)]
            units = {cell.strip() for column, cell in enumerate(cells) if column in numeric or cell.strip()}
            dashes = len(cells) > 1 and units == {"-"}
            if not dashes and (set(numbers) - {"1"} or words <= len(numbers)):  # a ratio's unit is 1, or a dash
                break
            self.notes.append(f"skipped row {number} as units ({', '.join(cells):.40})")
            self.units = self.units or [cell.strip() for cell in cells]
            start = i + 1
        return start

    def _fit_to_rows(self, names: list[str], at: int) -> None:
        """Allow for R's header, which has no cell over the row names, and blame a header that fits no row."""
        header, data = self._rows[at][0], self.data(self.start)
        for number, cells in self._rows[:at]:
            if len(cells) == len(names) > 1 and all(map(is_number, cells)):
                raise GpbenchError(f"row {number} is data, but row {header} is a header; keep one, at the top")
        widths = {len(cells) for cells in data}
        if len(widths) != 1 or len(data) < 2 or 2 * sum(bool(cells[-1].strip()) for cells in data) <= len(data):
            return
        [width] = widths
        # Between commas, one cell too many may also be half of a number with a decimal comma.
        if width == len(names) + 1 and are_row_names([cells[0].strip() for cells in data], self._separator != ","):
            names.insert(0, "")
            if 0 < len(self.units) < width:
                self.units.insert(0, "")
            self.lacks_first_name = True
        elif any(names[width:]) or (width > len(names) and not data[0][len(names)].startswith("#")):
            spaces = self._separator == " " and width < len(names)
            remedy = "put names with spaces in quotes" if spaces else "give each column one name"
            raise GpbenchError(
                f"the header in row {header} has {len(names)} names, but the rows have {width} cells; {remedy}"
            )
