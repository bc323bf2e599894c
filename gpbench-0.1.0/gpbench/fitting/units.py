"""The columns' units: where they are written, and what dimensions they have."""

import logging
import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import Any

from gpbench.errors import GpbenchError, lookup
from gpbench.search.brief import Dimensions

log = logging.getLogger(__name__)

_LONGEST, _HIGHEST = 100, 24  # characters, and powers
_IN_HEADER = re.compile(r".*?\S\s*(?:\((.*)\)|\[(.*)\])")
_CELSIUS = re.compile(r"(?:deg(?:ree)?s?[_ ]?|°\s?)[CF]|℃|℉|[cC]elsius|[fF]ahrenheit")
# Only dimensions matter, so a unit that pint lacks or takes for another may stand as any of its kind.
_STAND_INS = {
    r"M_?(?i:sun|sol|earth|jup)|M_?[☉⊙⊕]|(?:sol|earth|jupiter)Mass": "kg",
    r"R_?(?i:sun|sol|earth|jup)|R_?[☉⊙⊕]|(?:sol|earth|jupiter)Rad|AU|lyr": "m",
    r"L_?(?i:sun|sol)|L_?[☉⊙]|solLum": "W",
    r"[mµμuk]?Jy|jansky": "(kg/s/s)",
    r"m?mag|dex|dB|pp[bt]|counts|none": "dimensionless",
    _CELSIUS.pattern: "K",
}
_POWER = r"\*\*\s*(?:[-+]?[0-9]{1,2}(?:\.[0-9]{1,6})?|\([-+]?[0-9]{1,2}(?:\.[0-9]{1,6}|/[1-9][0-9]?)?\))"
_LEXEME = re.compile(
    rf"(?P<power>{_POWER})(?![\w.]|\s*\*\*)|(?P<number>[0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?)|[^\W\d]\w*|\*(?!\*)|[/() ]"
)


def units_of(texts: Iterable[str], row: Mapping[str, str | None]) -> dict[str, str]:
    """Read lists such as "v=km/s, D=Mpc". `row` has each column, with its cell in the table's row of units."""
    own: dict[str, str] = {}
    given: dict[str, str] = {}
    for text in texts:
        pending: list[str] = []
        for piece in filter(str.strip, text.split(",")):
            if not pending and piece.strip().casefold() == "table":
                own = _in_table(row)
            elif "=" in piece:  # what came before it is part of a name with commas
                name, _, unit = ",".join([*pending, piece]).rpartition("=")
                column, pending = lookup(name.strip(), row, "column in the units"), []
                if given.setdefault(column, unit.strip()) != unit.strip():
                    raise GpbenchError(f"{column!r} is given two units; keep one")
            else:
                pending.append(piece)
        if pending or not text.strip(", "):
            raise GpbenchError(f'units are written as "v=km/s, D=Mpc", or as table; got {",".join(pending)!r:.60}')
    return own | given


def _in_table(row: Mapping[str, str | None]) -> dict[str, str]:
    found = {name: cell for name, cell in row.items() if cell is not None}
    for name in row:
        if not found.get(name) and len(name) < 10 * _LONGEST and (match := _IN_HEADER.fullmatch(name)):
            found[name] = match[1] or match[2] or ""
    if not found:
        raise GpbenchError('the table has no row of units, nor headers such as "v (km/s)"; write --units "v=km/s, ..."')
    return found


def dimensions_of(units: Mapping[str, str], variables: Sequence[str], target: str) -> Dimensions:
    columns = [*variables, target]
    if lacking := [name for name in columns if name not in units]:
        raise GpbenchError(
            f"no unit is given for {', '.join(map(repr, lacking[:8]))}; every column in use needs one, "
            f'so write "{lacking[0]}=1" for a pure number'
        )
    powers = [_powers(name, units[name]) for name in columns]
    bases = sorted({base for own in powers for base in own})
    *inputs, last = (tuple(own.get(base, Fraction()) for base in bases) for own in powers)
    return Dimensions(tuple(inputs), last)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _powers(column: str, unit: str) -> dict[str, Fraction]:
    fault = f"cannot read the unit {unit!r:.60} of {column!r}"
    text = _harmless(unit) if len(unit) <= _LONGEST else None
    if text is None:
        raise GpbenchError(f"{fault}; write it like kg*m/s^2, or as 1 for a pure number")
    try:
        powers = dict(_registry().parse_units(text).dimensionality)
    except Exception as error:  # pint lets through whatever its tokenizer and its arithmetic raise
        names = getattr(error, "unit_names", None)
        cause = f": {names[0]!r} is unknown" if names else ""
        raise GpbenchError(f"{fault}{cause}; write any unit of the same kind, or 1 for a pure number") from None
    if not all(abs(power) <= _HIGHEST for power in powers.values()):
        raise GpbenchError(f"{fault}; its powers must be at most {_HIGHEST}")
    if _CELSIUS.fullmatch(unit.strip("[]() ")):
        log.warning("Note: %r is in %s, whose zero is arbitrary. A law may be simpler in kelvin.", column, unit)
    return {base: Fraction(power).limit_denominator(100) for base, power in powers.items()}


def _harmless(unit: str) -> str | None:
    """The unit with each factor made 1 and only short numbers as powers, as pint would work out 9**9**9."""
    from pint.util import string_preprocessor

    text = re.sub(r"^\[(.*)\]$", r"\1", unit.strip()).replace("−", "-").replace("%", " percent ").strip()
    if not text.strip("-–()"):
        return ""
    text = re.sub(r"(?<=[^\W\d])(?<![0-9.][eE])(-?[1-9])(?![\w])", r"^\1", text)  # m2, s-1
    text = re.sub(r"(?<=[^\W\d])\.(?=[^\W\d])|(?<=[0-9])\.(?=[A-DF-Za-df-z])|[×⋅]", "*", text)  # N.m
    for pattern, stand_in in _STAND_INS.items():
        text = re.sub(rf"(?<![^\W\d])(?:{pattern})(?![A-Za-z_])", stand_in, text)
    text = string_preprocessor(text.replace("{", "(").replace("}", ")"))
    lexemes = list(_LEXEME.finditer(text))
    if "".join(lexeme[0] for lexeme in lexemes) != text:
        return None
    return "".join("1" if lexeme["number"] else lexeme[0] for lexeme in lexemes)
