"""The base of every settings table: frozen, typed, and with mistakes reported by key."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    StrictFloat,
    ValidationError,
    model_validator,
)

from gpbench.errors import GpbenchError, lookup


def whole(value: Any) -> Any:
    """TOML and Python read 1e4 as a float."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _none(value: Any) -> Any:
    return None if isinstance(value, str) and value.casefold() == "none" else value


T = TypeVar("T")

Whole = Annotated[int, Field(strict=True), BeforeValidator(whole)]
OrNone = Annotated[T | None, BeforeValidator(_none)]  # TOML has no null
Count = Annotated[Whole, Field(ge=0, le=10**9)]
PositiveCount = Annotated[Whole, Field(ge=1, le=10**9)]
Probability = Annotated[StrictFloat, Field(ge=0, le=1)]
Positive = Annotated[StrictFloat, Field(gt=0)]
# Where a file lies is no part of a study, and a published results file should not reveal it.
FileName = Annotated[str, PlainSerializer(lambda path: Path(path).name)]


def one_of(kind: str, *names: str) -> BeforeValidator:
    """Accept one of these names, in any case."""
    return BeforeValidator(lambda value: lookup(str(value), names, kind))


_stored = ContextVar("stored", default=False)


@contextmanager
def as_stored() -> Iterator[None]:
    """Keep unknown keys as they are. In a suite they are mistakes; in a results file, another release's."""
    token = _stored.set(True)
    try:
        yield
    finally:
        _stored.reset(token)


class Schema(BaseModel):
    model_config = ConfigDict(extra="allow", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, table: Any) -> Any:
        if not isinstance(table, Mapping) or _stored.get():
            return table
        return {lookup(key, cls.model_fields, "key"): value for key, value in table.items()}

    @classmethod
    def check(cls, table: Any, where: str = "") -> Self:
        """Validate a table, or raise one line that names the key at fault."""
        try:
            return cls.model_validate(table)
        except ValidationError as error:
            fault = error.errors()[0]
            key = ".".join(filter(None, [where, *(part for part in fault["loc"] if isinstance(part, str))]))
            if fault["type"] == "value_error":
                message = str(fault["ctx"]["error"])
            elif fault["type"] == "missing":
                message = "a value is missing"
            else:
                expected = "should be a table" if fault["type"] == "model_type" else fault["msg"].removeprefix("Input ")
                message = f"{expected[0].lower()}{expected[1:]}; got {fault['input']!r:.60}"
            raise GpbenchError(f"{key}: {message}" if key else message) from None

    def replaced(self, **changes: Any) -> Self:
        """A copy with these values, which are not checked."""
        return self.model_copy(update=changes)

    def flat(self) -> dict[str, Any]:
        """The settings by dotted key."""
        return dict(flatten(self.model_dump(mode="json")))


def flatten(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if isinstance(value, Mapping):
            yield from flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
