"""What the catalog knows of a problem."""

import csv
from importlib.resources import files
from typing import Any

from pydantic import Field

from gpbench.schema import Schema


class File(Schema):
    urls: tuple[str, ...]  # of the same bytes
    sha256: str


class Source(Schema):
    """One copy of a dataset: files of one layout, whose rows are joined in order."""

    files: tuple[File, ...]
    separator: str | None = None  # None is any run of white space
    header: bool = False
    preamble: int = 0  # lines of text before the header or the rows
    columns: tuple[str, ...] | None = None  # where they differ from the entry's
    note: str = ""


class Entry(Schema):
    description: str
    citation: str = ""  # a key of references.toml
    licence: str = ""
    caveats: tuple[str, ...] = ()
    problem: dict[str, Any] = Field(default_factory=dict)  # as a suite would write it
    srbench_name: str = ""  # the name in SRBench's published results
    group: str = ""  # a name that stands for this entry and its like, such as srsd:easy
    difficulty: str = ""
    form: str = ""  # the equation with unknowns that the data are meant for

    # Only for published data:
    sources: tuple[Source, ...] = ()
    rows: int = 0
    columns: tuple[str, ...] = ()  # of the files; none means that their header names them
    target: str = ""
    derived: dict[str, str] = Field(default_factory=dict)  # further columns, as formulas
    features: tuple[str, ...] = ()  # none means every column but the target
    feature_count: int = 0


def read_index(name: str) -> list[dict[str, str]]:
    """The rows of a TSV file beside this one."""
    lines = files(__package__).joinpath(name).read_text(encoding="utf-8").splitlines()
    return list(csv.DictReader(lines, delimiter="\t"))
