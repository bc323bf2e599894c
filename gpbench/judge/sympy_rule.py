"""The steps of SRBench's assessment of a model, in SymPy. They can take any time; sympy_process.py limits them."""

import operator
from collections.abc import Callable
from typing import Any

import sympy

from gpbench.engine.arrays import Token
from gpbench.engine.kernels import arity
from gpbench.models.printer import results_number

_NEGLIGIBLE = 1e-4
_DECIMALS = _DIGITS = 3

# Any other primitive is SymPy's function of the same name. SRBench reads each tool's protected operators as plain ones.
_OPERATIONS: dict[str, Callable[..., Any]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "div": operator.truediv,
    "pdiv": operator.truediv,
    "pow": operator.pow,
    "aq": lambda a, b: a / sympy.sqrt(1 + b**2),
    "square": lambda a: a**2,
    "cube": lambda a: a**3,
    "inv": lambda a: 1 / a,
    "abs": sympy.Abs,
    "min": sympy.Min,
    "max": sympy.Max,
    "plog": sympy.log,
    "log10": lambda a: sympy.log(a, 10),
    "psqrt": sympy.sqrt,
}


def expression(tokens: list[Token]) -> Any:
    """What SymPy's parser makes of the text that a results file holds.

    `Model.to_sympy` would be kinder than SRBench: it takes the power 0.5 for a root, for one.
    """
    stack: list[Any] = []
    for token in tokens:
        if isinstance(token, float):
            text = results_number(token)
            stack.append(sympy.Integer(text) if text.lstrip("-").isdigit() else sympy.Float(text))
        elif isinstance(token, int):
            stack.append(sympy.Symbol(f"x{token}"))
        else:
            operation = _OPERATIONS.get(token) or getattr(sympy, token)
            stack[-arity(token) :] = [operation(*stack[-arity(token) :])]
    return stack[0]


def is_solution(model: list[Token], truth: list[Token]) -> bool:
    sympy.core.random.seed(0)  # is_constant tries random points
    try:
        found, true = sympy.simplify(_rounded(expression(model)), ratio=1), _rounded(expression(truth))
        if found == 0 or found is sympy.nan:
            return False
        difference = _rounded(true - found)
        if _rounded(found / true).is_constant() or difference.is_constant():
            return True
        return bool(_rounded(sympy.simplify(difference, ratio=1)).is_constant())
    except (RecursionError, MemoryError):
        raise
    except Exception:  # SRBench counts whatever SymPy fails on as no solution
        return False


def _rounded(formula: Any) -> Any:
    for number in [node for node in sympy.preorder_traversal(formula) if node.is_Float]:
        rounded = 0 if abs(number) < _NEGLIGIBLE else sympy.Float(round(number, _DECIMALS), _DIGITS)
        formula = formula.subs(number, rounded)
    return formula
