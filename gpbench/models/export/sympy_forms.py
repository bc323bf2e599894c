"""What the table of primitives builds SymPy expressions from. As in the engine, what is not real is NaN."""

import math
from typing import Any

import numpy as np
import sympy
from sympy import Max, Min, acos, asin, atan, cos, cosh, erf, exp, sin, sinh, sqrt, tan, tanh
from sympy.codegen.cfunctions import log10

__all__ = ["Max", "Min", "acos", "asin", "atan", "cos", "cosh", "erf", "exp", "sin", "sinh", "sqrt", "tan", "tanh"]

# SymPy multiplies a whole power out to learn whether it is real, which for x**200 takes minutes.
_EXACT_DEGREE = 12


# These are functions of their own, not Piecewise, because SymPy folds a Piecewise inside another's condition
# into one, which takes time exponential in the nesting. `.rewrite(Piecewise)` gives that form.
class pdiv(sympy.Function):  # type: ignore[misc]
    """a / b, or 1 where b is 0."""

    @classmethod
    def eval(cls, a: Any, b: Any) -> Any:
        if b.is_Number:
            return sympy.S.One if b.is_zero else a / b
        return sympy.S.One if a == b else None

    @staticmethod
    def _imp_(a: Any, b: Any) -> Any:
        return np.where(b == 0, 1.0, a / np.where(b == 0, 1.0, b))[()]

    def fdiff(self, argindex: int = 1) -> Any:
        a, b = self.args
        return sympy.Piecewise((0, sympy.Eq(b, 0)), (1 / b if argindex == 1 else -a / b**2, True))

    def _eval_rewrite_as_Piecewise(self, a: Any, b: Any, **_: Any) -> Any:
        return _unless_zero(b, a / b)


class plog(sympy.Function):  # type: ignore[misc]
    """log |a|, or 0 where a is 0."""

    @classmethod
    def eval(cls, a: Any) -> Any:
        return (sympy.S.Zero if a.is_zero else sympy.log(abs(a))) if a.is_Number else None

    @staticmethod
    def _imp_(a: Any) -> Any:
        return np.log(np.where(a == 0, 1.0, np.abs(a)))

    def fdiff(self, argindex: int = 1) -> Any:
        return sympy.Piecewise((0, sympy.Eq(self.args[0], 0)), (1 / self.args[0], True))

    def _eval_rewrite_as_Piecewise(self, a: Any, **_: Any) -> Any:
        return sympy.log(_unless_zero(a, absolute(a)))


def _unless_zero(test: Any, value: Any) -> Any:
    """1 where `test` is 0. SymPy carries operations into every branch of a Piecewise, reachable or not, so no
    branch holds a 0 to divide by, and complex infinity, which lambdify cannot print, is taken out of the rest."""
    return sympy.Piecewise((1, sympy.Eq(test, 0)), (value, True)).xreplace({sympy.zoo: sympy.nan})


def number(value: float) -> Any:
    # Seventeen digits, because lambdify prints a Float only to its own precision.
    return sympy.Integer(int(value)) if value.is_integer() and abs(value) < 1e6 else sympy.Float(value, 17)


def real(a: Any) -> Any:
    """SymPy would carry on with complex numbers, and could make a real one of them again."""
    return sympy.nan if a.has(sympy.I) else a


def _as_float(a: Any) -> float:
    return float(a) if a.is_extended_real and a.is_comparable else math.nan


def in_range(a: Any) -> Any:
    """Let a constant overflow as in the engine. SymPy would work out the sine of e^(10^300) to the last digit."""
    if isinstance(a, sympy.AccumBounds):  # the sine of infinity
        return sympy.nan
    return number(value) if a.is_number and math.isinf(value := _as_float(a)) else a


def absolute(a: Any) -> Any:
    # Evaluated, Abs splits its argument into real and imaginary parts, slowly and to no purpose here.
    return sympy.Abs(a, evaluate=bool(a.is_Number))


def divide(a: Any, b: Any) -> Any:
    return a * sympy.oo if b == 0 else a / b  # as in IEEE arithmetic; lambdify has no complex infinity


def logarithm(a: Any) -> Any:
    return -sympy.oo if a == 0 else real(sympy.log(a))


def common_logarithm(a: Any) -> Any:
    return logarithm(a) / sympy.log(10) if a.is_number else log10(a)


def power(a: Any, b: Any) -> Any:
    if a.is_number and b.is_number:
        with np.errstate(all="ignore"):
            return number(float(np.power(_as_float(a), _as_float(b))))
    if b.is_Float and float(b) in (0.5, -0.5):
        b = sympy.Rational(float(b))
    if b.is_Rational and abs(b) * _degree(a) > _EXACT_DEGREE:
        b = sympy.Float(b, 17)
    return real(a**b).xreplace({sympy.zoo: sympy.oo})


def _degree(a: Any) -> Any:
    return max([1, *(abs(part.exp) for part in a.atoms(sympy.Pow) if part.exp.is_Rational)])


def angle(inverse: Any, a: Any) -> Any:
    """A constant angle is made a decimal, because a multiple of pi would turn a tangent into a cotangent."""
    return real(inverse(a).evalf(17) if a.is_number else inverse(a))


def extreme(kind: Any, a: Any, b: Any) -> Any:
    if any(side.is_number and math.isnan(_as_float(side)) for side in (a, b)):
        return sympy.nan
    if kind.identity in (a, b):
        return a if b == kind.identity else b
    # Evaluated, these try to order their arguments, which is slow.
    return a if a == b else kind(a, b, evaluate=a.is_number and b.is_number)
