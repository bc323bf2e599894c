"""eggp: genetic programming on an e-graph, which keeps it from trying an equivalent expression twice."""

from typing import Any, ClassVar

from gpbench.algorithms.peers.peer import PeerWithFunctions

_POPULATION, _GENERATIONS = 100, 100  # its defaults
_HELD_BACK = 5  # the seconds that it takes off its max_time, for closing steps that take it far less
_ALIKE = ("add", "sub", "mul", "div", "aq", "square", "cube", "sqrt", "abs", "exp", "log", "tanh")
_TRIGONOMETRY = ("sin", "cos", "tan", "asin", "acos", "atan")
_RENAMED = {"pow": "power", "inv": "recip", "pdiv": "div", "plog": "logabs", "psqrt": "sqrtabs"}


class Eggp(PeerWithFunctions):
    NAME = "eggp"
    VERSION = 1
    DRIVER = "eggp"
    INSTALL = "pip install eggp"
    COUNTS: ClassVar = {"nPop": 1, "gen": 1, "max_time": -1}
    FUNCTIONS = {name: name for name in (*_ALIKE, *_TRIGONOMETRY)} | _RENAMED
    FUNCTIONS_PARAMETERS = ("nonterminals",)
    DEFAULT_FUNCTIONS = ("add", "sub", "mul", "div", "pow", "sqrt", "exp", "log", "sin", "cos")

    def _params(self) -> dict[str, Any]:
        own: dict[str, Any] = self.params
        population = own.get("nPop", _POPULATION)
        generations = max(1, self._evaluations(population * _GENERATIONS) // population)
        params = {"nonterminals": ",".join(self._functions()), "gen": generations, **own}
        if self.time_limit:
            limit = self._whole_seconds() + _HELD_BACK
            if not 0 < params.get("max_time", 0) < limit:  # to eggp, a time below 0 is no limit
                params["max_time"] = limit
        return params
