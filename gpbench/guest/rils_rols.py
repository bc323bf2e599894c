"""Drives RILS-ROLS."""

from __future__ import annotations

import io
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

import numpy as np

from .driver import Driver

if TYPE_CHECKING:
    from gpbench.search.numeric import Floats


class RilsRolsDriver(Driver):
    REGRESSOR = "rils_rols.rils_rols:RILSROLSRegressor"
    PACKAGE = "rils-rols"

    def findings(self) -> dict[str, Any]:
        return {"formula": self.regressor.model, "evaluations": self.regressor.fit_calls}

    def predict(self, inputs: Floats) -> Floats:
        return super().predict(np.ascontiguousarray(inputs))

    def _build(self, params: dict[str, Any], seed: int) -> Any:
        with redirect_stdout(io.StringIO()):  # it announces its parameters
            return super()._build(params, seed)

    def _fit(self, inputs: Floats, targets: Floats) -> None:
        # Its last step asks SymPy for a text that it never predicts with, in a thread that may run on for ever.
        self.regressor.call_model_symplify = lambda: None
        self.regressor.fit(np.ascontiguousarray(inputs), targets)  # it reads any array as if it lay row by row


DRIVER = RilsRolsDriver
