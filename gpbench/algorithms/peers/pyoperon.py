"""Operon, through pyoperon."""

from typing import Any, ClassVar, Self

from gpbench.algorithms.peers.peer import UNLIMITED, PeerWithFunctions
from gpbench.errors import GpbenchError, suggest
from gpbench.guest.pyoperon import ALIKE, FORMULAS

_POPULATION, _EVALUATIONS = 1000, 1_000_000  # its defaults
_LEAVES = ("constant", "variable")


class Pyoperon(PeerWithFunctions):
    NAME = "pyoperon"
    VERSION = 1
    DRIVER = "pyoperon"
    INSTALL = "pip install pyoperon scikit-learn"
    COUNTS: ClassVar = {
        "population_size": 1,
        "max_evaluations": 1,
        "generations": 0,
        "max_time": 0,
        "optimizer_iterations": 0,
    }
    FUNCTIONS = {name: name for name in ALIKE} | {
        "pdiv": "div",
        "plog": "logabs",
        "psqrt": "sqrtabs",
        "min": "fmax",  # pyoperon's parameter has the two crossed; its nodes' names are right
        "max": "fmin",
    }
    FUNCTIONS_PARAMETERS = ("allowed_symbols",)
    DEFAULT_FUNCTIONS = ("add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos")

    def pinned(self) -> Self:
        known = [*FORMULAS, *_LEAVES]
        for symbol in map(str.strip, str(self._params()["allowed_symbols"]).split(",")):
            if symbol not in known:
                raise GpbenchError(f"params.allowed_symbols: no formula can hold {symbol!r}; {suggest(symbol, known)}")
        return super().pinned()

    def _params(self) -> dict[str, Any]:
        params: dict[str, Any] = {
            "allowed_symbols": ",".join([*self._functions(), *_LEAVES]),
            "optimizer_iterations": 5,  # the package leaves Levenberg-Marquardt off, but Operon is published with it
            "max_evaluations": self._evaluations(_EVALUATIONS),
            "generations": UNLIMITED,
        } | self.params
        return params | {"max_time": min(params.get("max_time") or UNLIMITED, self._whole_seconds())}

    def _evaluation_limit(self) -> float:
        params = self._params()
        per_tree = 1 + 2 * params["optimizer_iterations"]  # a step costs a residual and a Jacobian
        per_generation = params.get("population_size", _POPULATION) * per_tree
        return float(min(params["max_evaluations"], (params["generations"] + 1) * per_generation))
