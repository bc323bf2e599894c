"""Turns each table of `[problems]` that stands for several problems into a table for each."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from gpbench.datasets.catalog.families import family_of
from gpbench.datasets.catalog.problems import find_all, stands_for_several
from gpbench.datasets.definitions import KINDS
from gpbench.engine.random import derive_seed
from gpbench.errors import GpbenchError
from gpbench.schema import whole
from gpbench.suites.tables import Table, merge


class Spread(NamedTuple):
    problems: Table
    samples: dict[str, Any]  # the size of each pattern's sample, by the pattern in lower case
    passed_over: set[str]  # the problems that a sample left out


def spread(problems: Table, inherited_samples: Mapping[str, Any]) -> Spread:
    """A group, a pattern or a catalog gives its table to each problem that it stands for. A name's own table wins.

    A pattern of which the parent suite took a sample stands for that sample, unless it asks for another.
    """
    found = Spread({}, dict(inherited_samples), set())
    single: Table = {}
    for name, table in problems.items():
        try:
            if (members := _members(name, table)) is None:
                single[name] = table
            else:
                _add_members(found, name, table, members)
        except GpbenchError as error:
            raise GpbenchError(f"problems.{name}: {error}") from None
    spelling = {name.casefold(): name for name in found.problems}
    for name, table in single.items():
        name = spelling.get(name.casefold(), name)
        found.problems[name] = merge(found.problems.get(name, {}), table)
    found.passed_over.difference_update(found.problems)
    return found


def _add_members(found: Spread, pattern: str, table: Table, members: Table) -> None:
    if "sample" in table:
        found.samples[pattern.casefold()] = whole(table["sample"])
    chosen = _sample([*members], found.samples.get(pattern.casefold(), len(members)))
    if "sample" in table:
        found.passed_over.update(members.keys() - {*chosen})
    shared = {key: value for key, value in table.items() if key not in ("catalog", "sample")}
    for member in chosen:
        found.problems[member] = merge(found.problems.get(member, {}), merge(members[member], shared))


def names_catalog_entry(problem: Table) -> bool:
    """Whether a problem's table only changes the entry that bears its name."""
    return not problem.keys() & {*KINDS, "target", "variables"}


def _members(name: str, table: Table) -> Table | None:
    """The tables of the problems that this one stands for, or None if it is just one problem."""
    if "catalog" in table:
        return _laws_in(table["catalog"], name)
    if names_catalog_entry(table) and stands_for_several(name):
        return {member: {} for member in find_all(name)}
    return None


def _laws_in(file: object, family: str) -> Table:
    from gpbench.datasets.catalog.symbolic_data import read_catalog  # workers need no YAML

    if not isinstance(file, str):
        raise GpbenchError('catalog should name a file, as in catalog = "laws.yaml"')
    if published := family_of(f"{family}:"):
        raise GpbenchError(f"reports would take these laws for {published.title}'s; give the table another name")
    return {name: law.problem for name, law in read_catalog(Path(file), family).items()}


def _sample(names: list[str], size: object) -> list[str]:
    """The names alone decide, so every study gets the same sample, and a smaller one is part of a larger."""
    if type(size) is not int or not 1 <= size <= len(names):
        raise GpbenchError(f"sample should be a whole number from 1 to {len(names):,}; got {size!r:.40}")
    chosen = {*sorted(names, key=lambda name: derive_seed("sample", name.casefold()))[:size]}
    return [name for name in names if name in chosen]
