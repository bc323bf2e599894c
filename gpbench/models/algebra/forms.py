"""The normal form of a formula. It is SymPy's automatic one, in plain Python, as importing SymPy takes half a second.

Constants are folded, sums and products are flattened, and like terms and like factors are collected.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter

import numpy as np

from gpbench.engine.arrays import Token
from gpbench.engine.kernels import ARITIES
from gpbench.engine.linear import scalar
from gpbench.engine.tree import Tree
from gpbench.models.evaluation import predict
from gpbench.models.model import Model, tree_of

_POWERS = {"square": 2.0, "cube": 3.0, "inv": -1.0, "sqrt": 0.5}
_SERIAL = attrgetter("serial")
_ODD, _EVEN = ("sin", "tan", "sinh", "tanh", "asin", "atan", "erf"), ("cos", "cosh", "abs")


@dataclass(eq=False, slots=True)
class Form:
    """A simplified formula. Within one `Algebra`, equal forms are one object.

    A "sum" is `number` plus its parts, each times its weight. A "product" is `number` times its parts, each to the
    power of its weight. A "number" and a "variable" have no parts. Any other kind is a primitive applied to its parts.
    """

    kind: str
    number: float
    parts: tuple[tuple["Form", float], ...]
    serial: int

    @property
    def size(self) -> int:
        """As SymPy would count its nodes."""
        return self._total(_own_size)

    @property
    def symbols(self) -> int:
        """How many times it names a variable or a function."""
        return self._total(lambda form: 0 if form.kind in ("number", "sum", "product") else 1)

    def _total(self, count: Callable[["Form"], int]) -> int:
        total, waiting = 0, [self]
        for form in waiting:
            total += count(form)
            for part, _ in form.parts:
                waiting.append(part)
        return total


Parts = Iterable[tuple[Form, float]]


def simplified_size(model: Model) -> int:
    """The nodes of the whole formula once simplified, with a protected operator counted as the plain one."""
    return simplified(tree_of(model))[1].size


@lru_cache(maxsize=1)  # the size and both rules ask in turn
def simplified(tree: Tree) -> tuple["Algebra", Form]:
    algebra = Algebra()
    return algebra, algebra.read(tree.tokens())


class Algebra:
    """A `faithful` one is for refitting, so it keeps signs, and gives a formula no constant that it lacked.

    It keeps the abs in plog and psqrt, leaves aq whole, and does not copy a coefficient to each term of a sum.
    """

    def __init__(self, faithful: bool = False) -> None:
        self._faithful = faithful
        self._forms: dict[object, Form] = {}

    def read(self, tokens: Iterable[Token]) -> Form:
        stack: list[Form] = []
        for token in tokens:
            if not isinstance(token, str):
                stack.append(self._form("variable" if isinstance(token, int) else "number", token))
            elif ARITIES[token] == 1:
                stack[-1] = self.apply(token, stack[-1])
            else:
                stack.append(self.apply(token, stack.pop(-2), stack.pop()))
        return stack[0]

    def apply(self, name: str, *operands: Form) -> Form:
        a, b = operands[0], operands[-1]
        if name in ("add", "sub"):
            return self._sum(0.0, [(a, 1.0), (b, 1.0 if name == "add" else -1.0)])
        if name == "mul":
            return self._product(1.0, [(a, 1.0), (b, 1.0)])
        if name == "pdiv" and (a is b or (b.kind == "number" and b.number == 0)):
            return self._form("number", 1.0)
        if a.kind == b.kind == "number":
            return self._form("number", _value(name, a.number, b.number))
        if name in ("div", "pdiv"):
            return self.apply("mul", a, self._power(b, -1.0))
        if name == "aq" and not self._faithful:
            return self.apply("mul", a, self._power(self._sum(1.0, [(self._power(b, 2.0), 1.0)]), -0.5))
        if name in ("plog", "psqrt"):
            return self.apply(name[1:], self.apply("abs", a) if self._faithful else a)
        if name in _POWERS or (name == "pow" and b.kind == "number"):
            return self._power(a, _POWERS.get(name, b.number))
        return self._call(name, operands)

    def unscaled(self, form: Form) -> tuple[Form, float]:
        """Split off the constant term of the whole formula, and then any coefficient of all the rest."""
        form = self._sum(0.0, [(form, 1.0)])
        offset = form.number if form.kind == "sum" else 0.0
        rest = self._sum(0.0, form.parts) if offset else form
        return (self._product(1.0, rest.parts) if rest.kind == "product" else rest), offset

    def _call(self, name: str, operands: tuple[Form, ...]) -> Form:
        a = operands[0]
        if name in ("min", "max") and a is operands[1]:
            return a
        if name == "exp" and a.kind == "log":
            return a.parts[0][0]
        if name == "exp" and a.kind == "sum" and a.number and not self._faithful:
            return self._product(_value("exp", a.number), [(self.apply("exp", self._sum(0.0, a.parts)), 1.0)])
        if name in _ODD + _EVEN and a.kind == "product" and a.number < 0:
            mirrored = self.apply(name, self._product(-1.0, [(a, 1.0)]))
            return self._product(-1.0 if name in _ODD else 1.0, [(mirrored, 1.0)])
        return self._form(name, 0.0, tuple((operand, 1.0) for operand in operands))

    def _sum(self, constant: float, terms: Parts) -> Form:
        collected: dict[Form, float] = {}
        for term, weight in terms:
            if term.kind == "product" and term.number != 1:
                term, weight = self._product(1.0, term.parts), weight * term.number
            if term.kind in ("number", "sum"):
                constant += weight * term.number
                inner: Parts = term.parts
                if self._faithful and abs(weight) != 1 and len(term.parts) > 1:
                    inner = [(self._form("sum", 0.0, term.parts), 1.0)]
            else:
                inner = [(term, 1.0)]
            for part, coefficient in inner:
                collected[part] = collected.get(part, 0.0) + weight * coefficient
        parts = _in_order(collected)
        if not parts:
            return self._form("number", constant)
        if len(parts) == 1 and constant == 0:
            return self._product(parts[0][1], [(parts[0][0], 1.0)])
        return self._form("sum", constant, parts)

    def _product(self, coefficient: float, factors: Parts) -> Form:
        """A factor that is itself a number or a product is merged if its exponent is 1."""
        collected: dict[Form, float] = {}
        for factor, exponent in factors:
            if exponent == 1 and factor.kind in ("number", "product"):
                coefficient *= factor.number
                for base, power in factor.parts:
                    collected[base] = collected.get(base, 0.0) + power
            else:
                collected[factor] = collected.get(factor, 0.0) + exponent
        parts = _in_order(collected)
        if not parts or coefficient == 0:
            return self._form("number", coefficient)
        for base, power in parts:
            if base.kind == "product" and power.is_integer():
                return self._product(coefficient, [(self._power(*part), 1.0) for part in parts])
        if len(parts) == 1 and parts[0][1] == 1:
            if coefficient == 1:
                return parts[0][0]
            if parts[0][0].kind == "sum" and not self._faithful:
                return self._sum(0.0, [(parts[0][0], coefficient)])
        return self._form("product", coefficient, parts)

    def _power(self, base: Form, exponent: float) -> Form:
        if base.kind == "number":
            return self._form("number", _value("pow", base.number, exponent))
        if base.kind != "product":
            return self._product(1.0, [(base, exponent)])
        is_root = base.number > 0 and len(base.parts) == 1 and abs(base.parts[0][1]) < 1
        if exponent.is_integer() or is_root:
            parts = [(part, power * exponent) for part, power in base.parts]
            return self._product(_value("pow", base.number, exponent), parts)
        # Signs are unknown, so only a positive coefficient can be taken out of a root.
        rest = self._product(math.copysign(1.0, base.number), base.parts)
        return self._product(_value("pow", abs(base.number), exponent), [(rest, exponent)])

    def _form(self, kind: str, number: float, parts: tuple[tuple[Form, float], ...] = ()) -> Form:
        key = kind, number, parts
        if (form := self._forms.get(key)) is None:
            form = self._forms[key] = Form(kind, number, parts, len(self._forms))
        return form


def _in_order(collected: dict[Form, float]) -> tuple[tuple[Form, float], ...]:
    if len(collected) == 1:
        return tuple(collected.items()) if any(collected.values()) else ()
    return tuple([(part, collected[part]) for part in sorted(collected, key=_SERIAL) if collected[part] != 0])


def _own_size(form: Form) -> int:
    """The nodes that a form has beside those of its parts."""
    if form.kind == "sum":
        size = 2 if form.number != 0 else 1
        for term, weight in form.parts:
            if weight != 1:  # a coefficient joins a product that is there already, and otherwise makes one
                size += 1 if term.kind == "product" and len(term.parts) > 1 else 2
        return size
    if form.kind == "product":
        size = sum(2 for _, power in form.parts if power != 1)  # a power and its exponent
        if form.number != 1:
            return size + 2
        return size + 1 if len(form.parts) > 1 else size
    return 1


def _value(name: str, a: float, b: float = 0.0) -> float:
    """A primitive's value as the engine has it, which is the same on every machine."""
    if name == "pow" and (a == 1 or b == 2):
        return a * a
    if name == "pow" and a and b == -1:
        return 1 / a
    if name in ("div", "pdiv") and b:
        return a / b
    return scalar(name, a) if ARITIES[name] == 1 else predict(Tree([0, 1, name]), np.array([[a, b]])).item()
