"""Our rule: a model has recovered a law if it fits, and refitting makes it that law. docs/ground-truth.md has it."""

import math

import numpy as np

from gpbench.datasets.problem import Problem
from gpbench.engine.arrays import Floats, Token
from gpbench.engine.tree import Tree
from gpbench.errors import GpbenchError
from gpbench.judge.agreement import gaps, root_mean_square, spread
from gpbench.judge.law import FEWEST_ROWS, Law, Points, law_of, outputs, rounding
from gpbench.judge.refit import approached, refitted, starts, within_reach
from gpbench.models.algebra.forms import Algebra, simplified
from gpbench.models.algebra.writing import written
from gpbench.models.model import Model, tree_of

YES, NO, UNDECIDED = "yes", "no", "undecided"
MISMATCH = "mismatch"  # in the place of a verdict, where a regressor's formula is not what it predicts with

# Of the law's variance. The right form, with p constants fitted to n rows whose noise is as large as the law's own
# spread, leaves about p / n of it. So this passes any such fit that has ten rows for each constant.
_MOST_UNEXPLAINED = 0.1
_LARGER, _SPARE = 3, 6  # a model may have so many times the truth's symbols, and so many more
_TOLERANCE, _FAR_TOLERANCE = 1e-10, 1e-3  # relative
_NEGLIGIBLE = 1e-9  # relative
_MOST_ROUNDING = 1e-6  # relative; a model cannot excuse a larger error by its own cancellations
_FITTED, _FRESH = slice(0, None, 2), slice(1, None, 2)


def recovered(model: Model, problem: Problem) -> str:
    """Return "yes", "no" or "undecided", or "" if the problem has no truth."""
    if problem.truth is None:
        return ""
    tree = tree_for(model, problem)
    with np.errstate(all="ignore"):
        law = law_of(problem)
        if simplified(tree)[1].symbols > _LARGER * law.symbols + _SPARE:
            return NO
        if len(law.inside.y) < FEWEST_ROWS:
            return UNDECIDED
        try:
            return _verdict(tree.tokens(), law)
        except GpbenchError:  # written out, it nests too deeply for the engine
            return UNDECIDED


def tree_for(model: Model, problem: Problem) -> Tree:
    """The model's tree, with its variables matched to the problem's by name."""
    return tree_of(model if model.variables == problem.variables else Model.parse(str(model), problem.variables))


def _verdict(model: list[Token], law: Law) -> str:
    if not _fits(model, law.inside):
        return NO
    if _has_form(model, law):
        return YES
    # Another form that equals the law throughout the data's range: no rows from there could tell the two apart.
    return UNDECIDED if _matches(model, law.inside, _TOLERANCE) else NO


def _fits(model: list[Token], points: Points) -> bool:
    """Whether the model is near the law as it stands. Against the law's spread, an offset can hide no error."""
    errors = gaps(outputs(model, points.X), points.y, points.allowance(_TOLERANCE))
    return root_mean_square(errors) <= math.sqrt(_MOST_UNEXPLAINED) * spread(points.y)


def _has_form(model: list[Token], law: Law) -> bool:
    algebra, inside = Algebra(faithful=True), law.inside.take(_FITTED)
    form, offset = algebra.unscaled(algebra.read(model))
    tokens = written(form)
    for start in starts(tokens, offset or None, inside):
        if (close := approached(start, inside)) is None:
            continue
        # A constant that has next to no effect inside the range drifts there, so the start gets a turn too.
        for exact in (_made_exact(candidate, law) for candidate in (close, start)):
            if exact and _matches(within_reach(tokens, exact), law.inside, _NEGLIGIBLE):
                return True
    return False


def _made_exact(tokens: list[Token], law: Law) -> list[Token] | None:
    """Refit on half of all the rows, and return the formula if it then matches the other half."""
    points = law.inside
    for further in (law.beyond, law.far._replace(rounding=law.far.allowance(_FAR_TOLERANCE))):
        # Beyond the range a right form may be undefined where the truth is not, as (y - x)**2.0001 is.
        points = points.joined(further.take(np.isfinite(outputs(tokens, further.X))))
        if not _matches(tokens, points, _TOLERANCE):
            fitted = points.take(_FITTED)
            tokens = refitted(tokens, fitted, fitted.allowance(_TOLERANCE) + _own_rounding(tokens, fitted))
    return tokens if _matches(tokens, points.take(_FRESH), _TOLERANCE) else None


def _own_rounding(tokens: list[Token], points: Points) -> Floats:
    return np.fmin(rounding(tokens, points.X), _MOST_ROUNDING * points.scale)


def _matches(tokens: list[Token], points: Points, tolerance: float) -> bool:
    errors = np.abs(outputs(tokens, points.X) - points.y)
    return bool((errors <= points.allowance(tolerance) + _own_rounding(tokens, points)).all())
