"""Catalog entries in words."""

from collections.abc import Iterator

from gpbench.datasets.catalog.download import cached_source, local_path
from gpbench.datasets.catalog.families import family_of
from gpbench.datasets.catalog.problems import cite, find
from gpbench.datasets.definitions import FormulaProblem, Sampling


def overview(name: str) -> tuple[str, str, int, str, str]:
    """The name, rows, features, state of the data, and description."""
    name, entry = find(name)
    if entry.sources:
        state = "fetched" if cached_source(name, entry) else "not fetched"
        return name, f"{entry.rows:,}", entry.feature_count, state, entry.description
    problem = FormulaProblem.check(entry.problem)
    rows = " + ".join(f"{sampling.rows(problem.variables):,}" for sampling in (problem.train, problem.test) if sampling)
    return name, rows, len(problem.variables), "generated", problem.formula


def facts(name: str) -> Iterator[tuple[str, str]]:
    name, entry = find(name)
    _, rows, features, state, _ = overview(name)
    yield from (("Name", name), ("About", entry.description), ("Rows", rows))
    if entry.sources:
        listed = entry.features or [column for column in entry.columns if column != entry.target]
        yield "Features", f"{features}: {', '.join(listed)}" if listed else str(features)
        yield "Target", entry.target
        yield "Data", f"{state}, at {local_path(name, entry.sources[0].files[0]).parent}"
        if truth := entry.problem.get("truth"):
            yield "Truth", truth
        if entry.form:
            yield "Form", entry.form
    else:
        problem = FormulaProblem.check(entry.problem)
        yield "Formula", problem.formula + (" (computed by NumPy)" if problem.numpy_target else "")
        for split, sampling in problem.samplings.items():
            yield split.capitalize(), describe(sampling, problem.variables)
    family = family_of(name)
    sources = family.download.sources if family else entry.sources
    for source in sources:
        for file in source.files:
            yield from (("Source" if source is sources[0] else "Fallback", url) for url in file.urls)
            yield "", f"sha256 {file.sha256}"
        if source.note:
            yield "", source.note
    yield "Citation", cite(entry.citation)
    if entry.licence:
        yield "Licence", entry.licence
    yield from (("Caveat", caveat) for caveat in entry.caveats)


def describe(sampling: Sampling, variables: tuple[str, ...], rows: int | None = None) -> str:
    ranges: dict[str, list[str]] = {}
    for variable in variables:
        low, high = sampling.range_of(variable)
        kind = {"uniform": "", "log": "log-uniform ", "integer": "whole "}[sampling.distribution_of(variable)]
        sign = "±" if sampling.is_signed(variable) else ""
        ranges.setdefault(f"{kind}in {sign}[{low:g}, {high:g}]", []).append(variable)
    where = "; ".join(f"{', '.join(names)} {text}" for text, names in ranges.items())
    is_uniform = not sampling.signed and all(sampling.distribution_of(name) == "uniform" for name in variables)
    points = "grid" if sampling.step else "uniform" if is_uniform else "random"
    return f"{rows or sampling.rows(variables):,} {points} points; {where}"
