"""Edits that make a form larger.

How the outputs answer to a small change at any place in a form is linear, so each block at each place is first
screened by regression, beside the form's own free numbers. Only the best are built and tuned.
"""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from gpbench.algorithms.laws import forms, tuning
from gpbench.algorithms.laws.forms import GROUP, ONE, VARIABLE, Factor, Path, Sum, Term
from gpbench.algorithms.laws.sample import Sample
from gpbench.algorithms.laws.stages.blocks import Blocks
from gpbench.algorithms.laws.stages.guesses import Logarithms
from gpbench.algorithms.laws.stages.pursuit import best_of
from gpbench.algorithms.laws.tuning import Site
from gpbench.search import numeric

_SCREENED = 30_000  # blocks for all of a form's places together
# Among thousands of blocks some odd one always fits better than the plain one that tuning would make exact.
# So the cheapest so many compete among themselves.
_TIERS = (40, 400, _SCREENED)
_BENDS = ("sin", "tanh", "asin", "atan", "exp", "log")
_ALTERNATIVES = {"sin": ("cos", "tanh"), "cos": ("sin",), "tanh": ("sin", "atan"), "asin": ("acos", "atan")}


def insertions(form: Sum, sample: Sample, blocks: Blocks, logarithms: Logarithms, count: int) -> list[Sum]:
    """Add a block to a sum or a variable, or multiply a term by a power of one or by 1 plus one."""
    form = loosened(form)
    nodes, sites = tuning.probed(form)
    tree = sample.space.build([nodes])[0]
    answers = sample.objective.jacobian(tree) * sample.scale
    residuals = (sample.y - sample.objective.outputs(tree)[0]) * sample.scale
    if not np.isfinite(answers).all():
        return []
    free = answers[[site is None for site in sites]]
    places = [(site, answer) for site, answer in zip(sites, answers, strict=True) if site is not None]
    room = _SCREENED // sum(1 if site.term is None else 2 for site, _ in places if site.factor is None)
    tiers: list[list[tuple[float, Site, bool, int, float]]] = [[] for _ in _TIERS]
    for site, answer in places:
        is_term = site.term is not None and site.factor is None
        if is_term and not forms.at(form, site.path)[site.term or 0].factors:
            continue
        most = 150 if site.factor is not None else room
        pools = [(False, blocks.values[: min(most, blocks.terms)], blocks.costs)]
        pools += [(True, logarithms.values[:most], logarithms.costs)] if is_term else []
        for is_power, values, costs in pools:
            shares, weights = numeric.screen(values, free, residuals, answer)
            for tier, reach in enumerate(_TIERS):
                for i in best_of(shares[:reach], costs, 1):
                    tiers[tier].append((float(shares[i]), site, is_power, i, float(weights[i])))
    best = [item for tier in tiers for item in sorted(tier, key=lambda item: item[0])[: count // len(tiers)]]
    grown = []
    for _, site, is_power, i, weight in dict.fromkeys(best):
        if is_power:
            parts = [logarithms.form(i, weight, rounded) for rounded in (True, False)]
            grown += [_times(form, site, part) for part in dict.fromkeys(parts)]
        else:
            grown.append(plus(form, site, forms.product(blocks.form(i), coefficient=weight)))
    return [forms.normal(candidate) for candidate in grown]


def _times(form: Sum, site: Site, part: Sum) -> Sum:
    inner, i = forms.at(form, site.path), site.term or 0
    return forms.replaced(form, site.path, forms.with_term(inner, i, forms.product(inner[i : i + 1], part)))


def plus(form: Sum, site: Site, part: Sum) -> Sum:
    inner = forms.at(form, site.path)
    if site.term is None:
        return forms.replaced(form, site.path, inner + part)
    if site.factor is None:
        return _times(form, site, ONE + part)
    (factors, coefficient), j = inner[site.term], site.factor
    shifted = Factor(GROUP, 0, forms.variable(factors[j].column) + part, factors[j].exponent)
    term = Term((*factors[:j], shifted, *factors[j + 1 :]), coefficient)
    return forms.replaced(form, site.path, forms.with_term(inner, site.term, (term,)))


def loosened(form: Sum) -> Sum:
    """The form with all of its outermost coefficients free."""
    return tuple(
        Term(t.factors, forms.freed(t.coefficient) if forms.is_unit(t.coefficient) else t.coefficient) for t in form
    )


def rewrites(form: Sum, sample: Sample, functions: Collection[str]) -> list[Sum]:
    """Edits that need no block: a constant term, another function, or a function or power around a part."""
    form = loosened(form)
    parts = [(path, inner, i) for path, inner in forms.sums(form) for i, term in enumerate(inner) if term.factors]
    sizes = np.abs(sample.outputs([inner[i : i + 1] for _, inner, i in parts]))
    found: list[Sum] = []
    for (path, inner, i), least, size in zip(
        parts, sizes.min(axis=1).tolist(), sizes.max(axis=1).tolist(), strict=True
    ):
        changes = [*_other_functions(inner[i], functions)]
        found += _shifts(form, path, i, sample)
        # The reciprocal of a subnormal number overflows.
        if 0 < least <= size < np.inf and 1 / least < np.inf and len(parts) < 3:
            inverse = forms.call(GROUP, inner[i : i + 1], -1.0)
            changes += [forms.call(GROUP, bent, -1.0) for bent in _bent(inverse, 1 / least, functions)]
        changes += _bent(inner[i : i + 1], size, functions) if 0 < size < np.inf else []
        found += [forms.replaced(form, path, forms.with_term(inner, i, change)) for change in changes]
    for path, inner in forms.sums(form):
        if inner and inner[0].factors:
            found.append(forms.replaced(form, path, inner + forms.constant(1e-30)))
    if len(form) > 1 and "pow" in functions:
        found.append(forms.product(form, forms.call(GROUP, form, forms.freed(0.0)), coefficient=forms.freed(1.0)))
    return [forms.normal(candidate) for candidate in found]


def _shifts(form: Sum, path: Path, i: int, sample: Sample) -> Iterator[Sum]:
    """Each variable of the term with a small number added, for tuning to find its origin."""
    for j, factor in enumerate(forms.at(form, path)[i].factors):
        if factor.function == VARIABLE and (path or factor.exponent != 1):
            offset = 0.01 * float(np.abs(sample.X[:, factor.column]).min()) or 1e-30
            yield plus(form, Site(path, i, j), forms.constant(offset))


def _bent(part: Sum, size: float, functions: Collection[str]) -> Iterator[Sum]:
    """Each function that starts as the identity, so that tuning can bend the part a little and go on from there."""
    for function in (function for function in _BENDS if function in functions):
        for scale in (0.7 / size, -0.7 / size) if function in ("exp", "log") else (0.7 / size,):
            inner = forms.scaled(part, scale)
            bent = forms.call(function, ONE + inner if function == "log" else inner)
            yield forms.product(bent + forms.constant(-1.0) if function == "exp" else bent, coefficient=1 / scale)
    if "div" in functions:
        yield forms.product(part, forms.call(GROUP, ONE + forms.scaled(part, 0.1 / size), -1.0))


def _other_functions(term: Term, functions: Collection[str]) -> Iterator[Sum]:
    for j, factor in enumerate(term.factors):
        for other in _ALTERNATIVES.get(factor.function, ()):
            if other in functions:
                yield (
                    Term(
                        (*term.factors[:j], factor._replace(function=other), *term.factors[j + 1 :]), term.coefficient
                    ),
                )


def rescalable(form: Sum) -> Sum:
    """The form with a free coefficient on every term inside a function, and a phase in each sine and cosine."""

    def free(factor: Factor) -> Factor:
        argument = tuple(Term(tuple(map(free, factors)), coefficient) for factors, coefficient in factor.argument)
        if factor.function in ("sin", "cos") and argument[0].factors:
            argument += forms.constant(forms.freed(0.0))
        return factor.of(argument if factor.function in (GROUP, "log") else loosened(argument))

    return forms.normal(loosened(tuple(Term(tuple(map(free, factors)), coefficient) for factors, coefficient in form)))


def relaxed(form: Sum, columns: Sequence[int], signed: Sequence[bool]) -> Sum:
    """The form with every exponent free, and a free power of every variable in each term."""

    def relax(inner: Sum, anchored: bool) -> Sum:
        terms = []
        for factors, coefficient in inner:
            # A group's first term of ±1 stays as it is, or the group and the term around it would trade factors.
            if anchored and forms.is_unit(coefficient):
                anchored, fixed = False, True
            else:
                fixed = False
            changed = []
            for factor in factors:
                factor = factor.of(factor.argument and relax(factor.argument, factor.function == GROUP))
                if fixed or factor.function == "exp" or not forms.is_simple(factor.exponent):
                    changed.append(factor)
                elif factor.exponent % 2 == 1 and (factor.function != VARIABLE or signed[factor.column]):
                    changed += [factor] if factor.function != VARIABLE else [factor, factor.to(forms.freed(0.0))]
                else:
                    changed.append(factor.to(forms.freed(factor.exponent)))
            if not fixed and factors:
                present = [factor.column for factor in factors if factor.function == VARIABLE]
                changed += [Factor(VARIABLE, j, (), forms.freed(0.0)) for j in columns if j not in present]
                coefficient = forms.freed(coefficient)
            terms.append(Term(tuple(changed), coefficient))
        return tuple(terms)

    return forms.normal(relax(form, False))
