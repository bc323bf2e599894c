"""The default method is the one called Default in the srbench2025 suite."""

from collections.abc import Mapping
from typing import Any

from gpbench.methods.settings import GP
from gpbench.suites.loader import load_suite


def default_method(settings: Mapping[str, Any] | None = None) -> GP:
    method = load_suite("srbench2025", settings=settings).methods["Default"]
    assert isinstance(method, GP)
    return method
