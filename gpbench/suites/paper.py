"""What a suite may say about the paper that it replicates: its numbers and its claims."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, StrictBool, StrictFloat, model_validator

from gpbench.errors import GpbenchError, lookup
from gpbench.schema import PositiveCount, Schema, one_of

KINDS = ("better", "not_better", "alike", "best", "not_best", "worst", "order", "ratio")

Number = tuple[str, str, str, float, float | None]  # problem, method, measure, mean, standard deviation


class Paper(Schema):
    title: str
    citation: str = ""  # a key of the built-in references
    numbers: tuple[Number, ...] = ()
    readings: tuple[str, ...] = ()  # how the suite settles what the paper leaves open


class Check(Schema):
    """One comparison, made on each problem. docs/reports.md defines the kinds."""

    kind: Annotated[str, one_of("kind", *KINDS)]
    measure: str
    methods: Annotated[tuple[str, ...], Field(min_length=1)]
    against: tuple[str, ...] = ()
    against_measure: str | None = None
    problems: tuple[str, ...] = ("*",)
    at_least: PositiveCount | None = None  # problems on which it should hold; by default, all
    test: Annotated[str, one_of("test", "wilcoxon", "nemenyi")] = "wilcoxon"
    statistic: Annotated[str, one_of("statistic", "mean", "median")] = "mean"
    above: StrictFloat | None = None
    below: StrictFloat | None = None

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind in ("better", "not_better") and not self.against:
            raise ValueError(f"a check of kind {self.kind} needs `against`")
        if self.kind == "ratio" and not (self.against or self.against_measure):
            raise ValueError("a ratio needs `against` or `against_measure`")
        if self.kind in ("ratio", "order") and self.above is None and self.below is None:
            raise ValueError(f"a check of kind {self.kind} needs `above` or `below`")
        if self.kind in ("alike", "order") and len(self.methods) < 2:
            raise ValueError(f"a check of kind {self.kind} needs at least two methods")
        return self

    @property
    def is_timed(self) -> bool:
        return self.measure == "seconds" or (self.kind == "ratio" and self.against_measure == "seconds")

    def named(self, problems: list[str], methods: list[str], measures: list[str]) -> Self:
        """Return the check with patterns expanded, and every name as the suite spells it."""
        matched: list[str] = []
        for pattern in self.problems:
            found = [name for name in problems if fnmatchcase(name.casefold(), pattern.casefold())]
            matched += found or [lookup(pattern, problems, "problem")]
        names = {
            "problems": tuple(dict.fromkeys(matched)),
            "methods": tuple(lookup(name, methods, "method") for name in self.methods),
            "against": tuple(lookup(name, methods, "method") for name in self.against),
            "measure": lookup(self.measure, measures, "measure"),
            "against_measure": self.against_measure and lookup(self.against_measure, measures, "measure"),
        }
        if (self.at_least or 0) > len(set(matched)):
            raise GpbenchError(f"at_least is {self.at_least}, but the check has {len(set(matched))} problems")
        return self.replaced(**names)


class Claim(Schema):
    text: str
    checks: Annotated[tuple[Check, ...], Field(min_length=1)]
    depends_on_engine: StrictBool = False


def read_numbers(path: Path) -> list[Number]:
    """Read a table with the columns problem, method, measure, mean and, if known, std."""
    from gpbench.datasets.tables.cells import read_cells
    from gpbench.datasets.tables.header import is_marked
    from gpbench.datasets.tables.numbers import Stored, decimal_mark, to_number

    source = read_cells(path)
    rows = [(line, [cell if isinstance(cell, Stored) else cell.strip() for cell in row]) for line, row in source.rows]
    start = next((i for i, (_, cells) in enumerate(rows) if "measure" in map(str.casefold, cells)), None)
    if start is None:
        raise GpbenchError("it needs a header with problem, method, measure, mean and std")
    header = [name.casefold() for name in rows[start][1]]
    body = [(number, cells) for number, cells in rows[start + 1 :] if len(cells) > 3 or not is_marked(cells)]
    records = [(number, dict(zip(header, cells, strict=False))) for number, cells in body]
    mark = decimal_mark((row.get(key, "") for _, row in records for key in ("mean", "std")), source.separator) or "."
    numbers: list[Number] = []
    for number, row in records:
        mean, deviation = to_number(row.get("mean", ""), mark), to_number(row.get("std", ""), mark)
        if mean is None or (row.get("std") and deviation is None) or not all(map(row.get, ("problem", "method"))):
            raise GpbenchError(f"row {number} needs a problem, a method, a measure, and numbers for mean and std")
        numbers.append((row["problem"], row["method"], row.get("measure", ""), mean, deviation))
    return numbers
