"""A problem's truth, with clean rows of it inside the range of the data and beyond."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpbench.datasets.problem import Problem
from gpbench.engine.arrays import Floats, Token
from gpbench.engine.data import Data
from gpbench.engine.random import Random, derive_seed
from gpbench.engine.tree import Tree
from gpbench.models.algebra.forms import Algebra
from gpbench.models.evaluation import outputs_of, predict
from gpbench.models.model import Model, tree_of

FEWEST_ROWS = 32

_ROWS, _DRAWN = 128, 1024  # of each set; more are drawn, because a truth need not be finite everywhere
_BEYOND = 3.0  # each input is multiplied or divided by up to this, which keeps its sign
_FAR = 8  # and for the far rows, so many times over
_FLOOR = 0.01  # of the median target; a smaller one need be matched no more closely than that
_ROUNDING = 1e-14  # some tens of units in the last place
_JOLT, _JOLTS = 1e-13, 4
_VAGUEST = 0.01  # a row whose target rounding can change by a larger share is no evidence
_SHARP = 1e-11  # the same share, for the far rows
_KEPT = 8


class Points(NamedTuple):
    X: Floats
    y: Floats
    scale: Floats  # what an error in each row is relative to
    rounding: Floats  # how far rounding alone can move each target

    def take(self, index: slice | NDArray[np.bool_]) -> "Points":
        return Points(*(array[index] for array in self))

    def joined(self, other: "Points") -> "Points":
        return Points(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))

    def allowance(self, tolerance: float) -> Floats:
        return tolerance * self.scale + self.rounding


@dataclass(frozen=True, eq=False)
class Law:
    tokens: list[Token]
    symbols: int
    inside: Points
    beyond: Points
    far: Points  # where a term shows that is lost in rounding nearer by

    @classmethod
    def of(cls, tokens: list[Token], inside: Floats, beyond: Floats, far: Floats) -> "Law":
        targets = outputs(tokens, inside)
        sizes = np.abs(targets[np.isfinite(targets) & (targets != 0)])
        floor = _FLOOR * middle(sizes) if len(sizes) else 1.0
        near, further, farthest = (_points(tokens, X, floor) for X in (inside, beyond, far))
        if len(near.y) < FEWEST_ROWS:  # as with 1 - cos(x) for x near 1e-8, whose targets are mere rounding
            near = farthest
        # Far out, a sine's argument is so large that no refit could find its phase.
        usual = middle(near.rounding / near.scale) if len(near.y) else 0
        farthest = farthest.take(farthest.rounding <= max(usual, _SHARP) * farthest.scale)
        return cls(tokens, Algebra().read(tokens).symbols, near, further, farthest)


_laws: dict[tuple[object, ...], Law] = {}


def law_of(problem: Problem) -> Law:
    """The same rows for every run, drawn so that each variable is spread as it is in the training data."""
    assert problem.truth is not None
    key = problem.name, problem.truth, problem.variables, problem.data_hash
    if (law := _laws.get(key)) is None:
        random = Random(derive_seed("judge"))
        columns = [np.unique(column) for column in problem.sets(0, 0)["train"].X.T]
        inside, beyond, far = (np.column_stack([_between(values, random) for values in columns]) for _ in range(3))
        tokens = tree_of(Model.parse(problem.truth, problem.variables)).tokens()
        if len(_laws) >= _KEPT:
            _laws.clear()
        law = _laws[key] = Law.of(tokens, inside, _stretched(beyond, 1, random), _stretched(far, _FAR, random))
    return law


def _stretched(X: Floats, times: int, random: Random) -> Floats:
    factors = random.uniform(1, _BEYOND, X.size).reshape(X.shape)
    factors = np.where(random.uniform(0, 1, X.size).reshape(X.shape) < 0.5, factors, 1 / factors)
    for _ in range(times):  # NumPy's powers differ between machines
        X = X * factors
    return X


def _between(values: Floats, random: Random) -> Floats:
    places = random.uniform(0, 1, _DRAWN) * (len(values) - 1)
    below = places.astype(np.intp)
    above = np.minimum(below + 1, len(values) - 1)
    return values[below] + (places - below) * (values[above] - values[below])


def _points(tokens: list[Token], X: Floats, floor: float) -> Points:
    y = outputs(tokens, X)
    points = Points(X, y, np.maximum(np.abs(y), floor), rounding(tokens, X))
    return points.take(np.isfinite(y) & (points.rounding < _VAGUEST * points.scale)).take(slice(2 * _ROWS))


def middle(values: Floats) -> float:
    """The upper median, with NaN as the largest value."""
    return float(np.sort(values)[len(values) // 2])


def outputs(tokens: Sequence[Token], X: Floats) -> Floats:
    return predict(Tree(tokens), X)


def rounding(tokens: Sequence[Token], X: Floats) -> Floats:
    """How far rounding can move each output, found by jolting the result of every operation."""
    random, trees = Random(0), [Tree(tokens)]
    for _ in range(_JOLTS):
        jolted: list[Token] = []
        for token, jolt in zip(tokens, random.uniform(1 - _JOLT, 1 + _JOLT, len(tokens)).tolist(), strict=True):
            jolted += [token, jolt, "mul"] if isinstance(token, str) else [token]
        trees.append(Tree(jolted))
    values = outputs_of(trees, Data(X))
    moved: Floats = np.abs(values[1:] - values[0]).max(axis=0)
    return moved * (_ROUNDING / _JOLT)
