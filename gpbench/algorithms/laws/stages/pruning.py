"""Edits that make a form smaller: dropping a part, rounding a number, and algebra."""

import math
from collections.abc import Iterator

from gpbench.algorithms.laws import forms
from gpbench.algorithms.laws.forms import GROUP, VARIABLE, Factor, Sum, Term
from gpbench.algorithms.laws.stages.growth import loosened


def rounded(form: Sum, tolerance: float) -> Sum:
    """The form with each free exponent that is this near to a whole one, or a third as near to a half, made so."""
    terms = []
    for factors, coefficient in form:
        changed = []
        for factor in factors:
            exponent, whole = factor.exponent, float(round(max(-1e6, min(factor.exponent, 1e6))))
            if abs(abs(exponent - whole) - 0.5) <= tolerance / 3:
                exponent = math.floor(exponent) + 0.5
            elif abs(exponent - whole) <= tolerance:
                exponent = whole
            changed.append(factor.of(factor.argument and rounded(factor.argument, tolerance)).to(exponent))
        terms.append(Term(tuple(changed), coefficient))
    return forms.normal(tuple(terms))


def distances(form: Sum) -> list[float]:
    """For each free exponent, the least tolerance that would round it."""
    exponents = [factor.exponent for factor in forms.factors(form)]
    offsets = [abs(e - round(e)) for e in exponents if not forms.is_simple(e) and abs(e) < 8]
    return sorted(min(offset, 3 * (0.5 - offset)) for offset in offsets)


def reductions(form: Sum) -> list[Sum]:
    """Forms with one part less, or one number fewer to tune."""
    found, loose = [], loosened(form)
    for path, inner in forms.sums(form):
        for i, term in enumerate(inner):
            found += [
                forms.replaced(loose, path, forms.with_term(forms.at(loose, path), i, new)) for new in _less(term)
            ]
            if not forms.is_unit(term.coefficient) and 0.4 < abs(term.coefficient) < 2.5:
                unit = Term(term.factors, math.copysign(1, term.coefficient))
                found.append(forms.replaced(form, path, forms.with_term(inner, i, (unit,))))
    return [reduced for reduced in dict.fromkeys(map(forms.normal, found)) if reduced]


def _less(term: Term) -> Iterator[Sum]:
    yield ()
    for j, factor in enumerate(term.factors):
        for parts, sign in _simpler(factor):
            factors = (*term.factors[:j], *parts, *term.factors[j + 1 :])
            yield (Term(factors, forms.freed(sign * term.coefficient) if sign != 1 or not parts else term.coefficient),)


def _simpler(factor: Factor) -> Iterator[tuple[tuple[Factor, ...], float]]:
    """What may stand in a factor's place, and the sign that it takes."""
    function, _, argument, exponent = factor
    yield (), 1.0
    if not forms.is_simple(exponent) and abs(exponent) < 8:
        for near in dict.fromkeys([float(round(exponent)), round(2 * exponent) / 2]):
            yield (factor.to(near),), 1.0
    if function in ("sin", "tanh", "asin", "atan", "abs"):
        yield (Factor(GROUP, 0, argument, exponent),), 1.0
    if function in ("sin", "cos") and not argument[0].factors:  # a phase, which may be some quarter turns
        quarters = round(max(-1e6, min(argument[0].coefficient, 1e6)) / (math.pi / 2)) + (1 if function == "cos" else 0)
        turned = Factor("cos" if quarters % 2 else "sin", 0, argument[1:], exponent)
        yield (turned,), forms.power(-1.0 if quarters % 4 > 1 else 1.0, exponent)


def expanded(form: Sum) -> Sum:
    """The form with its groups multiplied out, where they are small. Terms may then cancel."""
    terms: list[Term] = []
    for factors, coefficient in form:
        made = [Term((), coefficient)]
        for factor in factors:
            inner = factor.argument and expanded(factor.argument)
            if (
                factor.function == GROUP
                and factor.exponent in (1, 2, 3)
                and len(made) * len(inner) ** int(factor.exponent) < 30
            ):
                for _ in range(int(factor.exponent)):
                    made = [Term(a.factors + b.factors, a.coefficient * b.coefficient) for a in made for b in inner]
            else:
                made = [Term((*a.factors, factor.of(inner)), a.coefficient) for a in made]
        terms += made
    return forms.normal(tuple(terms))


def rearranged(form: Sum, leaf: float) -> Sum:
    """The shortest form that a chain of gains by algebra leads to. Its values are the same, but for rounding."""
    least = forms.length(form, leaf)[0]
    while True:
        options = [
            forms.normal(forms.replaced(form, path, new)) for path, inner in forms.sums(form) for new in _algebra(inner)
        ]
        lengths = [forms.length(option, leaf)[0] for option in options]
        if not options or min(lengths) > least - 1e-9:
            return form
        form, least = options[lengths.index(min(lengths))], min(lengths)


def _algebra(form: Sum) -> Iterator[Sum]:
    yield from _factored(form)
    for i, term in enumerate(form):
        for j, factor in enumerate(term.factors):
            rest = (Term((*term.factors[:j], *term.factors[j + 1 :]), term.coefficient),)
            for new in _regrouped(factor, rest):
                yield forms.with_term(form, i, new)


def _factored(form: Sum) -> Iterator[Sum]:
    """Take out of some terms what they have in common: factors, or a coefficient."""
    if len(form) < 2:
        return
    groups = {tuple(t for t in form if _common([term, t], f)) for term in form for f in term.factors}
    groups |= {tuple(t for t in form if _alike(t.coefficient, term.coefficient)) for term in form}
    for group in sorted(group for group in groups if len(group) > 1):
        shared = tuple(common for factor in group[0].factors if (common := _common(list(group), factor)))
        lead = group[0].coefficient
        inverse = tuple(factor.to(-factor.exponent) for factor in shared)
        inner = tuple(Term(t.factors + inverse, _unit_if_near(t.coefficient / lead)) for t in group)
        yield (*(term for term in form if term not in group), Term((*shared, Factor(GROUP, 0, inner)), lead))


def _common(terms: list[Term], factor: Factor) -> Factor | None:
    """The largest power of the factor's base that all the terms hold."""
    base, exponents = factor[:3], []
    for term in terms:
        exponent = next((f.exponent for f in term.factors if f[:3] == base), 0.0)
        if not (exponent * factor.exponent > 0 and forms.is_simple(exponent)):
            return None
        exponents.append(exponent)
    return factor.to(min(exponents, key=abs))


def _alike(first: float, second: float) -> bool:
    return not forms.is_unit(first) and abs(abs(first) - abs(second)) <= 1e-9 * abs(first)


def _unit_if_near(number: float) -> float:
    return math.copysign(1, number) if abs(abs(number) - 1) <= 1e-9 else number


def _regrouped(factor: Factor, rest: Sum) -> Iterator[Sum]:
    """Multiply a group out, or move a factor between a group and the term around it."""
    function, _, argument, exponent = factor
    if function != GROUP or not forms.is_simple(exponent):
        return
    if exponent == 1:
        yield tuple(new for term in argument for new in forms.product(rest, (term,)))
    moved = [tuple(f for f in term.factors if f.function == VARIABLE) for term in argument]
    moved += [(f,) for factors in moved if len(factors) > 1 for f in factors]
    moved += [(f.to(-f.exponent / exponent),) for f in rest[0].factors if f.function == VARIABLE]
    for factors in dict.fromkeys(factors for factors in moved if factors):
        if exponent % 1 == 0 or all(f.exponent % 2 == 0 for f in factors):
            inner = tuple(Term(t.factors + tuple(f.to(-f.exponent) for f in factors), t.coefficient) for t in argument)
            yield forms.product(rest, forms.call(GROUP, inner, exponent), forms.call(GROUP, (Term(factors),), exponent))
