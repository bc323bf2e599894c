"""The method of `gpbench fit` and GPRegressor: the default search, GP for whoever sets how GP works, or their own."""

import logging
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from gpbench.algorithms import presets
from gpbench.algorithms.gp.evolution import GP
from gpbench.algorithms.laws.method import Laws
from gpbench.algorithms.method import Method
from gpbench.algorithms.registry import read_method
from gpbench.errors import GpbenchError
from gpbench.suites.methods import exact_key, read_changes
from gpbench.suites.source import anchor_code
from gpbench.suites.tables import Table, merge, nested

log = logging.getLogger(__name__)

_OWN_KEYS = ("algorithm", "params")


def key_of(typed: str) -> str:
    """A setting's dotted key, however it was typed. Besides a suite's, there are those of a user's algorithm."""
    key, dot, rest = typed.partition(".")
    return key.casefold() + dot + rest if key.casefold() in _OWN_KEYS else exact_key(typed)


def keys_of_gp(keys: Iterable[str]) -> list[str]:
    """The settings that ask for GP. The precision of the arithmetic says nothing of how to search."""
    return sorted(key for key in keys if key not in Laws.model_fields and key != "precision")


def method_of(settings: Mapping[str, Any]) -> Method:
    """The method with these changes, by their exact keys."""
    if any(key.partition(".")[0] in _OWN_KEYS for key in settings):
        return _own_method(settings)
    try:
        if keys_of_gp(settings):
            preset = presets.essence(presets.NSGA2) | presets.defaults(presets.NSGA2, settings)
            return read_method(_changed(preset, settings)).pruned().pinned()
        table = _changed({}, settings)
        if "precision" in table:
            GP.check({"precision": table.pop("precision")})
        return Laws.check(table).pruned()
    except GpbenchError as error:
        if str(error).partition(":")[0].partition(".")[0] in {key.partition(".")[0] for key in settings}:
            raise GpbenchError(f"the setting {error}") from None
        raise


def _own_method(settings: Mapping[str, Any]) -> Method:
    named = anchor_code({"algorithm": settings.get("algorithm")}, Path.cwd())
    if ":" not in str(named["algorithm"]):
        raise GpbenchError("the setting algorithm: should name your own, as file.py:name")
    table = _changed(named, {key: value for key, value in settings.items() if key.partition(".")[0] not in _OWN_KEYS})
    for key, value in settings.items():
        if key.startswith("params"):
            table = merge(table, nested(key, value))
    return read_method(table).pinned()


def _changed(table: Table, settings: Mapping[str, Any]) -> Table:
    for dotted, value in read_changes(settings):
        key, dot, _ = dotted.partition(".")
        if dot and not isinstance(table.get(key), dict):
            raise GpbenchError(f"{dotted}: there is no {key} table to change; set {key} whole")
        table = merge(table, nested(dotted, value))
    return table


def announce(method: Method, given: Collection[str]) -> None:
    """Say what the user's settings do that their names do not tell, and which of them do nothing."""
    if isinstance(method, Laws) and "precision" in given:
        log.warning("Note: the default search computes in float64, so the setting precision has no effect.")
    if not isinstance(method, GP):
        return
    log.warning("Note: setting %s makes this a GP search, in place of the default one.", ", ".join(keys_of_gp(given)))
    settings, defaults = method.flat(), GP().flat()
    for key in sorted(method.idle(settings).intersection(given)):
        if settings.get(key) not in (None, defaults.get(key)):
            log.warning("Note: beside the other settings, %s has no effect.", key)
