"""The traits of a study's problems: each one's family, its level of noise, and its names elsewhere."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gpbench.datasets.catalog.entry import Entry
from gpbench.datasets.catalog.families import FAMILIES, family_of
from gpbench.datasets.catalog.problems import catalog, entry_of
from gpbench.datasets.definitions import FormulaProblem
from gpbench.suites.suite import Outline

ALL = "All"

_BY_SRBENCH_PREFIX = {"feynman_": "Feynman", "strogatz_": "Strogatz"}
_SRSD = ("SRSD easy", "SRSD medium", "SRSD hard")
_ORDER = ("Feynman", "Strogatz", *_SRSD, *(family.title for family in FAMILIES.values()), "First principles", "Other")


class Condition(NamedTuple):
    """What is done to a problem's rows, or a grid of problems varies. Rates under different ones are not pooled."""

    noise: float
    others: tuple[tuple[str, str], ...] = ()
    relative_noise: float = 0.0
    random_units: bool = False

    def __str__(self) -> str:
        if self.noise:
            return ", ".join([f"noise {self.noise:g}", *self.besides_noise])
        return ", ".join(self.besides_noise if self.relative_noise else ["no noise", *self.besides_noise])

    @property
    def besides_noise(self) -> tuple[str, ...]:
        """In words."""
        words = [f"relative noise {self.relative_noise:g}"] if self.relative_noise else []
        if self.random_units:
            words.append("random units")
        return (*words, *(f"{key} {value}" for key, value in self.others))

    @property
    def is_exact(self) -> bool:
        """Whether the rows are as the law or the table gives them, and so as published results had them."""
        return not (self.noise or self.relative_noise or self.random_units)


class Traits(NamedTuple):
    base: str  # its name, without a grid's values
    family: str
    condition: Condition
    srbench_name: str
    catalog_name: str  # none for a fetched law, as a report reads no fetched catalog
    citation: str = ""
    is_table: bool = False

    @property
    def is_friedman(self) -> bool:
        """Half of SRBench's sets come from one family of formulas, which favours symbolic methods."""
        return "_fri_" in self.srbench_name


def traits_of(suite: Outline, name: str) -> Traits:
    definition, point = suite.problems[name], suite.problem_grids.get(name)
    base, condition = point.grid if point else name, _condition(suite, name)
    is_table = not isinstance(definition, FormulaProblem)
    if (fetched := family_of(base)) and not is_table:
        return Traits(base, fetched.title, condition, "", "", fetched.citation)
    if (entry := entry_of(name, definition)) is None:
        return Traits(base, "Other", condition, "", "", is_table=is_table)
    listed = next(known for known, other in catalog().items() if other is entry)
    return Traits(base, _family(listed, entry), condition, entry.srbench_name, listed, entry.citation, is_table)


def _condition(suite: Outline, name: str) -> Condition:
    definition, point = suite.problems[name], suite.problem_grids.get(name)
    varied = point.values if point else {}
    others = tuple((key, str(value)) for key, value in varied.items() if key not in Condition._fields)
    if isinstance(definition, FormulaProblem):
        return Condition(definition.noise, others, definition.relative_noise, definition.random_units)
    return Condition(definition.noise, others)


def _family(listed: str, entry: Entry) -> str:
    if entry.difficulty:
        return f"SRSD {entry.difficulty}"
    if listed.startswith("first-principles:"):
        return "First principles"
    for prefix, family in _BY_SRBENCH_PREFIX.items():
        if entry.srbench_name.startswith(prefix):
            return family
    return "Other"


def by_family(traits: Mapping[str, Traits], problems: Iterable[str]) -> dict[str, list[str]]:
    """All these problems, and then each family's if there are several."""
    names = list(problems)
    families = {family: found for family in _ORDER if (found := [n for n in names if traits[n].family == family])}
    return {ALL: names} | (families if len(families) > 1 else {})


def by_condition(traits: Mapping[str, Traits], problems: Iterable[str]) -> dict[Condition, list[str]]:
    groups: dict[Condition, list[str]] = {}
    for name in problems:
        groups.setdefault(traits[name].condition, []).append(name)
    return dict(sorted(groups.items(), key=lambda group: (group[0].noise, group[0].relative_noise)))
