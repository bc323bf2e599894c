"""What a formula does between its rows, and just beyond them."""

from typing import NamedTuple

import numpy as np

from gpbench.algorithms.laws.digits import is_rounded
from gpbench.algorithms.laws.errors import Errors
from gpbench.algorithms.laws.recipe import Recipe
from gpbench.algorithms.laws.relevance import standardised
from gpbench.models.curve import operations
from gpbench.search import Objective, Rows, Run, Tree, numeric
from gpbench.search.numeric import Floats
from gpbench.search.trees import Nodes, tokens_of

_ROWS = 500  # between which a formula is looked at
_SMOOTH = 0.02  # a kink that plain curvature may explain, as a share of the target's spread
# A column's true range passes that of n random rows by about an nth at each end, and seldom by more than 6 nths.
_GAPS, _MOST_BEYOND = 6, 0.2
# How far outputs may lie from the middle of the targets, in their ranges. Mixed rows may be far from all real ones.
_STRAY, _MIXED_STRAY = 1.5, 5.0
_TYPED_DIGITS = 5  # a value that fell at random has more
_KEEPS_ZEROS = ("mul", "square", "cube", "abs", "sqrt", "psqrt")


class Protected(NamedTuple):
    tree: Tree
    is_defined: bool  # just beyond the rows


class Guard:
    def __init__(self, run: Run, rows: Rows, recipe: Recipe) -> None:
        def at(some: Rows, X: Floats) -> Objective:
            return run.objective(some.with_inputs(X))

        self._space, self._recipe = run.space(), recipe
        self._beyond = at(rows, np.column_stack([_stretched(column) for column in rows.X.T]))
        self._middle = float(rows.y.max() + rows.y.min()) / 2
        self._span = float(np.ptp(rows.y)) + 1e-9 * abs(self._middle)
        self._chosen = np.sort(run.random.permutation(len(rows))[:_ROWS])
        some = rows.take(self._chosen)
        self._all, self._here = run.objective(rows), run.objective(some)
        # Anywhere between two rows, and anywhere in the box that the columns span.
        first, second = (rows.take(run.random.integers(len(rows), size=_ROWS)) for _ in range(2))
        shares = run.random.uniform(size=_ROWS)[:, None]
        self._between = at(first, shares * first.X + (1 - shares) * second.X)
        self._mixed = at(first, np.column_stack([column[run.random.permutation(_ROWS)] for column in first.X.T]))
        # A step to either side of each row, of about the gap between a column's neighbouring values.
        steps = np.minimum(np.nan_to_num(standardised(rows.X).deviations, posinf=0), np.abs(some.X)) / len(rows)
        steps *= np.where(run.random.uniform(size=steps.size) < 0.5, -1, 1).reshape(steps.shape)
        self._beside = [at(some, some.X - steps), at(some, some.X + steps)]

    def passes(self, tree: Tree) -> bool:
        """Whether it stays near the targets between the rows, and divides by nothing that passes through 0."""
        for rows, spans in ((self._between, _STRAY), (self._mixed, _MIXED_STRAY)):
            if (np.abs(rows.outputs(tree, paid=True) - self._middle) > spans * self._span).any():
                return False
        if np.isnan(self._between.outputs(tree, paid=True)).any():
            return False
        divisors = self._space.batch([tree.subtree(place) for place in divisors_of(tokens_of(tree))])
        values = np.hstack([rows.outputs(divisors, paid=True) for rows in (self._all, self._between, self._mixed)])
        return bool(((values.min(axis=1) > 0) | (values.max(axis=1) < 0)).all())

    def kinks(self, tree: Tree, errors: Errors) -> float:
        """How far outputs lie from the mean of those just beside them, as on a spike or a wave too fast to see."""
        here, left, right = (rows.outputs(tree, paid=True)[0] for rows in (self._here, *self._beside))
        kinks = np.nan_to_num(np.abs(here - (left + right) / 2)) * errors.scale[self._chosen]
        return numeric.rms(np.maximum(kinks - _SMOOTH * errors.spread, 0))

    def protected(self, tree: Tree) -> Protected:
        """The tree with abs under each root and logarithm that needs it beyond the rows."""
        is_defined = self._is_defined(tree)
        if is_defined or "abs" not in self._recipe.functions:
            return Protected(tree, is_defined)
        nodes = tokens_of(tree)
        wrapped: list[int] = []  # the places that now have an abs after them
        for _, place, (operand, *_) in operations(nodes):
            if nodes[place] in ("sqrt", "log", "log10", "pow") and len(tree) < self._recipe.max_length:
                base = operand + sum(other <= operand for other in wrapped)
                parts = [tree.subtree(place + len(wrapped)), tree.subtree(base)]
                results, bases = self._beyond.outputs(parts, paid=True)
                if (np.isnan(results) & (bases < 0)).any():
                    tree = tree.replace(base, self._space.apply("abs", parts[1])[0])
                    wrapped.append(operand)
        return Protected(tree, self._is_defined(tree))

    def _is_defined(self, tree: Tree) -> bool:
        return bool(np.isfinite(self._beyond.outputs(tree, paid=True)).all())


def divisors_of(nodes: Nodes) -> list[int]:
    """The places of the parts whose zeros are the tree's poles."""
    operands_of = {place: operands for _, place, operands in operations(nodes)}
    waiting, found = [], []
    for place, operands in operands_of.items():
        exponent = nodes[operands[-1]]
        if nodes[place] in ("div", "pdiv", "inv", "log", "plog", "log10"):
            waiting.append(operands[-1])
        elif nodes[place] == "pow" and isinstance(exponent, float) and exponent < 0:
            waiting.append(operands[0])
    for place in waiting:
        if nodes[place] in _KEEPS_ZEROS:
            waiting += operands_of[place]
        elif nodes[place] in ("pow", "div"):
            waiting.append(operands_of[place][0])
        else:
            found.append(place)
    return found


def _stretched(column: Floats) -> Floats:
    """The column, spread over the range that further rows like these may have."""
    low, high = float(column.min()), float(column.max())
    share = min(_GAPS / len(column), _MOST_BEYOND)
    stretched: Floats = column + (2 * column - low - high) * share
    if low * high < 0 or _may_change_sign(np.abs(column)):
        return stretched
    return np.where(stretched * column > 0, stretched, column)


def _may_change_sign(sizes: Floats) -> bool:
    """Only values that fell at random and evenly over a range. Others were chosen, or spread like masses and times."""
    values = np.unique(sizes)
    if len(values) < 3 or values[0] == 0:
        return False
    gaps = np.diff(values)
    is_grid = gaps.max() < 2 * gaps.min()
    is_typed = is_rounded(values, _TYPED_DIGITS)
    is_logarithmic = values[len(values) // 2] < values[-1] / 5  # an even spread has its median near the half
    return not (is_grid or is_typed or is_logarithmic)
