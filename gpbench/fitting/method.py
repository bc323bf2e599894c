"""The method of `gpbench fit` and GPRegressor: the default search, or GP for whoever sets how GP works."""

import logging
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from gpbench.algorithms import presets
from gpbench.algorithms.gp.settings import GP
from gpbench.algorithms.laws.settings import Laws
from gpbench.algorithms.method import Method
from gpbench.algorithms.registry import SHARED_KEYS, read_method
from gpbench.errors import GpbenchError, lookup
from gpbench.suites.source import Table, anchor_code, merge, nested

log = logging.getLogger(__name__)


def exact_key(typed: str) -> str:
    """A setting's dotted key, however it was typed."""
    key, dot, rest = typed.removeprefix("gp.").partition(".")
    if "." not in rest:  # what lies deeper is a parameter of the user's code, whose letter case counts
        rest = rest.lower()
    return lookup(key, SHARED_KEYS, "setting") + dot + rest


def keys_of_gp(keys: Iterable[str]) -> list[str]:
    """The settings that ask for GP. The precision of the arithmetic says nothing of how to search."""
    return sorted(key for key in keys if key not in Laws.model_fields and key != "precision")


def method_of(settings: Mapping[str, Any]) -> Method:
    """The method with these changes, by their exact keys. The functions of the default search are left unchecked."""
    try:
        if keys_of_gp(settings):
            under, over = presets.layers(presets.NSGA2)
            return read_method(_changed(under | over, settings)).pruned().pinned()
        table = _changed({}, settings)
        if "precision" in table:
            GP.check({"precision": table.pop("precision")})
        return Laws.check(table)
    except GpbenchError as error:
        if str(error).partition(":")[0].partition(".")[0] in {key.partition(".")[0] for key in settings}:
            raise GpbenchError(f"the setting {error}") from None
        raise


def _changed(table: Table, settings: Mapping[str, Any]) -> Table:
    for dotted, value in settings.items():
        key, dot, _ = dotted.partition(".")
        if dot and not isinstance(table.get(key), dict):
            raise GpbenchError(f"{dotted}: there is no {key} table to change; set {key} whole")
        if isinstance(value, np.generic):  # as a grid search passes
            value = value.item()
        table = merge(table, nested(dotted, anchor_code({key: value}, Path.cwd())[key]))
    return table


def announce(method: Method, given: Collection[str]) -> None:
    """Say what the user's settings do that their names do not tell, and which of them do nothing."""
    if isinstance(method, Laws):
        if "precision" in given:
            log.warning("Note: the default search computes in float64, so the setting precision has no effect.")
        return
    log.warning("Note: setting %s makes this a GP search, in place of the default one.", ", ".join(keys_of_gp(given)))
    settings = method.flat()
    in_effect, defaults = method.notable(settings), GP().flat()
    for key in sorted(given):
        # Settings at their default are not notable either, and a user's code is listed under another key.
        is_changed = (
            settings.get(key) not in (None, defaults.get(key)) and key.partition(".")[0] not in method.user_code()
        )
        if is_changed and key not in in_effect:
            log.warning("Note: beside the other settings, %s has no effect.", key)
