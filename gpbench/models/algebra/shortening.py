"""A formula of GP without the standardising and scaling that it was evolved with."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from gpbench.engine.arrays import Floats
from gpbench.engine.tree import Tree
from gpbench.errors import GpbenchError
from gpbench.models.algebra.forms import Algebra, Form
from gpbench.models.algebra.writing import written
from gpbench.models.model import Model, tree_of

_TERMS = 40  # of a product that is multiplied out
_CLOSE = 1e-9  # of the predictions' range
_ROUNDING = 1e-14  # of each prediction


def shortened(model: Model, X: Floats) -> Model:
    """The shortest way to write it that keeps its predictions on these rows."""
    before = model.predict(X)
    for way in sorted(_ways(model), key=lambda way: way.size):
        with np.errstate(all="ignore"):
            if (np.abs(way.predict(X) - before) <= _CLOSE * np.ptp(before) + _ROUNDING * np.abs(before)).all():
                return way
    return model


def _ways(model: Model) -> Iterator[Model]:
    for algebra in (_Folding(expands=True), _Folding(expands=False)):
        with suppress(GpbenchError):  # a sum may nest too deeply for the engine
            tokens = written(algebra.read(tree_of(model).tokens()))
            if all(math.isfinite(token) for token in tokens if isinstance(token, float)):  # folding may overflow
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
        if form.number == 0:
            return list(form.parts)
        return [*form.parts, (self._form("number", 1.0), form.number)]

    def _split(self, form: Form) -> tuple[float, Form]:
        """A coefficient, and the rest, whose first term has none."""
        if form.kind == "product":
            return form.number, self._product(1.0, form.parts)
        if form.kind != "sum":
            return 1.0, form
        lead = form.parts[0][1]
        return lead, self._sum(form.number / lead, [(part, weight / lead) for part, weight in form.parts])
