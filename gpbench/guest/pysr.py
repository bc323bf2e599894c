"""Drives PySR. Its releases from 1.0 on have other names than the earlier ones for running on one thread."""

from __future__ import annotations

import os
import re
import warnings
from importlib import metadata
from typing import TYPE_CHECKING, Any

import numpy as np

from .driver import Driver

if TYPE_CHECKING:
    from gpbench.search.numeric import Floats

_SERIAL = {"parallelism": "serial"}
_SERIAL_BEFORE_1_0 = {"procs": 0, "multithreading": False}
_QUIET = {"progress": False, "verbosity": 0, "temp_equation_file": True, "update": False}
_ALL_DIGITS = {"print_precision": 17}  # it predicts from its printed formula, which has five digits by default

# Enough of a search to reach every part of the code, so that Julia compiles it.
_WARM_UP = {"niterations": 3, "timeout_in_seconds": None, "max_evals": None, "early_stop_condition": None}
_WARM_UP_SHAPE = (64, 2)
_NEGATIVE_NUMBER = re.compile(r"(?<![\w.])-[\d.]+(e[-+]?\d+)?")  # a minus between operands has spaces around it


class PysrDriver(Driver):
    REGRESSOR = "pysr:PySRRegressor"
    PACKAGE = "pysr"

    def __init__(self) -> None:
        super().__init__()
        self._warmed_for: list[dict[str, Any]] = []

    def warm_up(self, params: dict[str, Any]) -> None:
        """Julia compiles anew for each set of operators."""
        params = params | _WARM_UP
        if params not in self._warmed_for:
            inputs = np.random.default_rng(0).uniform(1, 2, _WARM_UP_SHAPE)
            self.fit(params, 0, inputs, np.exp(inputs).prod(axis=1), None)
            self._warmed_for.append(params)

    def findings(self) -> dict[str, Any]:
        best = self.regressor.get_best()  # the one that it predicts with
        equation = str(best["equation"])  # a number, if its front has only a constant
        return {"formula": formula(equation), "size": int(best["complexity"])}

    def predict(self, inputs: Floats) -> Floats:
        with np.errstate(all="ignore"):
            return super().predict(inputs)

    def _load(self) -> Any:
        os.environ.update(JULIA_NUM_THREADS="1", PYTHON_JULIACALL_THREADS="1")
        if metadata.version(self.PACKAGE).startswith("0.16."):
            # Its Julia packages are installed beforehand, yet it would ask Julia's registry at every start.
            os.environ.update(JULIA_PKG_OFFLINE="true", JULIA_PKG_SERVER="")
        warnings.simplefilter("ignore")  # its advice on settings would be repeated for every run
        return super()._load()

    def _build(self, params: dict[str, Any], seed: int) -> Any:
        serial = _SERIAL if "parallelism" in self.parameters() else _SERIAL_BEFORE_1_0
        return super()._build(_QUIET | _ALL_DIGITS | params | serial | {"deterministic": True}, seed)


def formula(equation: str) -> str:
    """Its -2.0 ^ x0 is a power of -2."""
    return _NEGATIVE_NUMBER.sub(r"(\g<0>)", equation).replace("^", "**")


DRIVER = PysrDriver
