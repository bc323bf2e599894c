"""What outside code takes where the suite gives no value. A reader of the results cannot import it to find out."""

import inspect
import math
from typing import Any

import numpy as np
from pydantic import JsonValue

from gpbench.algorithms.method import Method
from gpbench.algorithms.peers.guest_estimator import GuestEstimator
from gpbench.algorithms.peers.peer import Peer
from gpbench.algorithms.user.code import UserCode, extras, load, source_of
from gpbench.guest.driver import SEED_PARAMETERS, THREAD_PARAMETERS

_MOST_ITEMS = 30  # a longer default is data, and no setting


def defaults_of(method: Method) -> dict[str, JsonValue]:
    """By the dotted key that would set each in a suite. This loads the method's code."""
    if isinstance(method, Peer):
        return {f"params.{name}": value for name, value in method.params_by_gpbench().items()}
    if isinstance(method, GuestEstimator):  # this Python cannot import its code
        return {}
    defaults = {}
    for role, code in method.user_code().items():
        if role in ("algorithm", "estimator"):
            prefix, given = "params", {*getattr(method, "params", {})}
        else:
            prefix, given = f"{role}.params", {*extras(role, code)}
        if role == "estimator":  # gpbench sets these in every run
            given |= {*SEED_PARAMETERS, *THREAD_PARAMETERS}
        for name, value in _in_signature(code).items():
            if name not in given and name not in code.params:
                defaults[f"{prefix}.{name}"] = value
    return defaults


def _in_signature(code: UserCode) -> dict[str, JsonValue]:
    try:
        parameters = inspect.signature(load(code)).parameters.values()
    except ValueError:  # compiled code need not have a signature
        return {}
    source = source_of(code) or ""
    return {each.name: _plain(each.default, source) for each in parameters if each.default is not each.empty}


def _plain(value: Any, source: str) -> JsonValue:
    """The value as JSON, or else a name for it that is the same on every machine."""
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, str):
        # Text that the code does not spell out may be a path or a key from the environment, and results get published.
        return str(value) if value in source else "<computed text>"
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else str(value)
    if value is None or type(value) in (bool, int):
        return value  # type: ignore[no-any-return]
    if isinstance(value, list | tuple) and len(value) <= _MOST_ITEMS:
        return [_plain(item, source) for item in value]
    if isinstance(value, dict) and len(value) <= _MOST_ITEMS:
        return {str(key): _plain(item, source) for key, item in value.items()}
    return f"<{getattr(value, '__name__', type(value).__name__)}>"
