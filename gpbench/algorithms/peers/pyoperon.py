"""Operon, through pyoperon."""

from collections.abc import Mapping
from typing import Any, Self

from gpbench.algorithms.peers.peer import UNLIMITED, PeerWithFunctions
from gpbench.errors import GpbenchError, suggest
from gpbench.models.printer import quote
from gpbench.search import Result, Run

_TRIGONOMETRY = ("sin", "cos", "tan", "asin", "acos", "atan")
_ALIKE = ("add", "sub", "mul", "div", "aq", "pow", "square", "sqrt", "abs", "exp", "log", "tanh", *_TRIGONOMETRY)
_FORMULAS = {name: f"{name}({{operands}})" for name in _ALIKE} | {
    "fmin": "min({0}, {1})",
    "fmax": "max({0}, {1})",
    "powabs": "pow(abs({0}), {1})",
    "logabs": "log(abs({0}))",
    "sqrtabs": "psqrt({0})",
    "log1p": "log(1 + {0})",
    "sinh": "((exp({0}) - exp(-{0})) / 2)",
    "cosh": "((exp({0}) + exp(-{0})) / 2)",
    "cbrt": "(pow(max({0}, 0), 1 / 3) - pow(max(-{0}, 0), 1 / 3))",
}
_SIGNS = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
_LEAVES = ("constant", "variable")


class Pyoperon(PeerWithFunctions):
    NAME = "pyoperon"
    VERSION = 1
    REGRESSOR = "pyoperon.sklearn:SymbolicRegressor"
    INSTALL = "pip install pyoperon scikit-learn"
    FUNCTIONS = {name: name for name in _ALIKE} | {
        "pdiv": "div",
        "plog": "logabs",
        "psqrt": "sqrtabs",
        "min": "fmax",  # pyoperon's parameter has the two crossed; its nodes' names are right
        "max": "fmin",
    }
    FUNCTIONS_PARAMETER = "allowed_symbols"
    DEFAULT_FUNCTIONS = ("add", "sub", "mul", "div", "square", "sqrt", "exp", "log", "sin", "cos")

    def pinned(self) -> Self:
        known = [*_FORMULAS, *_LEAVES]
        for symbol in map(str.strip, str(self._params()["allowed_symbols"]).split(",")):
            if symbol not in known:
                raise GpbenchError(f"params.allowed_symbols: no formula can hold {symbol!r}; {suggest(symbol, known)}")
        return super().pinned()

    def _params(self) -> dict[str, Any]:
        params: dict[str, Any] = {
            "allowed_symbols": ",".join([*self._functions(), *_LEAVES]),
            "optimizer_iterations": 5,  # the package leaves Levenberg-Marquardt off, but Operon is published with it
            "max_evaluations": self._evaluations(1_000_000),
            "generations": UNLIMITED,
        } | self.params
        return params | {"max_time": min(params.get("max_time") or UNLIMITED, self._whole_seconds())}

    def _evaluation_limit(self) -> float:
        params = self._params()
        per_generation = params.get("population_size", 1000) * (1 + 2 * params["optimizer_iterations"])
        return float(min(params["max_evaluations"], (params["generations"] + 1) * per_generation))

    def _read(self, regressor: Any, run: Run) -> Result:
        names = dict(zip(regressor.variables_, map(quote, run.variables), strict=True))
        spent = regressor.stats_["residual_evaluations"] + regressor.stats_["jacobian_evaluations"]
        return Result(run.space().parse(formula(regressor.model_, names)), evaluations=spent)


def formula(tree: Any, names: Mapping[int, str]) -> str:
    """From the nodes, as Operon's own text rounds. They are in postfix order, with the first operand last."""
    stack: list[str] = []
    for node in tree.Nodes:
        if node.IsConstant:
            stack.append(f"({node.Value!r})")
            continue
        if node.IsVariable:
            text = names[node.HashValue]
        else:
            operands = [stack.pop() for _ in range(node.Arity)]
            text = _FORMULAS[_SIGNS.get(node.Name, node.Name)].format(*operands, operands=", ".join(operands))
        stack.append(text if node.Value == 1 else f"({node.Value!r} * {text})")
    return stack[0]
