"""Fitting a formula's constants to clean rows, to the last digits, on the engine."""

import math
from dataclasses import replace

import numpy as np

from gpbench.engine.arrays import Floats, Token
from gpbench.judge.law import Points, middle, outputs
from gpbench.models.algebra.writing import Exponent, Fixed, Offset
from gpbench.models.curve import Curve, Scatter, Solver

_STEPS = 100
_SETTLED = 1e-10  # of the loss; a smaller gain ends the refit
_REACH = 100.0  # the factor by which a refit may change a constant
_EXPONENT_REACH = 0.25  # halfway to the next multiple of a half
_CLOSE = 1e-6  # relative
_TERMS = 1e14  # times its rounding, about the size of the terms that cancel in a target


def _is_free(token: Token) -> bool:
    return isinstance(token, float) and not isinstance(token, Fixed)


def refitted(tokens: list[Token], points: Points, units: Floats) -> list[Token]:
    """The formula with the least squared errors, each in its row's unit. Every token keeps its place."""
    curve, values = Curve.freeing(tokens, points.X.shape[1], [[i] for i, token in enumerate(tokens) if _is_free(token)])
    solver = Solver(replace(curve, solves_linear=False), Scatter(points.X, points.y, units), _STEPS)
    return curve.filled(solver.refined(values, _SETTLED).tolist())


def starts(tokens: list[Token], offset: float | None, points: Points) -> list[list[Token]]:
    """The formula times a scale, plus its offset if it has one, with the two best guesses at those."""
    f, y = outputs(tokens, points.X), points.y
    ratio, slope = middle(y / f), middle(np.diff(y) / np.diff(f))
    if offset is None:
        lines = [(ratio, 0.0), (1.0, 0.0)]
    else:
        lines = [(slope, middle(y - slope * f)), (ratio, 0.0), (1.0, offset)]
    errors = {line: middle(np.abs(line[0] * f + line[1] - y) / points.scale) for line in lines}
    usable = sorted((line for line in errors if line[0] and np.isfinite(errors[line])), key=errors.__getitem__)
    return [[*tokens, a, "mul", Fixed(0) if offset is None else b, "add"] for a, b in usable[:2]]


def approached(tokens: list[Token], points: Points) -> list[Token] | None:
    """The refitted formula, if it comes close on most rows."""
    fitted = refitted(tokens, points, points.scale + middle(points.scale) + _TERMS * points.rounding)
    return fitted if is_close(fitted, points) else None


def is_close(tokens: list[Token], points: Points) -> bool:
    return middle(np.abs(outputs(tokens, points.X) - points.y) / points.allowance(_CLOSE)) <= 1


def within_reach(tokens: list[Token], fitted: list[Token]) -> list[Token]:
    """The refitted formula with each constant held near its first value. The outer scale and offset are free.

    A refit can remove an extra term, or straighten a sine, but only by taking a constant to 0 or to infinity.
    """
    return [*map(_held, tokens, fitted), *fitted[len(tokens) :]]


def _held(old: Token, new: Token) -> Token:
    if not _is_free(old):
        return old
    assert isinstance(old, float)
    assert isinstance(new, float)
    if isinstance(old, Exponent):
        new = min(max(new, old - _EXPONENT_REACH), old + _EXPONENT_REACH)
    least = 0.0 if isinstance(old, Offset) else abs(old) / _REACH
    return math.copysign(min(max(abs(new), least), abs(old) * _REACH), new)
