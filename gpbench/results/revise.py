"""Pairing, renaming and dropping the methods of a stored study."""

from collections.abc import Callable, Collection, Iterable, Mapping
from itertools import chain, product
from pathlib import Path
from typing import TypeVar

from gpbench.errors import GpbenchError
from gpbench.results import store
from gpbench.results.store import Results
from gpbench.results.study import Request
from gpbench.schema import Schema
from gpbench.suites.paper import Paper
from gpbench.suites.suite import GRID_KEYS, choose

T = TypeVar("T")
S = TypeVar("S", bound=Schema)

_LISTS = {"methods": ("methods", "against", "baselines"), "problems": ("problems",)}  # the keys that list such names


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


def renamed(results: Results, names: Mapping[str, str], kind: str = "methods") -> Results:
    """With the new names in the runs, and wherever else the study speaks of one of its "methods" or "problems".

    Problems are renamed for display only, as a problem's name seeds its runs.
    """
    names = {old: new for old, new in names.items() if old != new}
    if not names:
        return results
    study, suite = results.study, results.study.suite

    def each(listed: Iterable[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(names.get(name, name) for name in listed))

    def keyed(table: Mapping[str, T]) -> dict[str, T]:
        return {names.get(name, name): value for name, value in table.items() if name in getattr(suite, kind)}

    def relisted(owner: S) -> S:
        return owner.replaced(**{key: each(value) for key, value in owner if key in _LISTS[kind]})

    after = [names.get(name, name) for name in getattr(suite, kind)]
    if len({name.casefold() for name in after}) < len(after):
        raise GpbenchError(f"two {kind} would have one name among {', '.join(after)}; choose another")
    if kind == "methods":
        history = {former: names.get(name, name) for former, name in study.renamed.items()} | names
        study = study.replaced(renamed={former: name for former, name in history.items() if former != name})
    else:
        study = study.replaced(data=keyed(study.data), requests=study.unsharded_requests())
    study = study.replaced(requests=_distinct(map(relisted, study.requests)))
    column = kind.removesuffix("s")
    labels = results.runs[column].map(lambda name: names.get(name, name)).astype(object)
    return Results(study, results.runs.assign(**{column: labels})).with_suite(
        **{key: keyed(getattr(suite, key)) for key in (kind, GRID_KEYS[kind])},
        report=relisted(suite.report),
        claims=tuple(claim.replaced(checks=tuple(map(relisted, claim.checks))) for claim in suite.claims),
        paper=suite.paper and _with_names(suite.paper, **{kind: names}),
    )


def _with_names(paper: Paper, problems: Mapping[str, str] = {}, methods: Mapping[str, str] = {}) -> Paper:
    numbers = tuple((problems.get(p, p), methods.get(m, m), *rest) for p, m, *rest in paper.numbers)
    return paper.replaced(numbers=numbers)


def without(results: Results, names: Collection[str]) -> Results:
    """Baselines and claims stay as they are, like those of a method that has not been run yet."""
    study = results.study
    tables = {key: _omitted(getattr(study.suite, key), names) for key in ("methods", "grids")}
    requests = (r.replaced(methods=tuple(m for m in r.methods if m not in names)) for r in study.requests)
    history = {former: name for former, name in study.renamed.items() if name not in names}
    study = study.replaced(requests=_distinct(request for request in requests if request.methods), renamed=history)
    runs = results.runs[~results.runs["method"].isin([*names])]
    return Results(study, runs.reset_index(drop=True)).with_suite(**tables)


def _omitted(table: Mapping[str, T], names: Collection[str]) -> dict[str, T]:
    return {name: value for name, value in table.items() if name not in names}


def _distinct(requests: Iterable[Request]) -> tuple[Request, ...]:
    return tuple(dict.fromkeys(requests))
