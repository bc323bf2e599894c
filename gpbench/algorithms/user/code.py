"""Loading users' functions and classes, and recording which version of them ran."""

import importlib
import inspect
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

from gpbench.algorithms.user.siblings import PACKAGE_PREFIX, Siblings, find_siblings, import_pinned, read_source
from gpbench.algorithms.user.syntax import code_hash, text_hash
from gpbench.errors import GpbenchError, lookup, suggest
from gpbench.schema import FileName, Schema

_ARGUMENTS = {
    "selection": ("population", "count", "rng"),
    "crossover": ("mother", "father", "rng"),
    "mutation": ("tree", "rng"),
    "fitness": ("predictions", "targets", "tree"),
    "formula": ("estimator", "variables"),
}


class UserCode(Schema):
    """A user's function or class, as `file.py:name` or `module:name`."""

    function: FileName
    params: dict[str, JsonValue] = Field(default_factory=dict)
    source_hash: str = ""  # of the text, which is all that gpbench 0.1.0 stored
    code_hash: str = ""
    sibling_hashes: dict[str, str] = Field(default_factory=dict)
    source: str | None = Field(default=None, exclude=True, repr=False)  # a file's text, for workers without the file
    siblings: Siblings = Field(default=Siblings(), exclude=True, repr=False)

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not all(self.function.rpartition(":")):
            raise ValueError(f"write {self.function!r} as file.py:name or module:name")
        return self

    @property
    def is_file(self) -> bool:
        return self.function.rpartition(":")[0].endswith(".py")


def read_code(value: Any) -> UserCode:
    return UserCode.check({"function": value} if isinstance(value, str) else value)


def is_hash(key: str) -> bool:
    """Whether a method's setting, by dotted key, is one of its code's hashes."""
    role, _, rest = key.partition(".")
    return role != "params" and rest.partition(".")[0] in ("source_hash", "code_hash", "sibling_hashes")


def builtin_or_code(kind: str, *names: str) -> BeforeValidator:
    def read(value: Any) -> str | UserCode:
        is_name = isinstance(value, str) and ":" not in value and not value.endswith(".py")
        return lookup(value, names, kind) if is_name else read_code(value)

    return BeforeValidator(read)


def load(code: UserCode) -> Callable[..., Any]:
    place, _, name = code.function.rpartition(":")
    module = _module(place, code.source, code.siblings)
    found = getattr(module, name, None)
    if not callable(found):
        choices = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise GpbenchError(f"{Path(place).name} has no function or class {name!r}; {suggest(name, choices)}")
    is_pinned_module = code.source is None and code.source_hash
    if is_pinned_module and not _is_unedited(_installed_source(place, found), code.source_hash, code.code_hash):
        raise GpbenchError(f"the module {place} differs from the one that the study started with")
    return found  # type: ignore[no-any-return]


def label(code: UserCode) -> str:
    return Path(code.function).name


def explain(error: BaseException, code: UserCode) -> str:
    """Say what a user's code raised, and at which of its lines."""
    place = Path(code.function.rpartition(":")[0])
    files = {str(place): ""} | {str(place.parent / file): f"{file}, " for file, _ in code.siblings.files}
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f" ({files[frame.filename]}line {frame.lineno})" for frame in frames if frame.filename in files]
    message = re.sub(rf"{PACKAGE_PREFIX}\w+\.", "", str(error))
    return f"{type(error).__name__}: {message}" + "".join(lines[-1:])


@contextmanager
def blaming(code: UserCode) -> Iterator[None]:
    """Name the user's code in whatever goes wrong inside it."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise GpbenchError(f"{label(code)} raised {explain(error, code)}") from error


def pinned(code: UserCode) -> UserCode:
    """With its hashes, and the text of a file and of its siblings."""
    place, bare = code.function.rpartition(":")[0], UserCode(function=code.function, params=code.params)
    if not code.is_file:
        return hashed(bare, _installed_source(place, load(bare)))
    source = read_source(Path(place))
    siblings = find_siblings(Path(place), source)
    hashes = {file: code_hash(text) for file, text in siblings.files}
    return hashed(bare, source).replaced(source=source, siblings=siblings, sibling_hashes=hashes)


def hashed(code: UserCode, source: str | None) -> UserCode:
    """Compiled code has no source, and gets no hashes."""
    return code if source is None else code.replaced(source_hash=text_hash(source), code_hash=code_hash(source))


@cache
def _is_unedited(source: str | None, source_hash: str, parsed_hash: str) -> bool:
    return source is not None and (text_hash(source) == source_hash or code_hash(source) == parsed_hash)


def _installed_source(place: str, item: Callable[..., Any]) -> str | None:
    """Of the module that defines the item, which a package may only pass on."""
    return _module_source(inspect.getmodule(item) or sys.modules[place])


@cache
def _module_source(module: ModuleType | None) -> str | None:
    file = getattr(module, "__file__", None) or ""
    return read_source(Path(file)) if file.endswith(".py") else None


def source_of(code: UserCode) -> str | None:
    return code.source or _module_source(inspect.getmodule(load(code)))


@cache
def _module(place: str, source: str | None, siblings: Siblings) -> ModuleType:
    try:
        return importlib.import_module(place) if source is None else import_pinned(place, source, siblings)
    except (Exception, SystemExit) as error:
        cause = explain(error, UserCode(function=f"{place}:_", siblings=siblings))
        where = "its folder on PYTHONPATH" if source is None else f"it beside {Path(place).name}"
        remedy = f"; install it, or put {where}" if isinstance(error, ModuleNotFoundError) else ""
        raise GpbenchError(f"cannot load {Path(place).name}: {cause}{remedy}") from None


def check_signature(code: UserCode, arguments: tuple[str, ...], params: dict[str, Any]) -> None:
    try:
        inspect.signature(load(code)).bind(*arguments, **params)
    except TypeError as error:
        call = ", ".join([*arguments, *(f"{key}=..." for key in params)])
        raise GpbenchError(f"{label(code)} cannot be called as ({call}): {error}") from None


def check_operator(role: str, code: UserCode) -> None:
    check_signature(code, _ARGUMENTS[role], code.params | dict.fromkeys(extras(role, code)))


def extras(role: str, code: UserCode) -> list[str]:
    """Which of `run` and `generation` an operator asks for, by naming a further parameter that its params leave."""
    further = [*inspect.signature(load(code)).parameters][len(_ARGUMENTS[role]) :]
    return [name for name in ("run", "generation") if name in further and name not in code.params and role != "formula"]
