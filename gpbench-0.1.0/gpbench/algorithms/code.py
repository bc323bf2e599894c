"""Loading users' functions and classes, and recording which version of them ran."""

import importlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from hashlib import sha256
from importlib import metadata
from importlib.abc import SourceLoader
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any, Self

from pydantic import BeforeValidator, Field, JsonValue, model_validator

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
    source_hash: str = ""
    source: str | None = Field(default=None, exclude=True, repr=False)  # a file's text, for workers without the file

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not all(self.function.rpartition(":")):
            raise ValueError(f"write {self.function!r} as file.py:name or module:name")
        return self


def read_code(value: Any) -> UserCode:
    return UserCode.check({"function": value} if isinstance(value, str) else value)


def builtin_or_code(kind: str, *names: str) -> BeforeValidator:
    def read(value: Any) -> str | UserCode:
        is_name = isinstance(value, str) and ":" not in value and not value.endswith(".py")
        return lookup(value, names, kind) if is_name else read_code(value)

    return BeforeValidator(read)


def load(code: UserCode) -> Callable[..., Any]:
    place, _, name = code.function.rpartition(":")
    module = _module(place, code.source)
    found = getattr(module, name, None)
    if not callable(found):
        choices = [key for key, value in vars(module).items() if callable(value) and not key.startswith("_")]
        raise GpbenchError(f"{Path(place).name} has no function or class {name!r}; {suggest(name, choices)}")
    if code.source is None and code.source_hash not in ("", _installed_hash(place, found)):
        raise GpbenchError(f"the module {place} differs from the one that the study started with")
    return found  # type: ignore[no-any-return]


def label(code: UserCode) -> str:
    return Path(code.function).name


def explain(error: BaseException, code: UserCode) -> str:
    """Say what a user's code raised, and at which of its lines."""
    place = code.function.rpartition(":")[0]
    lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == place]
    return f"{type(error).__name__}: {error}" + (f" (line {lines[-1]})" if lines else "")


@contextmanager
def blaming(code: UserCode) -> Iterator[None]:
    """Name the user's code in whatever goes wrong inside it."""
    try:
        yield
    except (Exception, SystemExit) as error:
        raise GpbenchError(f"{label(code)} raised {explain(error, code)}") from error


@cache
def package_version(item: Callable[..., Any]) -> str:
    return versions(metadata.packages_distributions().get(item.__module__.partition(".")[0], []))


def versions(packages: Iterable[str]) -> str:
    return ", ".join(f"{name} {metadata.version(name)}" for name in sorted(set(packages)))


def pinned(code: UserCode) -> UserCode:
    """With its hash, and a file's text."""
    place = code.function.rpartition(":")[0]
    if not place.endswith(".py"):
        unpinned = code.model_copy(update={"source": None, "source_hash": ""})
        return unpinned.model_copy(update={"source_hash": _installed_hash(place, load(unpinned))})
    try:
        source = decode_source(Path(place).read_bytes())
    except (OSError, SyntaxError, UnicodeDecodeError) as error:
        raise GpbenchError(f"cannot read {place}: {getattr(error, 'strerror', error)}") from None
    return code.model_copy(update={"source": source, "source_hash": _hash(source)})


def _hash(source: str) -> str:
    return sha256(source.encode()).hexdigest()[:16]


def _installed_hash(place: str, item: Callable[..., Any]) -> str:
    """Of the module that defines the item, which a package may only pass on."""
    return _module_hash(inspect.getmodule(item) or sys.modules[place])


@cache
def _module_hash(module: ModuleType) -> str:
    source = _module_source(module)
    return "" if source is None else _hash(source)


@cache
def _module_source(module: ModuleType | None) -> str | None:
    file = getattr(module, "__file__", None) or ""
    return decode_source(Path(file).read_bytes()) if file.endswith(".py") else None


def source_of(code: UserCode) -> str | None:
    return code.source or _module_source(inspect.getmodule(load(code)))


class _PinnedLoader(SourceLoader):
    """Imports the text that was hashed, even if the file is edited meanwhile or is on another machine."""

    def __init__(self, path: str, source: str) -> None:
        self._path, self._source = path, source

    def get_filename(self, fullname: str) -> str:
        return self._path

    def get_data(self, path: str) -> bytes:
        return self._source.encode()


@cache
def _module(place: str, source: str | None) -> ModuleType:
    try:
        if source is None:
            return importlib.import_module(place)
        module = ModuleType(f"gpbench_user_{_hash(source)}")
        module.__file__ = place
        sys.modules[module.__name__] = module
        _PinnedLoader(place, source).exec_module(module)
    except (Exception, SystemExit) as error:
        cause = explain(error, UserCode(function=f"{place}:_"))
        remedy = "; install it, or put its folder on PYTHONPATH" if isinstance(error, ModuleNotFoundError) else ""
        raise GpbenchError(f"cannot load {Path(place).name}: {cause}{remedy}") from None
    return module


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
