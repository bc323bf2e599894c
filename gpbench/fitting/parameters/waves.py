"""What the rows can see of a formula's waves. One that turns more than half a turn between two rows is an alias."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpbench.engine.arrays import Floats, Token
from gpbench.engine.tree import Tree
from gpbench.fitting.parameters.guesses import inputs_of
from gpbench.models.algebra.shortening import shortened
from gpbench.models.curve import Curve, operations
from gpbench.models.evaluation import predict
from gpbench.models.model import Model, tree_of

FEWEST_PERIODS = 1.5  # in fewer, a wave is not seen to repeat, and is only another bend
# Unevenly spaced rows resolve faster waves than their mean gap would, so this quantile of the gaps sets the limit.
_NARROW_GAPS = 0.1
_HALF_TURN = math.pi * (1 + 1e-9)  # a wave at the very limit is no alias
_ROUNDING = 1e-6  # of a step of the grid, or of the predictions' range


class Wave(NamedTuple):
    end: int  # the place of the sine or cosine, among the formula's tokens
    argument: Curve

    @property
    def columns(self) -> list[int]:
        return inputs_of(self.argument)


def waves_of(curve: Curve) -> Iterator[Wave]:
    for start, end, _ in operations(curve.tokens):
        if curve.tokens[end] in ("sin", "cos"):
            yield Wave(end, replace(curve, tokens=curve.tokens[start:end]))


def are_aliased(curve: Curve, values: Floats, X: Floats) -> np.ndarray:
    """For each row of values, whether a wave of one column is past the rows' Nyquist frequency."""
    is_aliased = np.zeros(len(values), dtype=bool)
    for wave in waves_of(curve):
        if len(wave.columns) == 1 and wave.argument.places and len(values):
            places, rows = np.unique(X[:, wave.columns[0]], return_index=True)
            if len(places) > 1:
                gap = np.argsort(np.diff(places), kind="stable")[int(_NARROW_GAPS * (len(places) - 1))]
                tables = (np.hstack([np.tile(X[row], (len(values), 1)), values]) for row in rows[gap : gap + 2])
                here, there = (predict(Tree(wave.argument.tokens), table) for table in tables)
                is_aliased |= np.abs(there - here) > _HALF_TURN
    return is_aliased


@np.errstate(all="ignore")
def without_aliases(model: Model, X: Floats) -> Model:
    """On evenly spaced rows, each wave becomes the slowest that has the same values there."""
    tokens = tree_of(model).tokens()
    for wave in reversed([*waves_of(Curve(tokens, X.shape[1], 0))]):  # from the right, so that places stay true
        if len(wave.columns) == 1:
            tokens[wave.end : wave.end] = _slowing(wave, X)
    if len(tokens) == model.size:
        return model
    slower, before = shortened(Model(Tree(tokens), model.variables), X), model.predict(X)
    return slower if (np.abs(slower.predict(X) - before) <= _ROUNDING * np.ptp(before)).all() else model


def _slowing(wave: Wave, X: Floats) -> list[Token]:
    """The tokens that take whole turns a step from the wave's argument, if it is a line in a column on a grid."""
    column = wave.columns[0]
    places, rows = np.unique(X[:, column], return_index=True)
    if len(places) < 3:
        return []
    gaps = np.diff(places)
    step = float(gaps.min())
    turns = np.diff(predict(wave.argument.tree([]), X[rows])) / gaps * step / math.tau
    is_grid = (np.abs(gaps / step - np.round(gaps / step)) < _ROUNDING).all()
    if not (is_grid and np.ptp(turns) < _ROUNDING and abs(turns[0]) * math.tau > _HALF_TURN):
        return []
    rate = round(turns[0]) * math.tau / step
    return [rate, column, "mul", "sub", math.remainder(rate * float(places[0]), math.tau), "add"]
