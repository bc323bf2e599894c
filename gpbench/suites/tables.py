"""TOML's tables as plain dictionaries."""

from collections.abc import Mapping
from typing import Any

Table = dict[str, Any]


def merge(base: Mapping[str, Any], update: Mapping[str, Any]) -> Table:
    """Tables merge by key; anything else is replaced."""
    merged = dict(base)
    if "range" in base and update.keys() & {"points", "step"}:  # a sample is random or a grid, and TOML cannot unset
        merged = {key: value for key, value in base.items() if key not in ("points", "step")}
    for key, value in update.items():
        both = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = merge(merged[key], value) if both else value
    return merged


def nested(dotted: str, value: Any) -> Table:
    key, dot, rest = dotted.partition(".")
    return {key: nested(rest, value) if dot else value}
