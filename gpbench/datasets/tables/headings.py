"""The unit in a column's name: `v (km/s)`, `v [km/s]` or `v/(km/s)`."""

import re
from collections.abc import Collection
from typing import NamedTuple

_LONGEST = 1000  # characters; the patterns are slow on a longer name
_BRACKETS = re.compile(r"(.*?[^\s/])(\s*)(?:\((.*)\)|\[(.*)\])")
_SLASH = re.compile(r"([^/]*?[^\s/])\s*/\s*(\(.*\)|[^/]+)")
_DERIVATIVE = re.compile(r"[d∂Δ]\w+\s*/\s*[d∂Δ][A-Za-z]")
_ENDS_IN_UNIT = re.compile(r"(?:.* [mg]|(?:.* )?(?:[kcmµμn][mgJ]|m?mol|m[lL]))/.*")  # as in "speed km/h"
_ARGUMENTS = ("t", "x")  # N(t) is a function of time, and is not in tonnes


class Heading(NamedTuple):
    quantity: str
    unit: str | None = None


def read_heading(name: str, names: Collection[str]) -> Heading:
    """`names` are all the table's. Beside `d` and `t`, neither `d(t)` nor `d/t` has a unit."""
    quantity, unit = _split(name)
    if unit is None:
        return Heading(name)
    others = {_split(other).quantity for other in names if other != name}
    arguments = {argument.strip() for argument in unit.split(",")}
    is_function = name == f"{quantity}({unit})" and arguments <= {*others, *_ARGUMENTS}
    is_ratio = name.endswith(unit) and unit in others and (quantity in others or unit in _ARGUMENTS)
    return Heading(name) if is_function or is_ratio else Heading(quantity, unit)


def _split(name: str) -> Heading:
    if len(name) > _LONGEST:
        return Heading(name)
    slash = _SLASH.fullmatch(name)
    is_grouped = slash and slash[2].startswith("(") and "(" not in slash[1]
    if not is_grouped and (match := _BRACKETS.fullmatch(name)):
        return Heading(match[1], match[3] or match[4] or "")
    if slash and not (_DERIVATIVE.fullmatch(name) or _ENDS_IN_UNIT.fullmatch(name)):
        return Heading(slash[1], slash[2])
    return Heading(name)
