"""Combinations of variables that the best forms keep using, which the next building blocks take as variables."""

from collections import Counter
from collections.abc import Iterable

from gpbench.algorithms.laws import forms
from gpbench.algorithms.laws.forms import VARIABLE, Sum, Term
from gpbench.algorithms.laws.stages import pruning


def learned(best: Iterable[Sum]) -> list[Sum]:
    """The one or two commonest."""
    votes: Counter[Sum] = Counter()
    for form in best:
        for path, inner in forms.sums(pruning.rounded(form, 0.1)):
            plain = [
                tuple(f for f in t.factors if f.function == VARIABLE and forms.is_simple(f.exponent)) for t in inner
            ]
            if not path:  # the terms of the whole share a factor, so it is their ratios that mean something
                plain = [factors + tuple(f.to(-f.exponent) for f in plain[0]) for factors in plain[1:]]
            votes.update(_primitive(forms.normal((Term(factors),))) for factors in plain)
            if path and len(inner) > 1 and not forms.length(inner, 0)[1]:
                votes[inner] += 2
    ranked = [(form, count) for form, count in votes.most_common() if len(forms.columns(form)) > 1]
    return [form for form, count in ranked[:2] if 3 * count > ranked[0][1]]


def _primitive(monomial: Sum) -> Sum:
    """The power of it whose first exponent is positive and whose least is 1, so that its powers vote together."""
    exponents = [factor.exponent for factor in monomial[0].factors]
    if not exponents:
        return monomial
    unit = min(map(abs, exponents)) * (1 if exponents[0] > 0 else -1)
    reduced = (Term(tuple(factor.to(factor.exponent / unit) for factor in monomial[0].factors)),)
    return monomial if forms.length(reduced, 0)[1] else reduced
