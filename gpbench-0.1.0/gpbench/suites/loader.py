"""Resolves a suite file into methods and problems with all their settings."""

import logging
import os
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from gpbench.algorithms import presets
from gpbench.algorithms.method import Method
from gpbench.algorithms.registry import SHARED_KEYS, kind_of, read_method
from gpbench.datasets.definitions import splits_of
from gpbench.errors import GpbenchError, lookup, suggest
from gpbench.models.metrics import STUDY_METRICS
from gpbench.search.settings import SpaceSettings
from gpbench.suites import grid
from gpbench.suites.paper import Paper, read_numbers
from gpbench.suites.problems import resolve_problems
from gpbench.suites.published import read_published
from gpbench.suites.source import Table, anchor_code, locate, merge, nested, read_source
from gpbench.suites.suite import Suite

log = logging.getLogger(__name__)


def load_suite(
    suite: str | os.PathLike[str],
    *,
    runs: int | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Suite:
    """Load a built-in suite by name, or a TOML file. `settings` changes `[gp]` keys for every method."""
    path = locate(os.fspath(suite))
    changes = _overrides(settings or {})
    try:
        source = read_source(path)
        source |= {key: value for key, value in (("runs", runs), ("seed", seed)) if value is not None}
        return _resolve(source, changes)
    except _BadChange:
        raise
    except GpbenchError as error:
        raise GpbenchError(f"{suite}: {error}") from None


def default_method(settings: Mapping[str, Any] | None = None) -> Method:
    """The method of `gpbench fit` and GPRegressor, ready to run."""
    changes = _overrides(settings or {})
    method = _method(None, {}, {"algorithm": presets.DEFAULT}, changes)
    _check_used(changes, [method])
    return method.pinned()


class _BadChange(GpbenchError):
    """The fault is in the caller's settings, and not in the suite's file."""


def parse_setting(assignment: str) -> tuple[str, Any]:
    """Read KEY=VALUE, where the value is TOML, a bare word, or bare words between commas."""
    key, equals, text = (part.strip() for part in assignment.partition("="))
    if not (key and equals and text):
        raise GpbenchError(f"--set takes KEY=VALUE, as in population=100; got {assignment!r}")
    try:
        return key, tomllib.loads(f"value = {text.lower() if text.lower() in ('true', 'false') else text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        if "," not in text and key.lower() != "functions":
            return key, text
        return key, [parse_setting(f"_={item}")[1] for item in text.strip("[]").split(",")]


def _overrides(settings: Mapping[str, Any]) -> list[tuple[str, Any]]:
    changes = []
    for dotted, value in settings.items():
        value = value.item() if isinstance(value, np.generic) else value  # as a grid search passes
        key, dot, rest = dotted.removeprefix("gp.").partition(".")
        key, rest = lookup(key, SHARED_KEYS, "setting"), rest if "." in rest else rest.lower()
        changes.append((key + dot + rest, anchor_code({key: value}, Path.cwd())[key]))
    return changes


def _resolve(source: Table, changes: list[tuple[str, Any]]) -> Suite:
    shared, data = source.pop("gp"), source.pop("data")
    if primitives := source.pop("primitives"):
        SpaceSettings.check({"primitives": primitives})
        shared = merge({"primitives": primitives}, shared)
    for key in shared.keys() - {*SHARED_KEYS}:
        raise GpbenchError(f"gp: unknown key {key!r}; {suggest(key, SHARED_KEYS)}")
    if not source["methods"] or not source["problems"]:
        raise GpbenchError("a suite needs at least one [methods.NAME] and one [problems.NAME]")
    methods: dict[str, Method] = {}
    grids, formerly = {}, {}
    for family, table in source["methods"].items():
        for values, own in grid.expand(f"methods.{family}", table, "methods"):
            method = _method(family, shared, own, changes)
            name, point = grid.place(family, values, method.model_dump(mode="json"))
            if name.casefold() in map(str.casefold, methods):
                raise GpbenchError(f"methods: {name!r} stands twice once grids are expanded")
            methods[name] = method
            if values:
                grids[name] = point
            if presets.preset_of(own, ()) == presets.DEFAULT:
                with suppress(GpbenchError):  # then no study can have begun that way
                    formerly[name] = _method(family, shared, own | {"algorithm": presets.NSGA2}, changes)
    _check_used(changes, methods.values())
    problems, problem_grids = resolve_problems(source["problems"], data)
    if isinstance(numbers := source["paper"].get("numbers"), Path):
        try:
            source["paper"]["numbers"] = read_numbers(numbers)
        except GpbenchError as error:
            raise GpbenchError(f"paper.numbers: {numbers.name}: {error}") from None
    source["published"] = {name: read_published(own, f"published.{name}") for name, own in source["published"].items()}
    resolved: Table = {"methods": methods, "grids": grids, "problems": problems, "problem_grids": problem_grids}
    resolved |= {"overrides": [key for key, _ in changes], "formerly": formerly}
    suite = Suite.check(source | resolved | {"paper": source["paper"] or None})
    _warn_of_part_repeats(suite)
    return _with_exact_names(suite)


def _check_used(changes: list[tuple[str, Any]], methods: Iterable[Method]) -> None:
    keys = [f"{key}." for method in methods for key in method.flat()]
    for dotted, _ in changes:
        if "." in dotted and not any(key.startswith(f"{dotted}.") for key in keys):
            table = dotted.partition(".")[0]
            raise _BadChange(f"the setting {dotted}: no method has a {table} table to change; set {table} whole")


def _method(name: str | None, shared: Table, own: Table, changes: list[tuple[str, Any]]) -> Method:
    if preset := presets.preset_of(own, (dotted.partition(".")[0] for dotted, _ in changes)):
        under, over = presets.layers(preset)
        shared, own = under | shared, merge(over, {key: own[key] for key in own if key != "algorithm"})
    try:
        keys = kind_of(own).model_fields
    except GpbenchError as error:
        raise GpbenchError(f"methods.{name}.{error}") from None
    table = merge({key: value for key, value in shared.items() if key in keys}, own)
    for dotted, value in changes:
        key, dot, _ = dotted.partition(".")
        # tuning.rate changes the methods that tune; it does not make the others tune.
        if key in keys and (not dot or isinstance(table.get(key), dict)):
            table = merge(table, nested(dotted, value))
    try:
        return read_method(table).pruned()
    except GpbenchError as error:
        key = str(error).partition(":")[0].partition(".")[0]
        if any(dotted.partition(".")[0] == key for dotted, _ in changes):
            raise _BadChange(f"the setting {error}") from None
        if name is None:
            raise
        where = "gp" if key in shared and key not in own else f"methods.{name}"
        raise GpbenchError(f"{where}{'.' if key.isidentifier() else ': '}{error}") from None


def _warn_of_part_repeats(suite: Suite) -> None:
    for folds in sorted({problem.folds for problem in suite.problems.values() if problem.folds}):
        if suite.runs % folds:
            log.warning(
                "%s: runs = %d is no multiple of folds = %d, so some folds are tested on more often than others.",
                suite.name,
                suite.runs,
                folds,
            )


def _with_exact_names(suite: Suite) -> Suite:
    """Check the names in the paper's numbers, the report settings and the claims."""
    splits = splits_of(suite.problems.values())
    measures = [f"{split}_{metric}" for split in splits for metric in STUDY_METRICS]
    measures += ["size", "simplified_size", "depth", "seconds", "evaluations", "initial_rmse", "initial_pearson_r2"]
    report, paper, claims, where = suite.report, suite.paper, [], "paper.numbers"
    try:
        paper = paper and _numbers_named(paper, suite, measures)
        # A copy of a paper's suite may leave out some of its methods or problems, and keep its claims.
        problems = list(dict.fromkeys([*suite.problems, *(number[0] for number in (paper.numbers if paper else ()))]))
        methods = list(dict.fromkeys([*suite.methods, *(number[1] for number in (paper.numbers if paper else ()))]))
        where = "report"
        report = report.model_copy(update={"baselines": tuple(lookup(b, methods, "method") for b in report.baselines)})
        if report.recovery and (split := report.recovery.split) not in splits:
            raise GpbenchError(f"no problem has a set {split!r}; {suggest(split, splits)}")
        for number, claim in enumerate(suite.claims, 1):
            where = f"claim {number}"
            checks = tuple(check.named(problems, methods, measures) for check in claim.checks)
            claims.append(claim.model_copy(update={"checks": checks}))
    except GpbenchError as error:
        raise GpbenchError(f"{where}: {error}") from None
    return suite.model_copy(update={"report": report, "paper": paper, "claims": tuple(claims)})


def _numbers_named(paper: Paper, suite: Suite, measures: list[str]) -> Paper:
    problems, methods = ({name.casefold(): name for name in names} for names in (suite.problems, suite.methods))
    numbers = tuple(
        (problems.get(p.casefold(), p), methods.get(m.casefold(), m), lookup(measure, measures, "measure"), *values)
        for p, m, measure, *values in paper.numbers
    )
    absent = {str(number[0]) for number in numbers} - {*suite.problems}
    absent |= {str(number[1]) for number in numbers} - {*suite.methods}
    if absent:
        log.warning("%s: the paper has numbers for %s, which this suite lacks.", suite.name, ", ".join(sorted(absent)))
    return paper.model_copy(update={"numbers": numbers})
