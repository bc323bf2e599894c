"""Formulas in a normal form: sums of products of powers, with sums inside functions.

A coefficient of ±1 and a small whole or half exponent are structure. Every other number is free, and gets tuned.
A power that is not whole is of its base's absolute value, and so is a logarithm.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from gpbench.search import numeric

VARIABLE, GROUP = "", "()"  # in place of a function: a column, and a sum in parentheses
_SIMPLE_EXPONENTS = frozenset(half / 2 for half in range(-16, 17))
_REMEMBERED = 2**13  # forms; an edit leaves most of a form's parts as they were
_NUDGE = 1 + 2**-26


class Factor(NamedTuple):
    function: str
    column: int  # of a variable
    argument: "Sum"
    exponent: float = 1.0

    def to(self, exponent: float) -> "Factor":
        return self if exponent == self.exponent else Factor(self.function, self.column, self.argument, exponent)

    def of(self, argument: "Sum") -> "Factor":
        """Like `to`, it shares what is unchanged, since every new tuple is work for the garbage collector."""
        return self if argument is self.argument else Factor(self.function, self.column, argument, self.exponent)


class Term(NamedTuple):
    factors: tuple[Factor, ...]
    coefficient: float = 1.0


Sum = tuple[Term, ...]
Shape = tuple[Any, ...]
Path = tuple[tuple[int, int], ...]  # leads to a sum, by a term and a factor at each level

ONE: Sum = (Term(()),)


def is_unit(coefficient: float) -> bool:
    return coefficient in (1.0, -1.0)


def is_simple(exponent: float) -> bool:
    return exponent in _SIMPLE_EXPONENTS


def freed(number: float) -> float:
    """Nearly the same number, which tuning may change."""
    return number * _NUDGE if number else _NUDGE - 1


def constant(value: float) -> Sum:
    return (Term((), value),)


def variable(column: int, exponent: float = 1.0) -> Sum:
    return (Term((Factor(VARIABLE, column, (), exponent),)),)


def call(function: str, argument: Sum, exponent: float = 1.0) -> Sum:
    return (Term((Factor(function, 0, argument, exponent),)),)


def scaled(form: Sum, by: float) -> Sum:
    return tuple([Term(factors, coefficient * by) for factors, coefficient in form])


def product(*forms: Sum, coefficient: float = 1.0) -> Sum:
    return (Term(tuple([Factor(GROUP, 0, form) for form in forms]), coefficient),)


def power(base: float, exponent: float) -> float:
    """By the engine's functions, since Python's own ** may differ between machines."""
    if exponent == 1:
        return float(base)
    if exponent.is_integer() and abs(exponent) <= 8:
        whole = math.prod([base] * int(abs(exponent)), start=1.0)
        return whole if exponent >= 0 else 1 / whole if whole else math.inf
    return 1.0 if is_unit(base) else numeric.apply("exp", exponent * numeric.apply("log", abs(base)))


@lru_cache(_REMEMBERED)
def normal(form: Sum) -> Sum:
    """The same function, with like terms and like factors joined, needless groups opened, and everything in order.

    The root of a product is taken factor by factor, which may change its sign where one is negative.
    """
    terms: dict[tuple[Factor, ...], float] = {}
    for term in form:
        for factors, coefficient in _normal_term(term):
            terms[factors] = terms.get(factors, 0.0) + coefficient
    return tuple([Term(*item) for item in sorted(terms.items()) if item[1]])


def _normal_term(term: Term) -> Sum:
    coefficient, found, growth = term.coefficient, [], list[Term]()
    waiting = [(factor, False) for factor in term.factors]
    while waiting:
        factor, is_normal = waiting.pop()
        function, _, argument, exponent = factor
        if function == VARIABLE:
            found.append(factor)
            continue
        argument = argument if is_normal else normal(argument)
        if function == "exp":
            growth += scaled(argument, exponent)
        elif not argument or (len(argument) == 1 and not argument[0].factors):
            value = argument[0].coefficient if argument else 0.0
            coefficient *= power(value if function == GROUP else _value(function, value), exponent)
        elif function != GROUP:
            found.append(factor.of(argument))
        elif len(argument) == 1:
            coefficient *= power(argument[0].coefficient, exponent)
            waiting += [(inner.to(inner.exponent * exponent), True) for inner in argument[0].factors]
        else:
            # A group's scale belongs to the term, and would otherwise be a constant too many.
            lead = next((t.coefficient for t in argument if is_unit(t.coefficient)), argument[0].coefficient)
            coefficient *= power(lead, exponent)
            if lead != 1:
                argument = tuple([Term(t.factors, t.coefficient / lead) for t in argument])
            found.append(factor.of(argument))
    if growth and (total := normal(tuple(growth))):
        if not total[0].factors:
            coefficient, total = coefficient * numeric.apply("exp", total[0].coefficient), total[1:]
        if total:
            found.append(Factor("exp", 0, total))
    factors = _joined(found)
    if len(factors) == 1 and factors[0][::3] == (GROUP, 1.0) and is_unit(coefficient):
        return scaled(factors[0].argument, coefficient)
    return (Term(factors, coefficient),)


def _value(function: str, argument: float) -> float:
    return numeric.apply("plog" if function == "log" else function, argument)


def _joined(factors: list[Factor]) -> tuple[Factor, ...]:
    """An odd power keeps its base's sign and a free one does not, so those two stay apart."""
    joined: list[Factor] = []
    for factor in sorted(factors):
        if joined and joined[-1].column == factor.column and joined[-1][:3] == factor[:3]:
            low, high = joined[-1].exponent, factor.exponent
            if not ((low % 2 == 1 and not is_simple(high)) or (high % 2 == 1 and not is_simple(low))):
                joined[-1] = factor.to(low + high)
                continue
        joined.append(factor)
    return tuple([factor for factor in joined if factor.exponent])


def sums(form: Sum, path: Path = ()) -> Iterator[tuple[Path, Sum]]:
    """The form and every sum inside it."""
    yield path, form
    for i, term in enumerate(form):
        for j, factor in enumerate(term.factors):
            if factor.argument:
                yield from sums(factor.argument, (*path, (i, j)))


def at(form: Sum, path: Path) -> Sum:
    for i, j in path:
        form = form[i].factors[j].argument
    return form


def replaced(form: Sum, path: Path, new: Sum) -> Sum:
    if not path:
        return new
    (i, j), factors = path[0], form[path[0][0]].factors
    factor = factors[j].of(replaced(factors[j].argument, path[1:], new))
    return with_term(form, i, (Term((*factors[:j], factor, *factors[j + 1 :]), form[i].coefficient),))


def with_term(form: Sum, index: int, new: Sum) -> Sum:
    return (*form[:index], *new, *form[index + 1 :])


@lru_cache(_REMEMBERED)
def shape(form: Sum) -> Shape:
    """What is left without the free numbers."""
    terms = []
    for factors, coefficient in form:
        parts = [
            (function, column, argument and shape(argument), exponent if is_simple(exponent) else 0)
            for function, column, argument, exponent in factors
        ]
        terms.append((tuple(parts), coefficient if is_unit(coefficient) else 0))
    return tuple(terms)


def factors(form: Sum) -> Iterator[Factor]:
    """Those at every depth."""
    return (factor for _, inner in sums(form) for term in inner for factor in term.factors)


def columns(form: Sum) -> list[int]:
    return sorted({factor.column for factor in factors(form) if factor.function == VARIABLE})


@lru_cache(_REMEMBERED)
def needs(form: Sum) -> frozenset[str]:
    """The functions that it takes to write the form, multiplication aside."""
    found = {"add"} if len(form) > 1 else set()
    for function, _, argument, exponent in [factor for term in form for factor in term.factors]:
        if function != VARIABLE:
            found |= {function, *needs(argument)} - {GROUP}
        if not is_simple(exponent):
            found.add("pow")
            continue
        if exponent < 0:
            found.add("div")
        if exponent % 1:
            found.add("sqrt")
    return frozenset(found)


# The length of a description, in nats, less what depends on the number of rows.
_TERM, _FUNCTION, _GROUP, NUMBER, _POWER = 1.0, 2.5, 1.0, 3.0, 7.0
_EXPONENTS = {exponent: 1.3 + 0.3 * abs(exponent) + 2 * (exponent % 1) for exponent in _SIMPLE_EXPONENTS}
_EXPONENTS |= {1.0: 0.0, -1.0: 0.3, 2.0: 1.0, -2.0: 1.3, 0.5: 1.5, -0.5: 1.8}


@lru_cache(_REMEMBERED)
def length(form: Sum, leaf: float) -> tuple[float, int]:
    """The length of the form's description where a variable takes `leaf`, and its count of free numbers."""
    nats, free = 0.0, 0
    for factors, coefficient in form:
        nats += _TERM
        if coefficient not in (1.0, -1.0):
            nats, free = nats + NUMBER, free + 1
        for function, _, argument, exponent in factors:
            if exponent in _EXPONENTS:
                nats += _EXPONENTS[exponent]
            else:
                nats, free = nats + _POWER, free + 1
            if function == VARIABLE:
                nats += leaf
            else:
                inner, count = length(argument, leaf)
                nats, free = nats + inner + (_GROUP if function == GROUP else _FUNCTION) - _TERM, free + count
    return nats, free
