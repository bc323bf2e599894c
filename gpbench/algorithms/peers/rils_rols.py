"""RILS-ROLS: iterated local search with ordinary least squares."""

import ast
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from gpbench.algorithms.peers.guests import Guest
from gpbench.algorithms.peers.peer import UNLIMITED, Peer
from gpbench.models.curve import Curve, Scatter, Solver
from gpbench.models.model import Model, tree_of
from gpbench.search import Run, Tree
from gpbench.search.numeric import Floats

_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
_CUT = 1e-6  # the most that printing takes off a constant
_STEPS = 50  # far more than a fit needs from so near its optimum
_EVALUATIONS = 100_000  # its default


class RilsRols(Peer):
    NAME = "rils-rols"
    VERSION = 1
    DRIVER = "rils_rols"
    # Its build needs pybind11, and does not say so.
    INSTALL = "pip install pybind11 setuptools wheel && pip install --no-build-isolation rils-rols"
    COUNTS: ClassVar = {"max_fit_calls": 1, "max_time": 0}

    def _params(self) -> dict[str, Any]:
        params: dict[str, Any] = {"max_fit_calls": self._evaluations(_EVALUATIONS)} | self.params
        # It stops once its clock, cut to whole seconds, is above max_time: a second late.
        return params | {"max_time": min(params.get("max_time", UNLIMITED), self._whole_seconds() - 1)}

    def _evaluation_limit(self) -> float:
        return float(self._params()["max_fit_calls"])

    def _tree(self, formula: str, guest: Guest, run: Run) -> Tree:
        return restored(formula, self._ask(guest, "predict", inputs=np.asarray(run.rows.X)), run)


def restored(text: str, predictions: Floats, run: Run) -> Tree:
    """Its text cuts constants to six decimals, so that 3e-8 reads as 0. Its predictions give the lost digits back."""
    root, width = ast.parse(text, mode="eval").body, len(run.variables)
    # A whole number is exact, unless it has overflowed a C int.
    numbers = [node for node in ast.walk(root) if isinstance(node, ast.Constant)]
    cut = [node for node in numbers if isinstance(node.value, float) or node.value in (UNLIMITED, UNLIMITED + 1)]
    names = [f"x{column}" for column in range(width + len(cut))]
    formula = Model.parse(_write(root, dict(zip(cut, names[width:], strict=True))), names)
    values = np.array([node.value for node in cut], dtype=float)
    bounds = {k: (v - _CUT, v + _CUT) for k, v in enumerate(values.tolist()) if isinstance(cut[k].value, float)}
    curve = Curve(tree_of(formula).tokens(), width, len(cut), bounds)
    if cut:
        values = Solver(curve, Scatter(run.rows.X, predictions, np.ones(len(predictions))), _STEPS).refined(values, 0)
    return run.space().build([curve.filled(values.tolist())])[0]


def _write(node: ast.expr, parameters: Mapping[ast.Constant, str]) -> str:
    match node:
        case ast.Constant(number):
            return parameters.get(node, f"({number!r})")
        case ast.Name(name):
            return name
        case ast.UnaryOp(ast.USub(), operand):
            return f"(-{_write(operand, parameters)})"
        case ast.BinOp(base, ast.Pow(), ast.Constant(2)):
            function, operands = "square", [base]
        case ast.BinOp(left, operator, right):
            function, operands = _OPERATORS[type(operator)], [left, right]
        case _:
            assert isinstance(node, ast.Call)
            function, operands = ast.unparse(node.func), node.args
    return f"{function}({', '.join(_write(operand, parameters) for operand in operands)})"
