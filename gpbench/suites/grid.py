"""Expands the grid of a method or a problem into one for each combination of its values."""

import itertools
import math
from collections.abc import Iterator, Mapping
from functools import reduce
from typing import Any

from gpbench.errors import GpbenchError
from gpbench.schema import flatten, whole
from gpbench.suites.suite import GridPoint
from gpbench.suites.tables import Table, merge, nested

GRID_LIMIT = 1000
_EXAMPLES = {"methods": "tournament_size = [2, 7]", "problems": "noise = [0, 0.1]"}


def expand(where: str, table: Table, kind: str) -> Iterator[tuple[Table, Table]]:
    """Each combination by dotted key, and the table with it. Without a grid there is one, which is empty."""
    grid = table.get("grid", {})
    axes: Table = dict(flatten(grid)) if isinstance(grid, dict) else {"": None}
    if not all(isinstance(values, list) and values for values in axes.values()):
        raise GpbenchError(f"{where}.grid: give each setting a list, as in {{ {_EXAMPLES[kind]} }}")
    if math.prod(map(len, axes.values())) > GRID_LIMIT:
        raise GpbenchError(f"{where}.grid: it is past the limit of {GRID_LIMIT} {kind}")
    fixed = {key: value for key, value in table.items() if key != "grid"}
    for values in itertools.product(*axes.values()):
        yield dict(zip(axes, values, strict=True)), reduce(merge, map(nested, axes, values), fixed)


def place(family: str, values: Table, settings: Table) -> tuple[str, GridPoint]:
    """A combination's name, and its values as they stand in the method's resolved settings, where --set has its say."""
    labels, columns = [], {}
    for dotted, written in values.items():
        key, resolved = _find(dotted, settings, written)
        if key.startswith("params.") and "algorithm" in settings:
            resolved = whole(resolved)  # only its code knows which are counts, and loading a suite runs none
        labels.append(_label(_counted(written, resolved)))
        # A resolved table is mostly defaults, so the label says more.
        columns[key] = labels[-1] if isinstance(resolved, Mapping) else _cell(resolved)
    return "-".join([family, *labels]), GridPoint(grid=family, values=columns)


def _find(dotted: str, settings: Any, default: Any) -> tuple[str, Any]:
    """A setting's own spelling and its value. Keys match whatever their case."""
    path = []
    for part in dotted.split("."):
        table = settings if isinstance(settings, Mapping) else {}
        path.append(part if part in table else next((key for key in table if key.casefold() == part.casefold()), part))
        settings = None if settings is None else table.get(path[-1], default)
    return ".".join(path), settings


def _counted(written: Any, resolved: Any) -> Any:
    """The value with its counts as whole numbers: TOML reads 1e4 as a float, like the rate 1.0."""
    if isinstance(written, dict):
        return {key: _counted(item, _find(key, resolved, item)[1]) for key, item in written.items()}
    if isinstance(written, list) and isinstance(resolved, list) and len(written) == len(resolved):
        return list(map(_counted, written, resolved))
    return whole(written) if isinstance(resolved, int) else written


def _cell(value: Any) -> Any:
    plain = value is None or isinstance(value, int) or (isinstance(value, float) and math.isfinite(value))
    return value if plain else _label(value)


def _label(value: Any) -> str:
    if isinstance(value, list | dict):
        return "+".join(map(_label, value.values() if isinstance(value, dict) else value))
    return str(value).lower() if isinstance(value, bool) else str(value).rpartition(":")[2]
