"""RILS-ROLS: iterated local search with ordinary least squares."""

import ast
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np

from gpbench.algorithms.peers.peer import UNLIMITED, Peer
from gpbench.models.printer import quote
from gpbench.search import Result, Run, Tree
from gpbench.search.numeric import Floats

_OPERATORS = {ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div"}
_PRINTED_STEP = 1e-6


class RilsRols(Peer):
    NAME: ClassVar[str] = "rils-rols"
    VERSION: ClassVar[int] = 1
    REGRESSOR: ClassVar[str] = "rils_rols.rils_rols:RILSROLSRegressor"
    # Its build needs pybind11, and does not say so.
    INSTALL: ClassVar[str] = "pip install pybind11 setuptools wheel && pip install --no-build-isolation rils-rols"

    def _params(self) -> dict[str, Any]:
        params: dict[str, Any] = {"max_fit_calls": self._evaluations(100_000)} | self.params
        # It stops once its clock, cut to whole seconds, is above max_time: a second late.
        return params | {"max_time": min(params.get("max_time", UNLIMITED), self._whole_seconds() - 1)}

    def _evaluation_limit(self) -> float:
        return float(self._params()["max_fit_calls"])

    def _fit(self, regressor: Any, inputs: Floats, targets: Floats) -> None:
        # Its last step asks SymPy for a text that it never predicts with, in a thread that may run on for ever.
        regressor.call_model_symplify = lambda: None
        regressor.fit(np.ascontiguousarray(inputs), targets)  # it reads any array as if it lay row by row

    def _predict(self, regressor: Any, inputs: Floats) -> Any:
        return regressor.predict(np.ascontiguousarray(inputs))

    def _read(self, regressor: Any, run: Run) -> Result:
        tree = restored(regressor.model, self._predict(regressor, run.rows.X), run)
        return Result(tree, evaluations=regressor.fit_calls)


def restored(text: str, predictions: Floats, run: Run) -> Tree:
    """Its text cuts constants to six decimals, so that 3e-8 reads as 0. Its predictions give the lost digits back."""
    root, space, names = ast.parse(text, mode="eval").body, run.space(), [quote(name) for name in run.variables]
    # A whole number is exact, unless it has overflowed a C int.
    numbers = [node for node in ast.walk(root) if isinstance(node, ast.Constant)]
    cut = [node for node in numbers if isinstance(node.value, float) or node.value in (UNLIMITED, UNLIMITED + 1)]

    def tree(values: Floats) -> Tree:
        return space.parse(_write(root, names, dict(zip(cut, values.tolist(), strict=True))))

    printed = np.array([node.value for node in cut], dtype=float)
    with np.errstate(all="ignore"):
        return tree(_match(lambda values: tree(values).outputs(), printed, predictions) if cut else printed)


def _write(node: ast.expr, names: Sequence[str], values: Mapping[ast.Constant, float]) -> str:
    match node:
        case ast.Constant(number):
            return f"({values.get(node, number)!r})"
        case ast.Name(name):
            return names[int(name.removeprefix("x"))]
        case ast.UnaryOp(ast.USub(), operand):
            return f"(-{_write(operand, names, values)})"
        case ast.BinOp(base, ast.Pow(), ast.Constant(2)):
            function, operands = "square", [base]
        case ast.BinOp(left, operator, right):
            function, operands = _OPERATORS[type(operator)], [left, right]
        case _:
            assert isinstance(node, ast.Call)
            function, operands = ast.unparse(node.func), node.args
    return f"{function}({', '.join(_write(operand, names, values) for operand in operands)})"


def _match(outputs: Callable[[Floats], Floats], values: Floats, wanted: Floats) -> Floats:
    """Gauss-Newton by the shortest steps, so that constants which could offset each other stay as they were printed."""
    errors = wanted - outputs(values)
    for _ in range(5):
        steps = np.diag(_PRINTED_STEP * np.maximum(1, np.abs(values)))
        slopes = np.column_stack([outputs(values + step) - outputs(values - step) for step in steps]) / 2
        slopes[:, ~np.isfinite(slopes).all(axis=0)] = 0
        scales = np.where(slopes.any(axis=0), np.abs(slopes).max(axis=0), 1)
        if not np.isfinite(errors).all():
            break
        moved = values + steps @ (np.linalg.lstsq(slopes / scales, errors, rcond=1e-8)[0] / scales)
        if not (np.isfinite(moved).all() and np.linalg.norm(left := wanted - outputs(moved)) < np.linalg.norm(errors)):
            break
        values, errors = moved, left
    return values
