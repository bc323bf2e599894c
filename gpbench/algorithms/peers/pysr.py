"""PySR: regularised evolution on islands, in Julia."""

from typing import Any, Self

from pydantic import model_validator

from gpbench.algorithms.peers.peer import UNLIMITED, PeerWithFunctions

_BINARY = {"add": "+", "sub": "-", "mul": "*", "div": "/", "pdiv": "/", "pow": "^"}
_ALIKE = ("square", "cube", "sqrt", "abs", "exp", "log", "sin", "cos", "tan", "atan", "tanh")
_UNARY = {name: name for name in _ALIKE} | {"plog": "log", "psqrt": "sqrt"}

_MAX_SIZE = 30  # its default from 1.0 on, and its author's choice for SRBench; earlier releases have 20
_ITERATIONS_WITHOUT_END = UNLIMITED // 1000  # it multiplies them by its number of populations


class Pysr(PeerWithFunctions):
    NAME = "pysr"
    VERSION = 1
    DRIVER = "pysr"
    INSTALL = "pip install pysr"
    START_SECONDS = 300.0
    FUNCTIONS = _BINARY | _UNARY
    FUNCTIONS_PARAMETERS = ("binary_operators", "unary_operators", "operators")
    DEFAULT_FUNCTIONS = ("add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos")

    @model_validator(mode="after")
    def _timeout_is_a_time(self) -> Self:
        timeout = self.params.get("timeout_in_seconds", UNLIMITED)
        if not isinstance(timeout, int | float) or timeout <= 0:
            raise ValueError(f"params.timeout_in_seconds should be a number above 0; got {timeout!r}")
        return self

    def _params(self) -> dict[str, Any]:
        params: dict[str, Any] = {"maxsize": _MAX_SIZE, "precision": 64}  # float32 cannot hold physical constants
        if "operators" not in self.params:
            params["binary_operators"] = [name for name in self._functions() if name in _BINARY.values()]
            params["unary_operators"] = [name for name in self._functions() if name in _UNARY.values()]
        if self.time_limit or self.max_evaluations:
            params["niterations"] = _ITERATIONS_WITHOUT_END
        if self.max_evaluations:
            params["max_evals"] = self.max_evaluations
        params |= self.params
        if self.time_limit:
            params["timeout_in_seconds"] = min(params.get("timeout_in_seconds", UNLIMITED), self.time_limit)
        return params
