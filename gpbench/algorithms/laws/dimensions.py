"""Dimensional analysis: which forms make sense, and Buckingham's dimensionless groups."""

from fractions import Fraction
from math import lcm
from typing import Any, NamedTuple

from gpbench.algorithms.laws import forms
from gpbench.algorithms.laws.forms import GROUP, VARIABLE, Factor, Sum, Term
from gpbench.search.brief import Dimension, Dimensions


class Groups(NamedTuple):
    """The target is `scale` times a function of `groups`, if a law has no constant with units."""

    scale: Sum
    groups: list[Sum]

    def in_columns(self, form: Sum) -> Sum:
        """A form of the groups as one of the table's own columns."""
        return forms.normal(forms.product(self.scale, self._substituted(form)))

    def _substituted(self, form: Sum) -> Sum:
        return tuple(Term(tuple(map(self._factor, factors)), coefficient) for factors, coefficient in form)

    def _factor(self, factor: Factor) -> Factor:
        if factor.function != VARIABLE:
            return factor.of(self._substituted(factor.argument))
        group = self.groups[factor.column]
        # Opened, a group would leave each of its columns an exponent to be tuned apart.
        is_tied = len(group[0].factors) > 1 and not forms.is_simple(factor.exponent)
        return Factor("abs" if is_tied else GROUP, 0, group, factor.exponent)


class _ClashError(Exception):
    pass


class Analysis(NamedTuple):
    """Unless it is strict, a free coefficient has whatever units its term needs."""

    dimensions: Dimensions
    is_strict: bool = False

    def agrees(self, form: Sum) -> bool:
        """Where constants may have units, any form does: a coefficient may be 1 m/s as well as 2 m/s."""
        return not self.is_strict or self._balances(form)

    def _balances(self, form: Sum) -> bool:
        try:
            return self._of_sum(form) in (None, self.dimensions.target)
        except _ClashError:
            return False

    def repaired(self, form: Sum, wanted: Dimension | None = None) -> Sum:
        """The form with a free coefficient on each term whose dimension is wrong."""
        wanted, terms = self.dimensions.target if wanted is None else wanted, []
        for factors, coefficient in form:
            term = Term(tuple(map(self._repaired_factor, factors)), coefficient)
            fits = self._replace(dimensions=self.dimensions._replace(target=wanted))._balances((term,))
            terms.append(term if fits else Term(term.factors, forms.freed(coefficient)))
        return tuple(terms)

    def groups(self) -> Groups | None:
        """None where no product of the columns has the target's dimension, or only one with odd powers."""
        from sympy import Matrix  # slow to import, and needed only here

        inputs, target = self.dimensions
        matrix = Matrix(len(target), len(inputs), lambda i, j: inputs[j][i])
        try:
            solution, free = matrix.gauss_jordan_solve(Matrix(len(target), 1, target))
        except ValueError:
            return None
        bases = [vector * lcm(*(entry.q for entry in vector)) for vector in matrix.nullspace()]
        scale, *groups = map(_monomial, [solution.subs(dict.fromkeys(free, 0)), *bases])
        return None if any(forms.length(form, 0)[1] for form in (scale, *groups)) else Groups(scale, groups)

    @property
    def _number(self) -> Dimension:
        return (Fraction(0),) * len(self.dimensions.target)

    def _repaired_factor(self, factor: Factor) -> Factor:
        if factor.function not in (GROUP, "abs"):
            return factor.of(self.repaired(factor.argument, self._number))
        # A group takes its dimension from its first term of ±1, which fixes its scale.
        lead = next((term for term in factor.argument if forms.is_unit(term.coefficient)), factor.argument[0])
        try:
            return factor.of(self.repaired(factor.argument, self._of_term(lead) or self._number))
        except _ClashError:
            return factor

    def _of_sum(self, form: Sum) -> Dimension | None:
        """None stands for any dimension."""
        found = {*map(self._of_term, form)} - {None}
        if len(found) > 1:
            raise _ClashError
        return found.pop() if found else None

    def _of_term(self, term: Term) -> Dimension | None:
        total, is_open = self._number, not (self.is_strict or forms.is_unit(term.coefficient))
        for function, column, argument, exponent in term.factors:
            base = self.dimensions.inputs[column] if function == VARIABLE else self._of_sum(argument)
            if function not in (VARIABLE, GROUP, "abs"):
                if base and any(base):
                    raise _ClashError
            elif base is None:
                is_open = True
            else:
                total = tuple(own + power * Fraction(exponent) for own, power in zip(total, base, strict=True))
        return None if is_open else total


def _monomial(exponents: Any) -> Sum:
    return forms.normal((Term(tuple(Factor(VARIABLE, j, (), float(power)) for j, power in enumerate(exponents))),))
