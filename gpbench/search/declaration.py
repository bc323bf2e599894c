"""How a function declares itself an algorithm."""

from collections.abc import Callable
from typing import Any, Never, TypeVar

from gpbench.errors import GpbenchError
from gpbench.search.internal.arrays import as_count

F = TypeVar("F", bound=Callable[..., Any])

_MARK = "_gpbench_version"


def algorithm(*bare: Never, version: int | None = None) -> Callable[[F], F]:
    """Mark `function(run, **params)` as an algorithm. Raise the version whenever a seed would give another result."""
    if bare or version is None:
        raise GpbenchError("an algorithm needs a version; write @search.algorithm(version=1)")
    checked = as_count(version, "version", 1)

    def mark(function: F) -> F:
        setattr(function, _MARK, checked)
        return function

    return mark


def version_of(function: Callable[..., Any]) -> int | None:
    return getattr(function, _MARK, None)
