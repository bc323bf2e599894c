"""The traits of a study's problems: each one's family, its level of noise, and its names elsewhere."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gpbench.datasets.catalog.problems import catalog, entry_of
from gpbench.suites.suite import Outline

ALL = "All"

_FAMILIES = {"feynman_": "Feynman", "strogatz_": "Strogatz"}
_ORDER = (*_FAMILIES.values(), "SRSD easy", "SRSD medium", "SRSD hard", "Other")


class Condition(NamedTuple):
    """What a grid of problems varies. Rates under different conditions are not pooled."""

    noise: float
    others: tuple[tuple[str, str], ...] = ()

    def __str__(self) -> str:
        noise = f"noise {self.noise:g}" if self.noise else "no noise"
        return ", ".join([noise, *(f"{key} {value}" for key, value in self.others)])


class Traits(NamedTuple):
    base: str  # its name, without a grid's values
    family: str
    condition: Condition
    srbench_name: str
    catalog_name: str

    @property
    def is_friedman(self) -> bool:
        """Half of SRBench's sets come from one family of formulas, which favours symbolic methods."""
        return "_fri_" in self.srbench_name


def traits_of(suite: Outline, name: str) -> Traits:
    definition, point = suite.problems[name], suite.problem_grids.get(name)
    others = tuple((key, str(value)) for key, value in (point.values if point else {}).items() if key != "noise")
    base, condition = point.grid if point else name, Condition(definition.noise, others)
    if (entry := entry_of(name, definition)) is None:
        return Traits(base, "Other", condition, "", "")
    family = next((family for prefix, family in _FAMILIES.items() if entry.srbench_name.startswith(prefix)), "Other")
    listed = next(known for known, other in catalog().items() if other is entry)
    if entry.difficulty:
        family = f"SRSD {entry.difficulty}"
    return Traits(base, family, condition, entry.srbench_name, listed)


def by_family(traits: Mapping[str, Traits], problems: Iterable[str]) -> dict[str, list[str]]:
    """All these problems, and then each family's if there are several."""
    names = list(problems)
    families = {family: found for family in _ORDER if (found := [n for n in names if traits[n].family == family])}
    return {ALL: names} | (families if len(families) > 1 else {})


def by_condition(traits: Mapping[str, Traits], problems: Iterable[str]) -> dict[Condition, list[str]]:
    groups: dict[Condition, list[str]] = {}
    for name in problems:
        groups.setdefault(traits[name].condition, []).append(name)
    return dict(sorted(groups.items(), key=lambda group: group[0].noise))
