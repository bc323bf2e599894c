"""Loading users' functions and classes, and recording which version of them ran."""

import importlib
import inspect
import sys
import traceback
from collections.abc import Callable, Iterable
from functools import cache
from hashlib import sha256
from importlib import metadata
from importlib.abc import SourceLoader
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar

from gpbench.errors import GpbenchError, suggest
from gpbench.methods.settings import Estimator, Method, UserCode

M = TypeVar("M", bound=Method)

_ARGUMENTS = {
    "selection": ("population", "count", "rng"),
    "crossover": ("mother", "father", "rng"),
    "mutation": ("tree", "rng"),
    "fitness": ("predictions", "targets", "tree"),
    "formula": ("estimator", "variables"),
}


def pin(method: M) -> M:
    """Check that a method's code loads and fits its role. Return the method with hashes and versions filled in."""
    pinned: dict[str, Any] = {}
    for role, code in method.user_code().items():
        try:
            pinned[role] = code = _with_source(code)
            if role == "estimator" and isinstance(method, Estimator):
                _check_estimator(code, method.params)
                pinned["version"] = _package_version(load(code))
            else:
                _check_signature(code, _ARGUMENTS[role])
        except GpbenchError as error:
            raise GpbenchError(f"{role}: {error}") from None
    return method.model_copy(update=pinned)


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


@cache
def _package_version(item: Callable[..., Any]) -> str:
    return versions(metadata.packages_distributions().get(item.__module__.partition(".")[0], []))


def versions(packages: Iterable[str]) -> str:
    return ", ".join(f"{name} {metadata.version(name)}" for name in sorted(set(packages)))


def _with_source(code: UserCode) -> UserCode:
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
    file = getattr(module, "__file__", None) or ""
    return _hash(decode_source(Path(file).read_bytes())) if file.endswith(".py") else ""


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


def _check_signature(code: UserCode, arguments: tuple[str, ...]) -> None:
    try:
        inspect.signature(load(code)).bind(*arguments, **code.params)
    except TypeError as error:
        call = ", ".join([*arguments, *(f"{key}=..." for key in code.params)])
        raise GpbenchError(f"{label(code)} cannot be called as ({call}): {error}") from None


def _check_estimator(code: UserCode, params: dict[str, Any]) -> None:
    factory = load(code)
    try:
        regressor = factory(**code.params | params)
    except Exception as error:
        raise GpbenchError(f"{label(code)} refuses its params: {explain(error, code)}") from None
    if not (hasattr(regressor, "fit") and hasattr(regressor, "predict")):
        raise GpbenchError(f"{label(code)} is no regressor: it needs fit(X, y) and predict(X)")
