"""A resolved suite: every method and problem with all its settings filled in."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BeforeValidator, Field, SerializeAsAny, model_validator

from gpbench.algorithms.method import Method
from gpbench.algorithms.record import MethodRecord
from gpbench.algorithms.registry import read_method
from gpbench.datasets.catalog.problems import is_called
from gpbench.datasets.definitions import Definition, read_definition
from gpbench.errors import GpbenchError, lookup
from gpbench.models.evaluation import STUDY_METRICS
from gpbench.schema import Positive, Schema, Whole, one_of
from gpbench.suites.paper import Claim, Paper
from gpbench.suites.published import Published

RUN_LIMIT = 1_000_000
GRID_KEYS = {"methods": "grids", "problems": "problem_grids"}

T = TypeVar("T")
Metric = Annotated[str, one_of("metric", *STUDY_METRICS)]


class Recovery(Schema):
    """A run recovered the formula if 1 - R² on this set is within the tolerance."""

    split: str
    tolerance: Positive = 1e-9


class Marks(Schema):
    """What follows a number that is significantly better than the baseline's, significantly worse, or neither."""

    better: str = "✓"
    worse: str = "✗"
    same: str = "="

    @model_validator(mode="after")
    def _can_be_told_apart(self) -> Self:
        marks = [self.better, self.worse, self.same]
        if len({*marks, "?"}) < 4 or not all(mark.isprintable() and mark == mark.strip() != "" for mark in marks):
            raise ValueError("give three different marks, none of them blank or ?, which is for too few runs")
        return self


class ReportSettings(Schema):
    metrics: Annotated[tuple[Metric, ...], Field(min_length=1)] = ("rmse", "r2")
    baselines: tuple[str, ...] = ()  # none means the first method
    alpha: Annotated[Positive, Field(lt=1)] = 0.05
    correction: Annotated[str, one_of("correction", "holm", "none")] = "holm"
    recovery: Recovery | None = None
    marks: Marks | None = None
    labels: dict[str, str] = Field(default_factory=dict)  # by the name of a method, a problem or a grid


class GridPoint(Schema):
    """Where in a grid a method or a problem stands. That describes its runs, and is no part of their identity."""

    grid: str
    values: dict[str, bool | int | float | str | None]  # by dotted key


class Outline(Schema):
    """All of a suite but its methods."""

    name: Annotated[str, Field(pattern=r"^[^/\\\x00-\x1f.][^/\\\x00-\x1f]*$", max_length=100)]
    description: str = ""
    runs: Annotated[Whole, Field(ge=1, le=RUN_LIMIT)] = 30
    seed: Annotated[Whole, Field(ge=0, lt=2**63)] = 0
    problems: dict[str, Annotated[Definition, BeforeValidator(lambda table: read_definition(table))]]
    grids: dict[str, GridPoint] = Field(default_factory=dict)  # by method
    problem_grids: dict[str, GridPoint] = Field(default_factory=dict)  # by problem
    report: ReportSettings = Field(default_factory=ReportSettings)
    paper: Paper | None = None
    published: dict[str, Published] = Field(default_factory=dict)
    claims: tuple[Claim, ...] = ()
    overrides: tuple[str, ...] = ()  # the keys that --set changed


class SuiteRecord(Outline):
    """A suite as a results file holds it."""

    methods: dict[str, MethodRecord]


class Suite(Outline):
    """A study's plan. Get one from `gpbench.load_suite`."""

    methods: dict[str, Annotated[SerializeAsAny[Method], BeforeValidator(lambda table: read_method(table))]]

    def record(self) -> SuiteRecord:
        methods = {name: MethodRecord.of(method) for name, method in self.methods.items()}
        return SuiteRecord.check({key: getattr(self, key) for key in Outline.model_fields} | {"methods": methods})

    def narrowed(self, problems: Iterable[str] | None, methods: Iterable[str] | None) -> Self:
        chosen: dict[str, dict[str, Any]] = {
            "problems": choose(self.problems, problems, "problem", self.problem_grids),
            "methods": choose(self.methods, methods, "method", self.grids),
        }
        if not all(chosen.values()):
            raise GpbenchError("choose at least one problem and one method")
        for kind, key in GRID_KEYS.items():
            chosen[key] = {name: point for name, point in getattr(self, key).items() if name in chosen[kind]}
        return self.replaced(**chosen)


def choose(
    tables: dict[str, T], names: Iterable[str] | None, kind: str, grids: Mapping[str, GridPoint] | None = None
) -> dict[str, T]:
    """The named entries, in the suite's order. A grid's name, a catalog's group or a pattern stands for several."""
    if names is None:
        return tables
    bases = {name: grids[name].grid if grids and name in grids else name for name in tables}
    known, wanted = dict.fromkeys([*tables, *bases.values()]), set()
    folded = {name.casefold() for name in tables}
    for name in [names] if isinstance(names, str) else names:
        several = name.strip().casefold() not in folded
        found = [entry for entry in tables if several and (is_called(entry, name) or is_called(bases[entry], name))]
        wanted.update(found or [lookup(name, known if several else tables, kind)])
    return {name: table for name, table in tables.items() if name in wanted}


def nameable(suite: Outline, methods: Iterable[str]) -> list[str]:
    """The names that can take a label."""
    grids = (point.grid for point in (*suite.grids.values(), *suite.problem_grids.values()))
    return list(dict.fromkeys([*methods, *suite.problems, *grids]))


def labels_of(names: Iterable[str], grids: Mapping[str, GridPoint], labels: Mapping[str, str]) -> dict[str, str]:
    """What each name is shown as. A grid's label replaces the start of its members' names."""

    def inherited(name: str) -> str:
        grid = grids[name].grid if name in grids else name
        return labels.get(grid, grid) + name.removeprefix(grid)

    return {name: labels.get(name, inherited(name)) for name in names}


def check_labels(labels: Mapping[str, str], kind: str) -> None:
    """`labels` has what each of the "methods" or "problems" is shown as."""
    owners: dict[str, str] = {}
    for name, label in labels.items():
        if label != name and not (label.strip() and label.isprintable()):
            raise GpbenchError(f"{label!r} is no usable label for {name}; give it one line of text")
        if (owner := owners.setdefault(label.casefold(), name)) != name:
            raise GpbenchError(f"the {kind} {owner} and {name} would both be shown as {label!r}; label one otherwise")
