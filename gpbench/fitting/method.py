"""The method of `gpbench fit` and GPRegressor: the default search, or GP for whoever sets how GP works."""

import logging
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from gpbench.algorithms import presets
from gpbench.algorithms.gp.evolution import GP
from gpbench.algorithms.laws.method import Laws
from gpbench.algorithms.method import Method
from gpbench.algorithms.registry import read_method
from gpbench.errors import GpbenchError
from gpbench.suites.methods import read_changes
from gpbench.suites.tables import Table, merge, nested

log = logging.getLogger(__name__)


def keys_of_gp(keys: Iterable[str]) -> list[str]:
    """The settings that ask for GP. The precision of the arithmetic says nothing of how to search."""
    return sorted(key for key in keys if key not in Laws.model_fields and key != "precision")


def method_of(settings: Mapping[str, Any]) -> Method:
    """The method with these changes, by their exact keys. The functions of the default search are left unchecked."""
    try:
        if keys_of_gp(settings):
            preset = presets.essence(presets.NSGA2) | presets.defaults(presets.NSGA2, settings)
            return read_method(_changed(preset, settings)).pruned().pinned()
        table = _changed({}, settings)
        if "precision" in table:
            GP.check({"precision": table.pop("precision")})
        return Laws.check(table)
    except GpbenchError as error:
        if str(error).partition(":")[0].partition(".")[0] in {key.partition(".")[0] for key in settings}:
            raise GpbenchError(f"the setting {error}") from None
        raise


def _changed(table: Table, settings: Mapping[str, Any]) -> Table:
    for dotted, value in read_changes(settings):
        key, dot, _ = dotted.partition(".")
        if dot and not isinstance(table.get(key), dict):
            raise GpbenchError(f"{dotted}: there is no {key} table to change; set {key} whole")
        table = merge(table, nested(dotted, value))
    return table


def announce(method: Method, given: Collection[str]) -> None:
    """Say what the user's settings do that their names do not tell, and which of them do nothing."""
    if isinstance(method, Laws):
        if "precision" in given:
            log.warning("Note: the default search computes in float64, so the setting precision has no effect.")
        return
    log.warning("Note: setting %s makes this a GP search, in place of the default one.", ", ".join(keys_of_gp(given)))
    settings, defaults = method.flat(), GP().flat()
    for key in sorted(method.idle(settings).intersection(given)):
        if settings.get(key) not in (None, defaults.get(key)):
            log.warning("Note: beside the other settings, %s has no effect.", key)
