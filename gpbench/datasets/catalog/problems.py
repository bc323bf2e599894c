"""The built-in problems, read from the data files beside this one."""

import tomllib
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import Any

from gpbench.datasets.catalog import laws
from gpbench.datasets.catalog.entry import Entry, File, Source, read_index
from gpbench.datasets.catalog.families import FAMILIES, entries_of, family_of
from gpbench.datasets.definitions import CatalogProblem, Definition, FormulaProblem
from gpbench.errors import GpbenchError, lookup

_PMLB_URL = "https://media.githubusercontent.com/media/EpistasisLab/pmlb/{commit}/datasets/{name}/{name}.tsv.gz"
_NIST_URL = (
    "https://raw.githubusercontent.com/lmfit/lmfit-py/fe389bbbd1fe936cd73742bd81fc6fce7ac92858/NIST_STRD/{name}.dat"
)
_NIST_PREAMBLE = 60  # lines, which hold the certified values


def _read_toml(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text(encoding="utf-8"))


@cache
def catalog() -> dict[str, Entry]:
    entries = {name: Entry.check(table, name) for name, table in _read_toml("published.toml").items()}
    entries |= {name: Entry.check(table, name) for name, table in _read_toml("synthetic.toml").items()}
    entries |= chain(laws.feynman(), laws.strogatz(), laws.srsd(), _pmlb(), _nist())
    return entries | dict(laws.first_principles(entries))


def _pmlb() -> Iterator[tuple[str, Entry]]:
    for row in read_index("pmlb.tsv"):
        entry = Entry(
            description=f"{row['name']} from the Penn Machine Learning Benchmarks",
            citation="romano2021",
            licence="PMLB's repository is under the MIT licence; each dataset keeps its own terms",
            sources=(Source(files=(File(urls=(_PMLB_URL.format(**row),), sha256=row["sha256"]),)),),
            rows=int(row["rows"]),
            feature_count=int(row["features"]),
            target="target",
            srbench_name=row["name"],
        )
        yield f"pmlb:{row['name']}", entry


def _nist() -> Iterator[tuple[str, Entry]]:
    for row in read_index("nist.tsv"):
        file, columns = File(urls=(_NIST_URL.format(**row),), sha256=row["sha256"]), tuple(row["columns"].split())
        entry = Entry(
            description=f"{row['name']} from NIST's Statistical Reference Datasets for nonlinear regression",
            citation="mccullough1998",
            licence="In the public domain, as a work of the US government",
            sources=(Source(files=(file,), preamble=_NIST_PREAMBLE),),
            rows=int(row["rows"]),
            columns=columns,
            feature_count=len(columns) - 1,
            target="y",
            form=row["form"],
        )
        yield f"nist:{row['name']}", entry


def find(name: str) -> tuple[str, Entry]:
    entries = _entries_for(name)
    if name not in entries:
        if (prefix := name.casefold()) in prefixes():
            raise GpbenchError(f"{prefix} is a family; write '{prefix}:*' for all of it, or {prefix}:NAME for one")
        name = lookup(name, entries, "dataset")
    return name, entries[name]


@cache
def prefixes() -> list[str]:
    """Those of the families' names, such as feynman."""
    return [*dict.fromkeys(name.partition(":")[0] for name in catalog() if ":" in name), *FAMILIES]


def _entries_for(name: str) -> dict[str, Entry]:
    """Those among which a name or a pattern is sought. A fetched family is fetched only for its own names."""
    family = family_of(name)
    return entries_of(family) if family else catalog()


def is_called(name: str, pattern: str) -> bool:
    """Whether a problem goes by this name, group or pattern with * and ?, whatever the case."""
    entry, pattern = catalog().get(name), pattern.strip().casefold().replace("[", "[[]")
    return fnmatchcase(name.casefold(), pattern) or bool(entry and entry.group and entry.group == pattern)


def stands_for_several(name: str) -> bool:
    """Whether this is a group, or a pattern that fits some of the catalog."""
    if "*" in name or "?" in name:
        return any(is_called(known, name) for known in _entries_for(name))
    return name.casefold() in _groups()


@cache
def _groups() -> set[str]:
    return {entry.group for entry in catalog().values() if entry.group}


def find_all(pattern: str) -> list[str]:
    return [name for name in _entries_for(pattern) if is_called(name, pattern)] or [find(pattern)[0]]


def entry_of(name: str, definition: Definition) -> Entry | None:
    """The shipped entry that a suite's problem comes from. A formula of the user's own may bear a catalog's name."""
    if isinstance(definition, CatalogProblem):
        return catalog().get(definition.dataset)
    entry = catalog().get(definition.seeded_as or name)
    same = entry and isinstance(definition, FormulaProblem) and entry.problem.get("formula") == definition.formula
    return entry if same else None


def problem_table(name: str) -> dict[str, Any]:
    """A catalog entry as a suite's `[problems.NAME]` table."""
    name, entry = find(name)
    return ({"dataset": name} if entry.sources else {}) | entry.problem


@cache
def references() -> dict[str, dict[str, str]]:
    """BibTeX fields by citation key."""
    return _read_toml("references.toml")


def cite(key: str) -> str:
    fields = references()[key]
    venue = fields.get("journal") or fields["booktitle"]
    authors = fields["author"].replace("{", "").replace("}", "")
    authors = authors.replace(" and ", ", ", authors.count(" and ") - 1)
    return f"{authors} ({fields['year']}). {fields['title']}. {venue}."
