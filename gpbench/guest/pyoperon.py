"""Drives Operon, through pyoperon."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .driver import Driver, column_names

_TRIGONOMETRY = ("sin", "cos", "tan", "asin", "acos", "atan")
ALIKE = ("add", "sub", "mul", "div", "aq", "pow", "square", "sqrt", "abs", "exp", "log", "tanh", *_TRIGONOMETRY)
FORMULAS = {name: f"{name}({{operands}})" for name in ALIKE} | {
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


class PyoperonDriver(Driver):
    REGRESSOR = "pyoperon.sklearn:SymbolicRegressor"
    PACKAGE = "pyoperon"

    def findings(self) -> dict[str, Any]:
        regressor = self.regressor
        names = dict(zip(regressor.variables_, column_names(self.inputs)))
        spent = regressor.stats_["residual_evaluations"] + regressor.stats_["jacobian_evaluations"]
        return {"formula": formula(regressor.model_, names), "evaluations": spent}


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
            text = FORMULAS[_SIGNS.get(node.Name, node.Name)].format(*operands, operands=", ".join(operands))
        stack.append(text if node.Value == 1 else f"({node.Value!r} * {text})")
    return stack[0]


DRIVER = PyoperonDriver
