"""Reads a saved model of either format. fitting/saved.py writes one, and docs/models.md describes it."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictFloat, model_validator

from gpbench.errors import GpbenchError
from gpbench.files import decode, read_bytes
from gpbench.models.model import Model, with_scores
from gpbench.schema import PositiveCount, Schema, as_stored

FORMAT = "gpbench model"
FORMAT_VERSION = 2
SIZE_LIMIT = 1 << 24

_REMEDY = "`gpbench fit` writes one"


class _Formula(Schema):
    model: str
    scores: dict[str, StrictFloat | None] = Field(default_factory=dict)


class _Member(_Formula):
    size: PositiveCount


class Contents(_Formula):
    """The keys that gpbench reads back. Its own formula is the pick. Format 1 has no front, columns or ranges."""

    format_version: Annotated[int, Field(strict=True, ge=1)]
    variables: tuple[str, ...]
    decimal: Literal[".", ","] | None = None
    front: tuple[_Member, ...] = ()
    columns: tuple[str, ...] | None = None
    ranges: dict[str, tuple[StrictFloat, StrictFloat]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        for name, (low, high) in self.ranges.items():
            if low > high:
                raise ValueError(f"the range of {name!r:.40} ends below its start")
        return self


@dataclass(frozen=True)
class Stored:
    path: Path
    record: dict[str, Any]  # as the file has it
    contents: Contents
    pick: Model

    @property
    def sizes(self) -> list[int]:
        return sorted({self.pick.size, *(member.size for member in self.contents.front)})

    def model(self, size: int | None = None) -> Model:
        """The pick, or the member of this size."""
        if size is None or size == self.pick.size:
            return self.pick
        member = next((member for member in self.contents.front if member.size == size), None)
        if member is None:
            held = "its sizes are" if self.contents.front else "it holds only its pick, of size"
            raise GpbenchError(f"{self.path} has no model of size {size!r}; {held} {', '.join(map(str, self.sizes))}")
        try:
            model = _parse(member, self.contents)
            if model.size != size:
                raise GpbenchError(f"its formula has {model.size} nodes")
        except GpbenchError as error:
            raise GpbenchError(f"{self.path} is damaged at size {size}: {error}") from None
        return model


def read(path: Path) -> Stored:
    try:
        record = json.loads(decode(read_bytes(path, SIZE_LIMIT), f"it should be a model, as {_REMEDY}")[0])
    except GpbenchError as error:
        raise GpbenchError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise GpbenchError(f"{path} is no gpbench model: it is not valid JSON ({error})") from None
    if not isinstance(record, dict) or record.get("format") != FORMAT:
        raise GpbenchError(f"{path} is no gpbench model; {_REMEDY}")
    if isinstance(version := record.get("format_version"), int) and version > FORMAT_VERSION:
        raise GpbenchError(f"{path}: its format version {version} is newer than this release's; upgrade gpbench")
    try:
        with as_stored():
            contents = Contents.check(record)
        return Stored(path, record, contents, _parse(contents, contents))
    except GpbenchError as error:
        raise GpbenchError(f"{path} is damaged: {error}") from None


def _parse(formula: _Formula, contents: Contents) -> Model:
    scores = {name: math.nan if value is None else value for name, value in formula.scores.items()}
    return with_scores(Model.parse(formula.model, contents.variables), scores, contents.columns)
