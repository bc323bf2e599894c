"""Cuts a table into floats that fit a page, without graphicx, by estimating the width of its text."""

import math
from dataclasses import dataclass

from gpbench.models.export.latex_text import MATH
from gpbench.report.document import Cell, Table

TEXT_WIDTH = 340.0  # points; the default article has 345
COLUMN_WIDTH = 228.0  # a two-column article has 229.5
WIDEST_PAGE = 516.0  # across both columns of IEEE's; ACM's has 506, and a two-column article 469
GAP = 7.0
_WIDEST_NAME = 112.0
_WIDEST_HEADER = 75.0
_LINES = 42  # leaves room for a long caption on a page of 550 points
_SPACE = 0.3  # lines, above a group of rows
_RAGGED = 1.15  # times its width, is what text takes once it wraps

# Rounded up from Computer Modern at 8 points, which \footnotesize gives in a 10-point paper.
_WIDTHS = {
    **dict.fromkeys(" .,:;'![]|ijlf", 2.9),
    **dict.fromkeys("()-rstI_", 3.4),
    **dict.fromkeys("0123456789/*acegoz?²–†", 4.3),
    **dict.fromkeys("bdhknpquvxy$", 4.8),
    **dict.fromkeys("ABCDEFGHJKLNOPQRSTUVXYZ+=<>±−✗&", 6.7),
}


@dataclass(frozen=True)
class Column:
    index: int
    width: float
    wraps: bool


def text_width(cell: Cell) -> float:
    width = sum(_WIDTHS.get(char, 8.8 if ord(char) < 0x400 or char in MATH else 42) for char in cell.text)
    return width * (1.16 if cell.bold else 1)


def panels(table: Table, room: float = TEXT_WIDTH) -> list[list[Column]]:
    """Deal the columns into as few even panels as fit the page. Each repeats the stubs."""
    columns = [_natural(table, index) for index in range(len(table.header))]
    if table.prose:
        return [_share_out(table, columns)]
    stubs, data = columns[: table.stubs], columns[table.stubs :]
    for count in range(1, len(data)):
        size = math.ceil(len(data) / count)
        dealt = [stubs + data[start : start + size] for start in range(0, len(data), size)]
        if all(width(panel) <= room for panel in dealt):
            return dealt
    return [[*stubs, column] for column in data]


def width(panel: list[Column]) -> float:
    return sum(column.width + GAP for column in panel) - GAP


def _natural(table: Table, index: int) -> Column:
    body = max((text_width(row[index]) for row in table.rows + table.footer), default=0)
    head = text_width(Cell(table.header[index]))
    limit = math.inf if index in table.prose else _WIDEST_NAME if index < table.stubs else max(body, _WIDEST_HEADER)
    return Column(index, min(max(body, head), limit), max(body, head) > limit)


def _share_out(table: Table, columns: list[Column]) -> list[Column]:
    """Give the columns of words what the others leave, narrowing the widest first."""
    wordy = sorted((column for column in columns if column.index in table.prose), key=lambda column: column.width)
    room = TEXT_WIDTH - width(columns) + sum(column.width for column in wordy)
    for place, column in enumerate(wordy):
        share = min(column.width, room / (len(wordy) - place))
        columns[column.index] = Column(column.index, share, share < column.width)
        room -= share
    return columns


def note_lines(table: Table) -> int:
    return math.ceil(text_width(Cell(" ".join(table.notes))) / COLUMN_WIDTH)


def pages(table: Table, panel: list[Column]) -> list[range]:
    """Deal the rows into even pages, and keep each group of rows whole if it fits one."""
    heights = []
    for i, cells in enumerate(table.rows):
        tallest = max(math.ceil(_RAGGED * text_width(cells[c.index]) / c.width) if c.wraps else 1 for c in panel)
        is_spaced = table.starts_group(i) and (table.stubs > 1 or table.prose)
        heights.append(tallest + _SPACE if is_spaced else tallest)
    lines = max(_LINES - note_lines(table), _LINES // 4)
    target = sum(heights) / math.ceil(sum(heights) / lines) if heights else 0
    starts, used = [0], 0.0
    for row, height in enumerate(heights):
        if used and ((used >= target - 0.5 and table.starts_group(row)) or used + height > lines + 2):
            starts.append(row)
            used = 0
        used += height
    return [range(start, end) for start, end in zip(starts, [*starts[1:], len(heights)], strict=True)]
