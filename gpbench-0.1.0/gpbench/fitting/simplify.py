"""A formula of GP without the standardising and scaling that it was evolved with."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import reduce

import numpy as np

from gpbench.engine.arrays import Floats, Token
from gpbench.engine.tree import Tree
from gpbench.errors import GpbenchError
from gpbench.judge.algebra import Algebra, Form
from gpbench.models.model import Model, tree_of

_TERMS = 40  # of a product that is multiplied out
_CLOSE = 1e-9  # of the predictions' range
_ROUNDING = 1e-14


def simplified(model: Model, X: Floats) -> Model:
    """The shortest way to write it that keeps its predictions on these rows."""
    before = model.predict(X)
    for way in sorted(_ways(model), key=lambda way: way.size):
        with np.errstate(all="ignore"):
            if (np.abs(way.predict(X) - before) <= _CLOSE * np.ptp(before) + _ROUNDING * np.abs(before)).all():
                return way
    return model


def _ways(model: Model) -> Iterator[Model]:
    for algebra in (_Folding(expands=True), _Folding(expands=False)):
        with suppress(GpbenchError, RecursionError):  # a folded constant may overflow, or a sum nest too deeply
            tokens = _written(algebra.read(tree_of(model).tokens()))
            if all(math.isfinite(token) for token in tokens if isinstance(token, float)):
                yield Model(Tree(tokens), model.variables)


class _Folding(Algebra):
    """Leaves a product one coefficient, and keeps protected operators, which rows yet unseen may need."""

    def __init__(self, expands: bool) -> None:
        super().__init__()
        self._expands = expands

    def apply(self, name: str, *operands: Form) -> Form:
        a, b = operands[0], operands[-1]
        if name == "aq" and b.kind == "number":
            return self._sum(0.0, [(a, 1 / math.sqrt(1 + b.number * b.number))])
        if name == "aq":
            scale, rest = self._split(a)
            return self._product(scale, [(self._call(name, (rest, b)), 1.0)])
        if name in ("pdiv", "plog", "psqrt") and b.kind != "number":
            return self._call(name, operands)
        if name == "square" and self._expands:
            return self.apply("mul", a, a)
        if name in ("mul", "div") and "number" not in (a.kind, b.kind):
            if name == "mul" and self._expands and len(self._terms(a)) * len(self._terms(b)) <= _TERMS:
                pairs = ((x, y) for x in self._terms(a) for y in self._terms(b))
                return self._sum(0.0, [(self._product(1.0, [(x, 1.0), (y, 1.0)]), v * w) for (x, v), (y, w) in pairs])
            (first, a), (second, b) = self._split(a), self._split(b)
            return self._sum(0.0, [(super().apply(name, a, b), first * second if name == "mul" else first / second)])
        return super().apply(name, *operands)

    def _terms(self, form: Form) -> list[tuple[Form, float]]:
        if form.kind != "sum":
            return [(form, 1.0)]
        return [*form.parts, *[(self._form("number", 1.0), form.number)] * (form.number != 0)]

    def _split(self, form: Form) -> tuple[float, Form]:
        """A coefficient, and the rest, whose first term has none."""
        if form.kind == "product":
            return form.number, self._product(1.0, form.parts)
        if form.kind != "sum":
            return 1.0, form
        lead = form.parts[0][1]
        return lead, self._sum(form.number / lead, [(part, weight / lead) for part, weight in form.parts])


def _written(form: Form) -> list[Token]:
    if form.kind in ("number", "variable"):
        return [form.number]
    if form.kind == "product":
        return _term(form, 1.0)
    if form.kind != "sum":
        return [*(token for part, _ in form.parts for token in _written(part)), form.kind]
    terms: list[tuple[Form | None, float]] = [*form.parts, *[(None, form.number)] * (form.number != 0)]
    first, *others = sorted(terms, key=lambda term: term[1] < 0)
    tokens = _term(*first)
    for part, weight in others:
        tokens += [*_term(part, abs(weight)), "sub" if weight < 0 else "add"]
    return tokens


def _term(form: Form | None, weight: float) -> list[Token]:
    if form is None:
        return [weight]
    weight, factors = (weight * form.number, form.parts) if form.kind == "product" else (weight, ((form, 1.0),))
    above = [_raised(base, exponent) for base, exponent in factors if exponent > 0]
    below = [_raised(base, -exponent) for base, exponent in factors if exponent < 0]
    top = _multiplied([[weight], *above] if weight != 1 or not above else above)
    return [*top, *_multiplied(below), "div"] if below else top


def _raised(base: Form, exponent: float) -> list[Token]:
    named: dict[float, list[Token]] = {1: [], 0.5: ["sqrt"], 2: ["square"], 3: ["cube"], 4: ["square", "square"]}
    return [*_written(base), *named.get(exponent, [exponent, "pow"])]


def _multiplied(factors: list[list[Token]]) -> list[Token]:
    return reduce(lambda left, right: [*left, *right, "mul"], factors)
