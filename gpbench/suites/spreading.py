"""Turns each table of `[problems]` that stands for several problems into a table for each."""

from pathlib import Path

from gpbench.datasets.catalog.problems import find_all, stands_for_several
from gpbench.datasets.definitions import KINDS
from gpbench.engine.random import derive_seed
from gpbench.errors import GpbenchError
from gpbench.schema import whole
from gpbench.suites.tables import Table, merge


def spread(problems: Table) -> Table:
    """A group, a pattern or a catalog gives its table to each problem that it stands for. A name's own table wins."""
    members: Table = {}
    single: Table = {}
    for name, table in problems.items():
        try:
            found = _members(name, table)
        except GpbenchError as error:
            raise GpbenchError(f"problems.{name}: {error}") from None
        if found is None:
            single[name] = table
        else:
            members = merge(members, found)
    spelling = {name.casefold(): name for name in members}
    for name, table in single.items():
        name = spelling.get(name.casefold(), name)
        members[name] = merge(members.get(name, {}), table)
    return members


def names_catalog_entry(problem: Table) -> bool:
    """Whether a problem's table only changes the entry that bears its name."""
    return not problem.keys() & {*KINDS, "target", "variables"}


def _members(name: str, table: Table) -> Table | None:
    """The tables of the problems that this one stands for, or None if it is just one problem."""
    if "catalog" in table:
        members = _laws_in(table["catalog"], name)
    elif names_catalog_entry(table) and stands_for_several(name):
        members = {member: {} for member in find_all(name)}
    else:
        return None
    shared = {key: value for key, value in table.items() if key not in ("catalog", "sample")}
    chosen = _sample([*members], whole(table.get("sample", len(members))))
    return {member: merge(members[member], shared) for member in chosen}


def _laws_in(file: object, family: str) -> Table:
    from gpbench.datasets.catalog.symbolic_data import read_catalog  # workers need no YAML

    if not isinstance(file, str):
        raise GpbenchError('catalog should name a file, as in catalog = "laws.yaml"')
    return {name: law.problem for name, law in read_catalog(Path(file), family).items()}


def _sample(names: list[str], size: object) -> list[str]:
    """The names alone decide, so every study gets the same sample, and a smaller one is part of a larger."""
    if type(size) is not int or not 1 <= size <= len(names):
        raise GpbenchError(f"sample should be a whole number from 1 to {len(names):,}; got {size!r:.40}")
    chosen = {*sorted(names, key=lambda name: derive_seed("sample", name.casefold()))[:size]}
    return [name for name in names if name in chosen]
