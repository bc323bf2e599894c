"""Drives eggp."""

from __future__ import annotations

import os
import re
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from .driver import Driver

if TYPE_CHECKING:
    from gpbench.search.numeric import Floats


class EggpDriver(Driver):
    REGRESSOR = "eggp:EGGP"
    PACKAGE = "eggp"

    def warm_up(self, params: dict[str, Any]) -> None:
        import_module("eggp").version()  # which starts Haskell's runtime

    def findings(self) -> dict[str, Any]:
        best = self.regressor._best_row()  # the one that it predicts with
        return {"formula": formula(best.Numpy, best.theta.split(";"))}

    def predict(self, inputs: Floats) -> Floats:
        with np.errstate(all="ignore"):
            predictions = super().predict(inputs)
        return np.full(len(inputs), predictions)  # a constant model gives one number

    def _fit(self, inputs: Floats, targets: Floats) -> None:
        results = self.regressor.fit(inputs, targets).results
        # If no model has a constant, its rows end in a stray comma. That shifts their cells, and breaks its `predict`.
        has_latex_for_code = str(results["Numpy"].iloc[0]).startswith("$")
        if has_latex_for_code:
            self.regressor.results = results.reset_index().iloc[:, :-1].set_axis(results.columns, axis="columns")

    def _load(self) -> Any:
        os.environ["GHCRTS"] = "-N1"  # one thread; it would take four
        return super()._load()


def formula(numpy_code: str, constants: list[str]) -> str:
    """From code such as np.sin(t[0] * x[:, 1]), which is read and never run."""
    text = re.sub(r"x\[:, *(\d+)\]", r"x\1", numpy_code.replace("np.", ""))
    return re.sub(r"t\[(\d+)\]", lambda match: f"({constants[int(match[1])]})", text)


DRIVER = EggpDriver
