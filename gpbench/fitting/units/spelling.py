"""One unit, as a scientist writes it, read by Pint. What reads two ways is refused."""

import re
from functools import cache
from typing import Any, NamedTuple

from gpbench.errors import GpbenchError

_LONGEST, _HIGHEST = 100, 24  # characters, and powers

# The IAU's nominal values.
_ASTRONOMY = (
    "solar_mass = 1.98841e30 kg",
    "earth_mass = 5.97217e24 kg",
    "jupiter_mass = 1.89812e27 kg",
    "solar_radius = 6.957e8 m",
    "earth_radius = 6.3781e6 m",
    "jupiter_radius = 7.1492e7 m",
    "solar_luminosity = 3.828e26 W",
    "jansky = 1e-26 W / m**2 / Hz = Jy",
)
# What Pint lacks, or takes for another unit.
_SPELLINGS = {
    r"M_?(?i:sun|sol|☉|⊙)|solMass": "solar_mass",
    r"M_?(?i:earth|⊕)|earthMass": "earth_mass",
    r"M_?(?i:jup)|jupiterMass": "jupiter_mass",
    r"R_?(?i:sun|sol|☉|⊙)|solRad": "solar_radius",
    r"R_?(?i:earth|⊕)|earthRad": "earth_radius",
    r"R_?(?i:jup)|jupiterRad": "jupiter_radius",
    r"L_?(?i:sun|sol|☉|⊙)|solLum": "solar_luminosity",
    r"AU": "astronomical_unit",
    r"lyr": "light_year",
    r"(?:deg(?:ree)?s?[_ ]?|[°º]\s?|o)C|℃|[cC]elsius": "degC",
    r"(?:deg(?:ree)?s?[_ ]?|[°º]\s?|o)F|℉|[fF]ahrenheit": "degF",
    r"(?:deg(?:ree)?s?[_ ]?|[°º]\s?)K": "K",
}
# Pure numbers that no factor turns into one another. A cell's own % has been taken as a hundredth already.
_SCALES = r"m?mag|dex|dB|pH|pp[bt]|counts|none|percent"
# To Pint, Nm is a yarn's count, and Pas is several pascals.
_PRODUCT = re.compile(r"(?<!\w)([kMmµμu]?(?:N|J|W|V|A|Pa|Ω))([ms])(?![^\W\d])(\*\*(?:\([^()]*\)|[-+]?[0-9.]+))?")

_TEMPERATURE = r"T(?:_?\w{1,3})?|[Δd]T|θ|(?i:.*temp.*)"
# A symbol's meanings, each with the names of the columns in which it can have no other.
_TWO_MEANINGS = {
    "C": {"degC": _TEMPERATURE, "coulomb": r"[qQ]\d?|(?i:.*charge.*)"},
    "F": {"degF": _TEMPERATURE, "farad": r"C\d?|(?i:.*capacit.*)"},
}
_TWO_READINGS = {
    r"(?<!\w)mb(?!\w)": "mb may be a millibar or a millibarn; write mbar or millibarn",
    r"(?<!\w)a\*u(?!\w)": "a.u. may be arbitrary, astronomical or atomic units; write 1, AU or the unit itself",
    r"(?<!\w)Nm\*\*\(?3": "Nm3 may be normal cubic metres; write m^3 or N*m^3",
}
_TWO_READINGS_AMONG_OTHERS = {
    "mK": "mK may be a millikelvin, or metres times kelvins; write millikelvin, or (m*K)",
    "ms": "ms may be a millisecond, or metres times seconds; write millisecond, or m and s apart, as in m*s^-1",
}
_ACCELERATION = re.compile(r"a_?[xyz]?|(?i:acc.*)")

_POWER = r"\*\*\s*(?:[-+]?[0-9]{1,2}(?:\.[0-9]{1,6})?|\([-+]?[0-9]{1,2}(?:\.[0-9]{1,6}|/[1-9][0-9]?)?\))"
_LEXEME = re.compile(
    rf"(?P<power>{_POWER})(?![\w.]|\s*\*\*)|(?P<number>[0-9]+\.?[0-9]*(?:[eE][-+]?[0-9]+)?)|[^\W\d]\w*|\*(?!\*)|[/() ]"
)


class TwoReadingsError(GpbenchError):
    """The text is a unit, but which one is in doubt."""


class Unit(NamedTuple):
    pint: Any
    is_exact: bool  # or else only its dimensions are known, as of 1e10 kg or dB

    def __str__(self) -> str:
        if self.pint == registry().dimensionless:
            return "a pure number"
        return f"{self.pint:D}".replace(" ** ", "^").replace("delta_", "").replace("_", " ")


@cache
def registry() -> Any:
    import pint

    units: Any = pint.UnitRegistry()
    for definition in _ASTRONOMY:
        units.define(definition)
    return units


def read_unit(unit: str, column: str, quantity: str) -> Unit:
    """`quantity` is the column's name without its unit. It tells Celsius from coulombs."""
    try:
        return _read(unit, quantity)
    except GpbenchError as error:
        raise type(error)(f"cannot read the unit {unit!r:.60} of {column!r}: {error}") from None


def _read(unit: str, quantity: str) -> Unit:
    text = _spelled_out(unit) if len(unit) <= _LONGEST else "?"
    lexemes = list(_LEXEME.finditer(text))
    if "".join(lexeme[0] for lexeme in lexemes) != text:
        raise GpbenchError("write it like kg*m/s^2, or as 1 for a pure number")
    _refuse_two_readings(text, quantity)
    has_factor = any(lexeme["number"] not in (None, "1") for lexeme in lexemes)
    # Each factor is made 1, and only short numbers pass as powers, as Pint would work out 9**9**9.
    text = "".join("1" if lexeme["number"] else _meaning(lexeme[0], quantity) for lexeme in lexemes)
    text, scales = re.subn(rf"\b(?:{_SCALES})\b", "dimensionless", _PRODUCT.sub(r"(\1*\2\3)", text))
    try:
        parsed = registry().parse_units(text)
        powers = parsed.dimensionality.values()
    except Exception as error:  # Pint lets through whatever its tokenizer and its arithmetic raise
        names = getattr(error, "unit_names", None)
        cause = f"{names[0]!r} is unknown; " if names else ""
        raise GpbenchError(f"{cause}write any unit of the same kind, or 1 for a pure number") from None
    if not all(abs(power) <= _HIGHEST for power in powers):
        raise GpbenchError(f"its powers must be at most {_HIGHEST}")
    return Unit(parsed, not (has_factor or scales))


def _spelled_out(unit: str) -> str:
    """With Pint's names, and every product and power written as in Python."""
    from pint.util import string_preprocessor

    text = re.sub(r"^\[(.*)\]$", r"\1", unit.strip()).replace("−", "-").replace("%", " percent ").strip()
    if not text.strip("-–()"):
        return ""
    text = re.sub(r"(?<=m[23²³])(?=[^\W\d²³])", " ", text)  # m2K
    text = re.sub(r"(?<=[^\W\d])(?<![0-9.][eE])(-?[1-9])(?![\w])", r"^\1", text)  # m2, s-1
    text = re.sub(r"(?<=[^\W\d])\.(?=[^\W\d])|(?<=[0-9])\.(?=[A-DF-Za-df-z])|[×⋅]", "*", text)  # N.m
    for pattern, name in _SPELLINGS.items():
        text = re.sub(rf"(?<![^\W\d])(?:{pattern})(?![A-Za-z_])", name, text)
    return string_preprocessor(text.replace("{", "(").replace("}", ")").removesuffix("."))


def _refuse_two_readings(text: str, quantity: str) -> None:
    for pattern, complaint in _TWO_READINGS.items():
        if re.search(pattern, text):
            raise TwoReadingsError(complaint)
    symbols = re.findall(r"[^\W\d]\w*", re.sub(r"\d[eE]", "", text))
    for symbol, complaint in _TWO_READINGS_AMONG_OTHERS.items():
        if symbol in symbols and (len(symbols) > 1 or f"{symbol}**" in text):
            raise TwoReadingsError(complaint)
    if text == "g" and _ACCELERATION.fullmatch(quantity):
        raise TwoReadingsError("g may be a gram or the Earth's gravity; write gram or gravity")
    if _multiplies_after_dividing(text):
        raise TwoReadingsError(
            "what follows the slash may all divide, or only its first part; write J/(kg*K) or J*K/kg"
        )


def _multiplies_after_dividing(text: str) -> bool:
    has_divided = [False]  # within each open bracket
    for sign in re.findall(r"\*\*|[*/()]", text):
        if sign == "(":
            has_divided.append(False)
        elif sign == ")" and len(has_divided) > 1:
            has_divided.pop()
        elif sign == "/":
            has_divided[-1] = True
        elif sign == "*" and has_divided[-1]:
            return True
    return False


def _meaning(symbol: str, quantity: str) -> str:
    meanings = _TWO_MEANINGS.get(symbol)
    if meanings is None:
        return symbol
    for meaning, names in meanings.items():
        if re.fullmatch(names, quantity):
            return meaning
    raise TwoReadingsError(f"{symbol} has two meanings; write {' or '.join(meanings)}")
