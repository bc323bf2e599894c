"""A form as a tree whose constants are exactly its free numbers, and back."""

from collections.abc import Iterator
from typing import NamedTuple

from gpbench.algorithms.laws.forms import GROUP, VARIABLE, Factor, Path, Sum, Term, is_simple, is_unit

Nodes = list[float | int | str]

# Tuning changes every constant of a tree, so the numbers that it must leave alone are made of a variable.
_ZERO: Nodes = [0, 0, "sub"]
_ONE: Nodes = [0, 0, "pdiv"]
_EXACT = 1e-10  # a tuned number that comes this near to ±1 or to a simple exponent is taken for it


class Site(NamedTuple):
    """A place to grow: a sum, one of its terms, or a variable in such a term."""

    path: Path
    term: int | None = None
    factor: int | None = None


def tunable(form: Sum) -> Nodes:
    writer = _Writer(None)
    writer.sum(form, ())
    return writer.nodes


def probed(form: Sum) -> tuple[Nodes, list[Site | None]]:
    """The tree with 0 added to each sum and variable, and each term multiplied by 1, and each constant's site.

    The tree's Jacobian then also says how its outputs answer to a change at any site.
    """
    sites: list[Site | None] = []
    writer = _Writer(sites)
    writer.sum(form, ())
    return writer.nodes, sites


def numbers(nodes: Nodes) -> list[float]:
    return [node for node in nodes if type(node) is float]


def with_numbers(form: Sum, values: Iterator[float]) -> Sum:
    """The form with other free numbers, in the order of its tunable tree."""
    terms = []
    for factors, coefficient in form:
        if not is_unit(coefficient):
            coefficient = next(values)
            coefficient = float(round(coefficient)) if abs(abs(coefficient) - 1) < _EXACT else coefficient
        changed = []
        for factor in _fixed_first(factors):
            if factor.argument:
                factor = factor.of(with_numbers(factor.argument, values))
            changed.append(factor if is_simple(factor.exponent) else factor.to(next(values)))
        terms.append(Term(tuple(changed), coefficient))
    return tuple(terms)


def _fixed_first(factors: tuple[Factor, ...]) -> list[Factor]:
    return sorted(factors, key=lambda factor: not is_simple(factor.exponent))


class _Writer:
    def __init__(self, sites: list[Site | None] | None) -> None:
        self.nodes: Nodes = []
        self._sites = sites

    def sum(self, form: Sum, path: Path) -> None:
        if not form or form[0].coefficient == -1:
            self.nodes += _ZERO
        for i, term in enumerate(form):
            self._term(term, path, i)
            if i or term.coefficient == -1:
                self.nodes.append("sub" if term.coefficient == -1 else "add")
        self._probe(0.0, "add", path)

    def _term(self, term: Term, path: Path, i: int) -> None:
        nodes, started, free = self.nodes, not is_unit(term.coefficient), []
        if started:
            self._number(term.coefficient)
        for j, factor in enumerate(term.factors):
            if not is_simple(factor.exponent):
                free.append(j)
                continue
            self._base(factor, path, i, j)
            if factor.exponent != 1:
                self._raise(abs(factor.exponent))
            if started or factor.exponent < 0:
                nodes.append("mul" if factor.exponent > 0 else "div" if started else "inv")
            started = True
        for j in free:  # one exponential serves all free powers
            self._base(term.factors[j], path, i, j)
            nodes.append("plog")
            self._number(term.factors[j].exponent)
            nodes += ["mul"] if j == free[0] else ["mul", "add"]
        if free:
            nodes += ["exp", "mul"] if started else ["exp"]
        elif not started:
            nodes += _ONE
        self._probe(1.0, "mul", path, i)

    def _base(self, factor: Factor, path: Path, i: int, j: int) -> None:
        if factor.function == VARIABLE:
            self.nodes.append(factor.column)
            self._probe(0.0, "add", path, i, j)
            return
        self.sum(factor.argument, (*path, (i, j)))
        if factor.function != GROUP:
            self.nodes.append("plog" if factor.function == "log" else factor.function)

    def _raise(self, exponent: float) -> None:
        if exponent % 1:
            self.nodes.append("psqrt")
            exponent *= 2
        for prime, function in ((2, "square"), (3, "cube")):
            while exponent % prime == 0:
                self.nodes.append(function)
                exponent /= prime
        if exponent > 1:  # the base is not repeated, as its constants would then be tuned apart
            self.nodes += [*_ONE, *[*_ONE, "add"] * (int(exponent) - 1), "pow"]

    def _number(self, value: float) -> None:
        self.nodes.append(value)
        if self._sites is not None:
            self._sites.append(None)

    def _probe(self, neutral: float, function: str, path: Path, i: int | None = None, j: int | None = None) -> None:
        if self._sites is not None:
            self.nodes += [neutral, function]
            self._sites.append(Site(path, i, j))
