"""Problems that a study holds twice, under two names."""

from collections.abc import Iterable

from gpbench.datasets.definitions import Definition, FormulaProblem, Protocol, Splitting
from gpbench.results.study import Study


def twins(study: Study, problems: Iterable[str]) -> list[list[str]]:
    """Groups of problems with the same numbers, used in the same way, and so not at two levels of noise."""
    groups: dict[tuple[object, ...], list[str]] = {}
    for name in problems:
        definition = study.suite.problems[name]
        keys = Splitting.model_fields if isinstance(definition, Splitting) else Protocol.model_fields
        use = [getattr(definition, key) for key in keys if key != "seeded_as"]
        groups.setdefault((study.data[name].hash, *use), []).append(name)
    return [names for names in groups.values() if len(names) > 1]


def has_fixed_rows(definition: Definition) -> bool:
    """A table's or a grid's rows are the same under any name. Random points are drawn anew for each problem."""
    if isinstance(definition, FormulaProblem):
        return all(sampling.step for sampling in definition.samplings.values())
    return True


def distinct(study: Study, problems: Iterable[str]) -> list[str]:
    """Of problems with the same rows, only the first."""
    names = list(problems)
    fixed = [name for name in names if has_fixed_rows(study.suite.problems[name])]
    copies = {name for group in twins(study, fixed) for name in group[1:]}
    return [name for name in names if name not in copies]
