"""What a column holds besides measurements: names, yes and no, dates, or the rows' numbers."""

import re
from collections.abc import Sequence

import numpy as np

from gpbench.datasets.tables.headings import read_heading
from gpbench.datasets.tables.numbers import is_number
from gpbench.datasets.tables.times import is_time
from gpbench.engine.arrays import Floats

# With what spreadsheets in other languages write for TRUE and FALSE.
_YES = "true t yes y on wahr ja vrai oui verdadero verdadeiro vero sí si sim waar"
_NO = "false f no n off falsch nein faux non falso não onwaar nee"
FLAGS = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys(_NO.split(), 0.0)

# A number with something around it, such as 5 kg, <0.1, $3 or EUR 4.50. A name such as S12 or Run 3 is none.
_AMOUNT = re.compile(r"[^\w#]*\d.*|(?:[A-Z]{1,2}\$|USD|EUR|GBP|CHF) ?\d.*|\D+ [-−]?\d+[.,]\d+|[-+]?(?i:inf|infinity)")
_CODE = re.compile(r"\d+[-_/]\w*[^\W\d]\w*")  # such as 2024-A, which only begins like an amount

_THING = r"row|line|record|entry|item|case|obs|observation|sample|specimen|subject|patient|participant|serial|lfd"
_NUMBER = r"id|idx|index|no|nr|num|number|nummer|n°|nº|#"
_MAY_BE_A_QUANTITY = ("number", "num", "sample")  # alone, as the number of things bought or a signal's time
_ROW_NUMBER = re.compile(
    rf"(?i:(?:{_THING}|s|sl|sr|run|test)\W*_?(?:{_NUMBER})|{_THING}|{_NUMBER}|.*[\W_]id)\.?|.*[a-z]I[Dd]"
)
_STEP = re.compile(
    r"(?i).*(?:time|step|year|month|week|day|date|hour|min|sec|age|period|cycle|epoch|generation|iter|rank|order).*"
)
_SYMBOL = 2  # a name of so few letters, such as n or x1, is a variable's
_SPARSEST = 2  # with some rows deleted, their numbers still span at most so many times the rows
_FEWEST_SORTED = 8  # fewer targets may well be in order by chance


def are_flags(cells: Sequence[str]) -> bool:
    """Whether most say yes or no and both occur, so that the others are slips, or all are one such word."""
    values = [FLAGS[word] for cell in cells if (word := cell.casefold()) in FLAGS]
    if len(set(values)) == 2:
        return 2 * len(values) > len(cells)
    # F and N both mean no, but a column of just those two names elements or grades.
    return len(values) == len(cells) and len({cell.casefold() for cell in cells}) == 1


def are_times(cells: Sequence[str]) -> bool:
    """Whether most are dates or times, so that the others are slips."""
    return 2 * sum(map(is_time, cells)) > len(cells)


def are_words(cells: Sequence[str]) -> bool:
    """Whether these cells, of which none is missing, are names or notes. One number among them says otherwise."""
    if not cells or any(map(is_number, cells)):
        return False
    if are_times(cells) or (are_flags(cells) and len({cell.casefold() for cell in cells}) > 1):
        return False
    amounts = sum(bool(_AMOUNT.fullmatch(cell)) and not _CODE.fullmatch(cell) for cell in cells)
    return 2 * amounts <= len(cells)


def is_named_as_row_number(name: str) -> bool:
    return bool(_ROW_NUMBER.fullmatch(name)) and name.casefold() not in _MAY_BE_A_QUANTITY


def numbers_the_rows(name: str, values: Floats) -> bool:
    """Whether both its name and its values say so. The rows may have been sorted, or some deleted, since."""
    present = values[~np.isnan(values)]
    if not is_named_as_row_number(name) or len(present) < 2:
        return False
    are_distinct_and_whole = len(np.unique(present)) == len(present) and not (present % 1).any()
    return are_distinct_and_whole and bool(np.ptp(present) < _SPARSEST * len(present))


def may_rank_the_target(name: str, values: Floats, target: Floats) -> bool:
    """Whether it counts rows that are sorted by the target, under a name that is no symbol, no time and has no unit.

    If the rows were numbered after they were sorted, such a column gives the target away.
    """
    is_quantity = len(name.split()[0]) <= _SYMBOL or _STEP.fullmatch(name) or read_heading(name, ()).unit
    if is_quantity or len(values) < _FEWEST_SORTED:
        return False
    counts = values[0] in (0, 1) and (np.diff(values) == 1).all()
    steps = np.diff(target[~np.isnan(target)])
    return bool(counts and steps.any() and ((steps >= 0).all() or (steps <= 0).all()))
