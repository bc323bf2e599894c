"""eggp: genetic programming on an e-graph, which keeps it from trying an equivalent expression twice."""

from typing import Any

from gpbench.algorithms.peers.peer import UNLIMITED, PeerWithFunctions

_POPULATION, _GENERATIONS = 100, 100  # its defaults
_MAX_SIZE = 30  # as PySR's; its default of 15 cannot hold most laws
_HELD_BACK = 5  # the seconds that it takes off its max_time, for closing steps that take it far less
_ALIKE = ("add", "sub", "mul", "div", "aq", "square", "cube", "sqrt", "abs", "exp", "log", "tanh")
_TRIGONOMETRY = ("sin", "cos", "tan", "asin", "acos", "atan")
_RENAMED = {"pow": "power", "inv": "recip", "pdiv": "div", "plog": "logabs", "psqrt": "sqrtabs"}


class Eggp(PeerWithFunctions):
    NAME = "eggp"
    VERSION = 1
    DRIVER = "eggp"
    INSTALL = "pip install eggp"
    FUNCTIONS = {name: name for name in (*_ALIKE, *_TRIGONOMETRY)} | _RENAMED
    FUNCTIONS_PARAMETERS = ("nonterminals",)
    DEFAULT_FUNCTIONS = ("add", "sub", "mul", "div", "pow", "sqrt", "exp", "log", "sin", "cos")

    def _params(self) -> dict[str, Any]:
        own: dict[str, Any] = self.params
        population = own.get("nPop", _POPULATION)
        generations = max(1, self._evaluations(population * _GENERATIONS) // population)
        params = {"nonterminals": ",".join(self._functions()), "maxSize": _MAX_SIZE, "gen": generations} | own
        if self.time_limit:
            params["max_time"] = min(own.get("max_time") or UNLIMITED, self._whole_seconds() + _HELD_BACK)
        return params
