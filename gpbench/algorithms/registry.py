"""The built-in algorithms, in every version that a release has had."""

from collections.abc import Mapping
from typing import Any

from gpbench.algorithms.gp.method import GP
from gpbench.algorithms.laws.method import Laws
from gpbench.algorithms.method import Method
from gpbench.algorithms.peers.gplearn import Gplearn
from gpbench.algorithms.peers.pyoperon import Pyoperon
from gpbench.algorithms.peers.rils_rols import RilsRols
from gpbench.algorithms.presets import DEFAULT, NSGA2
from gpbench.algorithms.user.estimator import Estimator
from gpbench.algorithms.user.own import OwnAlgorithm
from gpbench.errors import GpbenchError, lookup

BUILT_IN: list[type[Method]] = [GP, Laws, Estimator, Gplearn, Pyoperon, RilsRols]

SHARED_KEYS = tuple(GP.model_fields)  # what [gp] may hold; each method takes those that it has


def versions(name: str) -> dict[int, type[Method]]:
    return {kind.VERSION: kind for kind in BUILT_IN if name == kind.NAME}


def kind_of(table: Mapping[str, Any]) -> type[Method]:
    """The algorithm that a suite's table names, in its newest version."""
    named = table.get("algorithm", Estimator.NAME if "estimator" in table else GP.NAME)
    if not isinstance(named, str) or ":" in named or named.endswith(".py"):
        return OwnAlgorithm
    try:
        known = versions(lookup(named, [*dict.fromkeys(kind.NAME for kind in BUILT_IN), DEFAULT, NSGA2], "algorithm"))
    except GpbenchError as error:
        raise GpbenchError(f"algorithm: {error} (your own is written file.py:name)") from None
    return known[max(known)]


def read_method(table: Any, where: str = "") -> Method:
    if isinstance(table, Method):
        return table
    if not isinstance(table, Mapping):
        raise GpbenchError(f"{where}: should be a table")
    kind = kind_of(table)
    return kind.check({key: value for key, value in table.items() if key != "algorithm" or kind is OwnAlgorithm}, where)
