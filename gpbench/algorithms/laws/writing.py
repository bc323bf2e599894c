"""A form as the tree that a user reads, in the functions that the method allows."""

import math
from collections.abc import Callable, Collection
from functools import reduce

from gpbench.algorithms.laws import forms
from gpbench.algorithms.laws.forms import GROUP, VARIABLE, Factor, Sum, Term
from gpbench.algorithms.laws.tuning import Nodes
from gpbench.errors import GpbenchError

STAND_INS = {"div": "pdiv", "sqrt": "psqrt", "log": "plog"}
_POWERS = {"inv": -1.0, "square": 2.0, "cube": 3.0, "sqrt": 0.5, "psqrt": 0.5}


class Writer:
    def __init__(self, functions: Collection[str], sign_of: Callable[[Sum], int]) -> None:
        """`sign_of` gives 1 or -1 for a sum that keeps its sign on the rows, and otherwise 0."""
        self._functions, self._sign_of = functions, sign_of

    def sum(self, form: Sum) -> Nodes:
        ordered = sorted(form, key=lambda term: (term.coefficient < 0, not term.factors))
        nodes: Nodes = self._term(ordered[0]) if ordered else [0.0]
        for factors, coefficient in ordered[1:]:
            subtract = coefficient < 0 and "sub" in self._functions
            nodes += [
                *self._term(Term(factors, -coefficient if subtract else coefficient)),
                "sub" if subtract else "add",
            ]
        return nodes

    def _term(self, term: Term) -> Nodes:
        term = _sign_inside(_scale_outside(self._joined(term)))
        above: list[Nodes] = []
        below: list[Nodes] = []
        # Factors with one exponent share it, as in sqrt(a * b / c).
        groups: dict[float, tuple[list[Nodes], list[Nodes]]] = {1.0: (above, below)}
        for factor in sorted(term.factors, key=lambda factor: factor.function != VARIABLE):
            exponent = abs(factor.exponent) if forms.is_simple(factor.exponent) else factor.exponent
            base = self._positive(forms.normal((Term((factor.to(1.0),)),))) if exponent % 1 else self._base(factor)
            groups.setdefault(exponent, ([], []))[exponent != factor.exponent].append(base)
        for exponent, (top, bottom) in [*groups.items()][1:]:
            (above if top else below).append(
                self._raise(self._ratio(top, bottom) if top else _product(bottom), exponent)
            )
        return self._ratio([[term.coefficient], *above] if term.coefficient != 1 or not above else above, below)

    def _joined(self, term: Term) -> Term:
        """x |x|^c as one power, where x is positive."""
        factors: list[Factor] = []
        for factor in term.factors:
            if factors and factors[-1][:3] == factor[:3] and self._sign_of((Term((factor.to(1.0),)),)) == 1:
                factors[-1] = factor.to(factors[-1].exponent + factor.exponent)
            else:
                factors.append(factor)
        return Term(tuple(factor for factor in factors if factor.exponent), term.coefficient)

    def _ratio(self, above: list[Nodes], below: list[Nodes]) -> Nodes:
        return [*_product(above), *_product(below), self._name("div")] if below else _product(above)

    def _raise(self, base: Nodes, exponent: float) -> Nodes:
        if exponent == 0.5:
            return [*base, self._name("sqrt")]
        for whole, function in ((2, "square"), (3, "cube")):
            if exponent == whole and function in self._functions:
                return [*base, function]
        if "pow" in self._functions or not forms.is_simple(exponent):
            return [*base, exponent, "pow"]
        return _product([base] * int(exponent) + ([[*base, self._name("sqrt")]] if exponent % 1 else []))

    def _base(self, factor: Factor) -> Nodes:
        if factor.function == VARIABLE:
            return [factor.column]
        if factor.function == "log":
            return [*self._positive(factor.argument), self._name("log")]
        if factor.function in ("sin", "cos"):
            return [*self.sum(_in_phase(factor)), factor.function]
        inner = self.sum(factor.argument)
        return inner if factor.function == GROUP else [*inner, factor.function]

    def _positive(self, form: Sum) -> Nodes:
        sign = self._sign_of(form)
        return self.sum(forms.scaled(form, sign)) if sign else [*self.sum(form), "abs"]

    def _name(self, function: str) -> str:
        return function if function in self._functions else STAND_INS[function]


def _in_phase(wave: Factor) -> Sum:
    """A wave's argument with a positive frequency, and a phase within half a turn of 0."""
    (factors, phase), *varying = wave.argument
    if factors or not varying:
        return wave.argument
    if all(term.coefficient < 0 for term in varying):
        varying, phase = [*forms.scaled(tuple(varying), -1.0)], (math.pi if wave.function == "sin" else 0.0) - phase
    return (*forms.constant(math.remainder(phase, 2 * math.pi)), *varying)


def _scale_outside(term: Term) -> Term:
    """a (1 + b x) as c (d + x), which has as many numbers and two nodes fewer."""
    for j, factor in enumerate(() if forms.is_unit(term.coefficient) else term.factors):
        varying = [t.coefficient for t in factor.argument if t.factors]
        if (
            factor.function == GROUP
            and abs(factor.exponent) in (1, 2)
            and varying
            and not any(map(forms.is_unit, varying))
        ):
            lead = abs(varying[0])
            turned = factor._replace(argument=tuple(Term(t.factors, t.coefficient / lead) for t in factor.argument))
            factors = (*term.factors[:j], turned, *term.factors[j + 1 :])
            term = Term(factors, term.coefficient * forms.power(lead, factor.exponent))
    return term


def _sign_inside(term: Term) -> Term:
    """-(a - b) as b - a."""
    for j, factor in enumerate(term.factors if term.coefficient < 0 else ()):
        if factor.function == GROUP and factor.exponent % 2 == 1 and any(t.coefficient < 0 for t in factor.argument):
            turned = factor._replace(argument=forms.scaled(factor.argument, -1.0))
            return Term((*term.factors[:j], turned, *term.factors[j + 1 :]), -term.coefficient)
    return term


def _product(parts: list[Nodes]) -> Nodes:
    return reduce(lambda left, right: [*left, *right, "mul"], parts)


def read(nodes: Nodes, leaves: list[Sum]) -> Sum:
    """A tree as a form, with these in place of its variables."""
    stack: list[Sum] = []
    for node in nodes:
        if isinstance(node, float):
            form = forms.constant(node)
        elif isinstance(node, int):
            form = leaves[node]
        elif node in ("add", "sub", "mul", "div", "pdiv", "aq", "pow", "min", "max"):
            right = stack.pop()
            form = _binary(node, stack.pop(), right)
        else:
            form = _unary(node, stack.pop())
        stack.append(forms.normal(form))
    return stack[0]


def _binary(function: str, left: Sum, right: Sum) -> Sum:
    if function in ("add", "sub"):
        return left + forms.scaled(right, 1.0 if function == "add" else -1.0)
    if function in ("min", "max"):
        raise GpbenchError(f"the default search cannot start from a formula with {function}")
    if function == "pow" and not forms.columns(right):
        return forms.call(GROUP, left, right[0].coefficient if right else 0.0)
    if function == "pow":
        return forms.call("exp", forms.product(right, forms.call("log", left)))
    if function == "aq":
        right = forms.call(GROUP, forms.ONE + forms.call(GROUP, right, 2.0), -0.5)
    return _times(left, forms.call(GROUP, right, -1.0) if function in ("div", "pdiv") else right)


def _unary(function: str, argument: Sum) -> Sum:
    if function in _POWERS:
        return forms.call(GROUP, argument, _POWERS[function])
    if function == "exp" and len(argument) == 1 and [f[::3] for f in argument[0].factors] == [("log", 1.0)]:
        return forms.call(GROUP, argument[0].factors[0].argument, argument[0].coefficient)
    return forms.call("log" if function == "plog" else function, argument)


def _times(left: Sum, right: Sum) -> Sum:
    for number, other in ((left, right), (right, left)):
        if len(number) == 1 and not number[0].factors:
            return forms.scaled(other, number[0].coefficient)
    return forms.product(left, right)
