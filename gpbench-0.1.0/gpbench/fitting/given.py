"""The formulas that a user gives to start from."""

import re
from difflib import get_close_matches
from typing import NamedTuple

from gpbench.errors import GpbenchError
from gpbench.fitting.request import Task
from gpbench.fitting.unknowns import unknowns_of
from gpbench.models.model import Model

_EQUATION = re.compile(r"((?:[^`=]|`[^`]*`)*+)=(.*)", re.DOTALL)
_SYMBOL = 2  # letters; a name so short is like many others


class Start(NamedTuple):
    text: str
    unknowns: list[str]


def read_start(text: str, task: Task) -> Start:
    try:
        if equation := _EQUATION.fullmatch(text):
            if equation[1].strip().strip("`").casefold() != task.target.casefold():
                raise GpbenchError(f"only the target, {task.target!r}, may stand before the =")
            text = equation[2].strip()
        names = Model.parse(text).variables
        for name in names:
            if name not in task.variables:
                _check_unknown(name, names, task)
        return Start(text, unknowns_of(text, task.variables))
    except GpbenchError as error:
        raise GpbenchError(f"the start {text!r:.60}: {error}") from None


def _check_unknown(name: str, names: tuple[str, ...], task: Task) -> None:
    """A misspelt column would be fitted as a constant, and the fit would only look poor."""
    if name == task.target or name in task.columns:
        role = "the target" if name == task.target else "a column that is no input"
        raise GpbenchError(f"{name!r} is {role}; if you mean an unknown, give it another name")
    unused = [column for column in task.variables if column not in names]
    # A header such as "v (km/s)" is easily typed without its unit.
    spellings = {re.sub(r"\s*[(\[].*", "", column).casefold(): column for column in unused}
    if close := get_close_matches(name.casefold(), spellings, 1, 0.75 if len(name) > _SYMBOL else 1):
        column = spellings[close[0]]
        written = column if column.isidentifier() else f"`{column}`"
        raise GpbenchError(f"{name!r} is no column; write {written}, or give the unknown a name less like it")
