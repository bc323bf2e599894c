"""The steps of SRBench's assessment of a model, in SymPy. They can take any time; sympy_process.py limits them."""

import operator
from typing import Any

import sympy

from gpbench.engine.arrays import Token
from gpbench.engine.tree import Tree
from gpbench.models.symbolic import to_sympy
from gpbench.models.sympy_forms import pdiv

_UNPROTECTED: dict[Token, Token] = {"plog": "log", "psqrt": "sqrt"}


def expression(tokens: list[Token]) -> Any:
    """As SRBench reads a model: protected operators are the plain ones, and nothing is known of the variables."""
    tree = Tree(_UNPROTECTED.get(token, token) for token in tokens)
    return to_sympy(tree, [f"x{column}" for column in range(tree.width)]).replace(pdiv, operator.truediv)


def is_solution(model: list[Token], truth: list[Token]) -> bool:
    found, true = expression(model), expression(truth)
    sympy.core.random.seed(0)  # is_constant tries random points
    try:
        found, true = sympy.simplify(_rounded(found), ratio=1), _rounded(true)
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
        formula = formula.subs(number, 0 if abs(number) < 1e-4 else sympy.Float(round(number, 3), 3))
    return formula
