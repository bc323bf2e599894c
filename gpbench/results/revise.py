"""Renaming and dropping the methods of a stored study."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import chain, product
from pathlib import Path
from typing import TypeVar

from gpbench.errors import GpbenchError
from gpbench.results import store
from gpbench.results.store import Results
from gpbench.results.study import Request
from gpbench.suites.suite import SuiteRecord, choose

T = TypeVar("T")


def drop_methods(path: Path, names: Iterable[str]) -> tuple[dict[str, int], Path]:
    """Remove these methods, grids or patterns. Return how many runs each method had, and the file's backup."""
    store.read(path, [])  # a mistyped path should leave no folder behind
    with store.writing(path) as writer:
        suite = store.read(path, []).study.suite
        dropped = choose(suite.methods, names, "method", suite.grids)
        if not dropped:
            raise GpbenchError("name at least one method to drop")
        if len(dropped) == len(suite.methods):
            raise GpbenchError(f"that would leave no method in {path}; move the file away to start again")
        stored, backup = writer.settled(), writer.back_up()
        writer.replace(without(stored, dropped))
    return {name: int((stored.runs["method"] == name).sum()) for name in dropped}, backup


def paired(
    stored: Collection[str], wanted: Collection[str], is_same: Callable[[str, str], bool], taken: Collection[str] = ()
) -> dict[str, str]:
    """For the stored methods that have one, the wanted method that is the same, whatever it is called now.

    Of several, one of the same name in any letter case comes first, then a name that is not taken, then the first.
    """
    namesakes = {new.casefold(): new for new in wanted}
    likeliest = [(old, namesakes[old.casefold()]) for old in stored if old.casefold() in namesakes]
    free, others = [new for new in wanted if new not in taken], [new for new in wanted if new in taken]
    pairs: dict[str, str] = {}
    for old, new in chain(likeliest, product(stored, free), product(stored, others)):
        if old not in pairs and new not in pairs.values() and is_same(old, new):
            pairs[old] = new
    return pairs


def renamed(results: Results, names: Mapping[str, str]) -> Results:
    """With the new names in the runs, and wherever else the study speaks of a method."""
    if not names:
        return results
    study, after = results.study, [names.get(name, name) for name in results.study.suite.methods]
    if len({name.casefold() for name in after}) < len(after):
        raise GpbenchError(f"two methods would have one name among {', '.join(after)}; choose another")
    history = {former: names.get(name, name) for former, name in study.renamed.items()} | dict(names)
    changes = {
        "suite": _renamed_suite(study.suite, names),
        "requests": _distinct(r.model_copy(update={"methods": _each(r.methods, names)}) for r in study.requests),
        "renamed": {former: name for former, name in history.items() if former != name},
    }
    column = results.runs["method"].map(lambda name: names.get(name, name)).astype(object)
    return Results(study.model_copy(update=changes), results.runs.assign(method=column))


def without(results: Results, names: Collection[str]) -> Results:
    """Baselines and claims stay as they are, like those of a method that has not been run yet."""
    study = results.study
    tables = {key: _omitted(getattr(study.suite, key), names) for key in ("methods", "grids")}
    requests = (r.model_copy(update={"methods": tuple(m for m in r.methods if m not in names)}) for r in study.requests)
    changes = {
        "suite": study.suite.model_copy(update=tables),
        "requests": _distinct(request for request in requests if request.methods),
        "renamed": {former: name for former, name in study.renamed.items() if name not in names},
    }
    runs = results.runs[~results.runs["method"].isin([*names])]
    return Results(study.model_copy(update=changes), runs.reset_index(drop=True))


def _renamed_suite(suite: SuiteRecord, names: Mapping[str, str]) -> SuiteRecord:
    claims = []
    for claim in suite.claims:
        checks = tuple(
            check.model_copy(update={"methods": _each(check.methods, names), "against": _each(check.against, names)})
            for check in claim.checks
        )
        claims.append(claim.model_copy(update={"checks": checks}))
    paper = suite.paper
    if paper:
        numbers = tuple((problem, names.get(method, method), *rest) for problem, method, *rest in paper.numbers)
        paper = paper.model_copy(update={"numbers": numbers})
    return suite.model_copy(
        update={
            "methods": {names.get(name, name): record for name, record in suite.methods.items()},
            "grids": {names.get(name, name): point for name, point in suite.grids.items()},
            "report": suite.report.model_copy(update={"baselines": _each(suite.report.baselines, names)}),
            "claims": tuple(claims),
            "paper": paper,
        }
    )


def _each(methods: Iterable[str], names: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names.get(name, name) for name in methods))


def _omitted(table: Mapping[str, T], names: Collection[str]) -> dict[str, T]:
    return {name: value for name, value in table.items() if name not in names}


def _distinct(requests: Iterable[Request]) -> tuple[Request, ...]:
    return tuple(dict.fromkeys(requests))
