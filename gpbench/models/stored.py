"""Reads a saved model of any format. fitting/saving/contents.py writes one, and docs/models.md describes it."""

import json
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, StrictFloat, model_validator

from gpbench.errors import GpbenchError
from gpbench.models.export import source
from gpbench.models.model import Model, _names, tree_of
from gpbench.models.table_layout import Layout
from gpbench.schema import PositiveCount, Schema, as_stored
from gpbench.system.files import decode, read_bytes

FORMAT = "gpbench model"
FORMAT_VERSION = 3
SIZE_LIMIT = 1 << 24

_REMEDY = "`gpbench fit` writes one"


class _Formula(Schema):
    model: str
    scores: dict[str, StrictFloat | None] = Field(default_factory=dict)


class _Member(_Formula):
    size: PositiveCount


class Contents(_Formula, Layout):
    """The keys that gpbench reads back. Its own formula is the pick. Older formats lack those with defaults."""

    format_version: Annotated[int, Field(strict=True, ge=1)]
    variables: tuple[str, ...]
    target: str = ""
    units: dict[str, str] = Field(default_factory=dict)
    front: tuple[_Member, ...] = ()
    ranges: dict[str, tuple[StrictFloat, StrictFloat]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _ranges_rise(self) -> Self:
        for name, (low, high) in self.ranges.items():
            if low > high:
                raise ValueError(f"the range of {name!r:.40} ends below its start")
        return self


class _SavedModel(Model):
    """Its exports read dates, times and yes or no as its training table was read."""

    def __init__(self, model: Model, scores: Mapping[str, float], contents: Contents) -> None:
        super().__init__(tree_of(model), model.variables)
        self._scores, self._ranges, self._layout = scores, contents.ranges, contents

    def to_numpy(self) -> str:
        return source.to_numpy(self._tree, self._variables, self._layout)

    def to_c(self) -> str:
        return source.to_c(self._tree, self._variables, self._layout)

    def to_spreadsheet(self, columns: Iterable[str] | None = None) -> str:
        if columns is None:
            header, layout = self._layout.columns or self._variables, self._layout
        else:
            header, layout = tuple(_names(columns, "columns")), self._layout.model_copy(update={"first_row": 2})
        return source.to_spreadsheet(self._tree, self._variables, header, layout)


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
    return _SavedModel(Model.parse(formula.model, contents.variables), scores, contents)
