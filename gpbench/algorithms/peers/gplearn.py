"""gplearn."""

from typing import Any, ClassVar

from gpbench.algorithms.peers.peer import PeerWithFunctions

_POPULATION, _GENERATIONS = 1000, 20  # its defaults
_ALIKE = ("add", "sub", "mul", "div", "sqrt", "log", "abs", "inv", "min", "max", "sin", "cos", "tan")


class Gplearn(PeerWithFunctions):
    NAME = "gplearn"
    VERSION = 1
    DRIVER = "gplearn"
    INSTALL = "pip install gplearn"
    COUNTS: ClassVar = {"population_size": 1, "generations": 0}
    TELLS_EARLIER = True
    FUNCTIONS = {name: name for name in _ALIKE} | {"pdiv": "div", "plog": "log", "psqrt": "sqrt"}
    FUNCTIONS_PARAMETERS = ("function_set",)
    DEFAULT_FUNCTIONS = ("add", "sub", "mul", "div", "sqrt", "log", "sin", "cos")

    def _params(self) -> dict[str, Any]:
        own: dict[str, Any] = self.params
        population = own.get("population_size", _POPULATION)
        generations = max(1, self._evaluations(population * _GENERATIONS) // population)
        # low_memory only drops the record of ancestors, which takes ever longer to keep.
        return {"function_set": self._functions(), "generations": generations, "low_memory": True} | own

    def _evaluation_limit(self) -> float:
        params = self._params()
        return float(params["generations"] * params.get("population_size", _POPULATION))
