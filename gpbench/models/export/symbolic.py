"""Trees as SymPy expressions."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import sympy

from gpbench.engine.arrays import Token
from gpbench.engine.kernels import ARITIES
from gpbench.engine.tree import Tree
from gpbench.errors import GpbenchError
from gpbench.models.export import sympy_forms
from gpbench.models.primitives import PRIMITIVES

DEPTH_LIMIT = 100  # SymPy recurses over an expression, many frames a level
_EXPANDED_SIZE = 60
_POWERS = {"square", "cube", "pow"}
_FAR = 5  # deviations from zero; multiplying out a farther mean costs a power of it digits


class Centred(sympy.Symbol):  # type: ignore[misc]
    """A variable less its mean, named like "year - 2010.3", which SymPy cannot multiply out."""


class Exp(sympy.Function):  # type: ignore[misc]
    """An exponential that keeps its argument whole. SymPy's own gives exp(2010.5 - year) a factor of 1e873."""

    @classmethod
    def eval(cls, a: Any) -> Any:
        return sympy.exp(a) if a.is_number else None


class Bracketed(sympy.Function):  # type: ignore[misc]
    """A sum that SymPy cannot multiply out. Anything else stays as it is."""

    @classmethod
    def eval(cls, a: Any) -> Any:
        return None if a.is_Add and not a.is_number else a


def _worked_out(form: Callable[..., Any], *arguments: Any) -> Any:
    """A decimal in place of the likes of log(2), of which a protected operator could make no number."""
    result = form(*arguments)
    return result.evalf(17) if result.is_number and not result.is_Number else result


_FORMS = {name: row.symbolic for name, row in PRIMITIVES.items()}
_SHOWN_FORMS = {name: partial(_worked_out, form) for name, form in (_FORMS | {"exp": lambda _, a: Exp(a)}).items()}
_UNROUNDED_FORMS = _SHOWN_FORMS | {
    "mul": lambda _, a, b: Bracketed(a) * Bracketed(b),
    "div": lambda s, a, b: s.divide(Bracketed(a), Bracketed(b)),
}


def to_sympy(tree: Tree, variables: Sequence[str]) -> Any:
    return _expression(tree, [sympy.Symbol(name) for name in variables], _FORMS)


def _expression(tree: Tree, symbols: Sequence[Any], forms: Mapping[str, Callable[..., Any]]) -> Any:
    if tree.depth > DEPTH_LIMIT:
        raise GpbenchError(f"SymPy takes formulas that nest at most {DEPTH_LIMIT} operations; use str(model)")
    stack: list[Any] = []
    for token in tree.tokens():
        if isinstance(token, float):
            stack.append(sympy_forms.number(token))
        elif isinstance(token, int):
            stack.append(symbols[token])
        else:
            operands = stack[-ARITIES[token] :]
            stack[-ARITIES[token] :] = [sympy_forms.in_range(forms[token](sympy_forms, *operands))]
    return stack[0]


def _keep_centred(tree: Tree, variables: Sequence[str], digits: int) -> tuple[Tree, list[Any]]:
    """Make one symbol of each standardised variable that lies far from zero, such as a year.

    Multiplied out, it would give huge terms that no longer cancel once they are rounded.
    """
    symbols = [sympy.Symbol(name) for name in variables]
    tokens: list[Token] = []
    for token in tree.tokens():
        tokens.append(token)
        match tokens[-5:]:
            case [int(column), float(mean), "add" | "sub" as op, float(scale), "div"] if (
                0 < _FAR * scale < mean < math.inf and column < len(variables)
            ):
                shown = repr(round(mean, digits - 1 - math.floor(math.log10(scale)))).removesuffix(".0")
                tokens[-5:-2] = [len(symbols)]
                symbols.append(Centred(f"{variables[column]} {'+' if op == 'add' else '-'} {shown}"))
    return Tree(tokens), symbols


def simplified(tree: Tree, variables: Sequence[str], digits: int | None) -> Any:
    """SymPy's automatic simplification, and multiplying out where that is quick and shortens the formula.

    Multiplying out can make terms that cancel beyond any number of digits, so it is only for what is rounded, and
    therefore checked.
    """
    if digits is None:
        return _expression(tree, [sympy.Symbol(name) for name in variables], _UNROUNDED_FORMS)
    expression = _expression(*_keep_centred(tree, variables, digits), _SHOWN_FORMS)
    if len(tree) > _EXPANDED_SIZE or _POWERS.intersection(tree.tokens()) or not expression.is_polynomial():
        return expression
    return min(expression, sympy.expand(expression), key=sympy.count_ops)
