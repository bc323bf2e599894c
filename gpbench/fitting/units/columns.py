"""The columns' units: where they are written, what dimensions they have, and how one converts to another."""

import logging
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction

import numpy as np

from gpbench.datasets.tables.headings import read_heading
from gpbench.engine.arrays import Floats
from gpbench.errors import GpbenchError, lookup
from gpbench.fitting.units.spelling import TwoReadingsError, Unit, read_unit, registry
from gpbench.search.brief import Dimensions

log = logging.getLogger(__name__)

# Names of a temperature itself. Under any other, it may be a rise or a difference, which no offset applies to.
_TEMPERATURE = re.compile(r"T\d?|θ|(?i:temp(?:erature?)?)")
# Pint takes this for the Stefan-Boltzmann constant.
_ONE_SIGMA = re.compile(r"(?:1[- ]?)?(?:\N{GREEK SMALL LETTER SIGMA}|sigma)")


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


def written_unit(name: str, row: Mapping[str, str | None]) -> str | None:
    """A column's unit in the table itself: in the row of units, or else in its name."""
    in_name = None if row[name] else read_heading(name, row).unit
    return row[name] if in_name is None else in_name


def _in_table(row: Mapping[str, str | None]) -> dict[str, str]:
    found = {name: unit for name in row if (unit := written_unit(name, row)) is not None}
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
    read = {name: _read(units[name], name, columns) for name in columns}
    log.info("Units: %s.", "; ".join(f"{name!r}, {units[name] or 1}, is {unit}" for name, unit in read.items()))
    for name, unit in read.items():
        if _zero(unit):
            log.warning(f"Note: {name!r} is in {units[name]}, whose zero is arbitrary. A law may be simpler in kelvin.")
    powers = [_powers(read[name]) for name in columns]
    bases = sorted({base for own in powers for base in own})
    *inputs, last = (tuple(own.get(base, Fraction()) for base in bases) for own in powers)
    return Dimensions(tuple(inputs), last)


def is_unit(text: str) -> bool:
    """A name's brackets may also hold a remark, as in `error (stat)`."""
    if _ONE_SIGMA.fullmatch(text):
        return False
    try:
        read_unit(text, "", "")
    except TwoReadingsError:
        return True
    except GpbenchError:
        return False
    return True


def converted(values: Floats, name: str, unit: str, wanted: str, *, errors_of: str | None = None) -> Floats:
    """The values of the column `name`, which are in `unit`, in the wanted one. It says so, if they change.

    Error bars are differences, and the name of the column that they are the `errors_of` tells what they measure.
    """
    are_differences, measured = errors_of is not None, errors_of or name
    fault = f"{name!r} is in {unit!r:.60}, but is needed in {wanted!r:.60}"
    remedy = f"convert the column, and write {wanted!r:.60} as its unit"
    try:
        source, goal = _read(unit, measured), _read(wanted, measured)
    except GpbenchError as error:
        raise GpbenchError(f"{fault}, and gpbench {error}") from None
    if source.pint.dimensionality != goal.pint.dimensionality:
        raise GpbenchError(f"{fault}, which measures something else; {remedy}")
    if not (source.is_exact and goal.is_exact):
        raise GpbenchError(f"{fault}, and the factor between them is in doubt; {remedy}")
    if source == goal:
        return values
    has_offset = not np.isclose(_zero(source), _zero(goal))
    if has_offset and not (are_differences or _TEMPERATURE.fullmatch(read_heading(name, ()).quantity)):
        raise GpbenchError(f"{fault}, and it may hold temperatures or their differences; {remedy}")
    quantities = registry().Quantity(values, source.pint)
    log.info("Converted %r from %s to %s.", name, source, goal)
    if are_differences:
        zero = registry().Quantity(0.0, source.pint)
        return np.asarray(quantities.m_as(goal.pint) - zero.m_as(goal.pint))
    return np.asarray(quantities.m_as(goal.pint))


def _read(unit: str, name: str, names: Collection[str] = ()) -> Unit:
    return read_unit(unit, name, read_heading(name, names).quantity)


def _zero(unit: Unit) -> float:
    """Where a temperature scale has its zero, in kelvin. Any other unit has it at 0."""
    is_temperature = unit.pint.dimensionality == registry().kelvin.dimensionality
    return float(registry().Quantity(0.0, unit.pint).m_as("kelvin")) if is_temperature else 0.0


def _powers(unit: Unit) -> dict[str, Fraction]:
    return {base: Fraction(power).limit_denominator(100) for base, power in unit.pint.dimensionality.items()}
