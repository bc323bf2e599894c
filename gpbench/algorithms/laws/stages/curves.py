"""Functions within functions, each with a free scale and shift, tuned from many random starts.

Regression finds a block only if its inner numbers are nearly right. With few variables, those can be searched for.
"""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from gpbench import search
from gpbench.algorithms.laws import forms, writing
from gpbench.algorithms.laws.forms import Sum
from gpbench.algorithms.laws.sample import Sample, rms
from gpbench.algorithms.laws.stages.guesses import Goal
from gpbench.search import Trees, numeric
from gpbench.search.numeric import Floats, Indices

_ROWS = 32
_LEVELS = 4  # rules that make the largest curve
_CURVES = 64  # made by each rule at each level
_HEATS = ((1200, 20), (100, 40), (20, 150))  # how many curves go on, and for how many steps of tuning
# Each rule, with the function that a model needs for it. The commonest are listed twice.
_RULES = (
    *(("exp", "exp"), ("inv", "div"), ("pow", "pow"), ("add", "add"), ("mul", "mul")) * 2,
    *(("log", "log"), ("square", "mul"), ("sin", "sin"), ("tanh", "tanh"), ("div", "div")),
    *(("power", "pow"), ("pair", "add")),
)


class Pool(NamedTuple):
    trees: Trees
    low: Floats  # each tree's least output
    span: Floats

    def take(self, index: Indices) -> "Pool":
        return Pool(self.trees[index], self.low[index], self.span[index])


class Curves:
    def __init__(self, sample: Sample, goal: Goal, leaves: list[Sum], functions: Collection[str]) -> None:
        self._space, self._random, self._goal = sample.space, sample.run.random, goal
        self._leaves, self._rules = leaves, [rule for rule, needs in _RULES if needs in functions]
        kept = np.sort(self._random.permutation(len(sample))[:_ROWS])
        self._y, self._scale = goal.y[kept], goal.scale[kept] / (rms(goal.scale[kept]) or 1)
        weights = np.maximum(self._scale * self._scale, 1e-300)
        inputs = np.resize(sample.outputs(leaves)[:, kept], (sample.X.shape[1], len(kept))).T
        rows = sample.rows.take(kept).with_inputs(inputs).with_target(self._y).with_weights(weights)
        self._objective = sample.run.objective(rows, scaling=True)

    def levels(self) -> Iterator[list[Sum]]:
        """The best few curves of one function, then of two, and so on."""
        pools = [self._pool(self._space.variables()[: len(self._leaves)])]
        for _ in range(_LEVELS):
            if not all(len(pool.trees) for pool in pools):
                return
            fresh = self._pool(search.concatenate(self._children(rule, pools) for rule in self._rules)).trees
            best = fresh[fresh.distinct()]
            for count, steps in _HEATS:
                best, errors = self._objective.tune(best[:count], optimizer="lm", steps=steps)
                # Many starts reach one curve, which would crowd out the others.
                best = best[np.unique(np.round(numeric.apply("log", errors + 1e-300), 3), return_index=True)[1]]
            yield self._forms(best[:4])
            # A part of a law need not fit well by itself, so untuned curves are parents too.
            pools.append(self._pool(search.concatenate([fresh, *[best] * (len(fresh) // max(len(best), 1))])))

    def _children(self, rule: str, pools: list[Pool]) -> Trees:
        apply, made, inner = self._space.apply, [], self._drawn(pools[-1], _CURVES)
        if rule == "power":  # of a variable, as a factor
            logs = apply("plog", self._drawn(pools[0], _CURVES).trees)
            power = apply("exp", self._times(self._random.uniform(-3, 3, _CURVES), logs))
            return apply("mul", power, inner.trees)
        if rule == "pair":  # two terms of one kind, such as a quick decay and a slow one
            kinds = [kind for kind in ("exp", "pow", "inv", "sin") if kind in self._rules]
            for kind in kinds:
                parents = self._drawn(pools[-1], _CURVES // len(kinds))
                weights = self._spread(0.1, 10, len(parents.low), signed=True)
                made.append(apply("add", self._bent(kind, parents), self._times(weights, self._bent(kind, parents))))
            return search.concatenate([inner.trees[:0], *made])
        if rule not in ("add", "mul", "div"):
            return self._bent(rule, inner)
        for level, pool in enumerate(pools):
            left, right = (self._drawn(parents, _CURVES // len(pools)) for parents in (pool, pools[-1 - level]))
            if rule == "add":
                weights = self._spread(0.1, 10, len(left.low), signed=True) * left.span / right.span
                made.append(apply("add", left.trees, self._times(weights, right.trees)))
            else:
                made.append(apply(rule, self._off_zero(left), self._off_zero(right) if rule == "div" else right.trees))
        return search.concatenate(made)

    def _bent(self, rule: str, inner: Pool) -> Trees:
        apply, count = self._space.apply, len(inner.low)
        if rule == "exp":
            return apply("exp", self._times(self._spread(0.3, 12, count, signed=True) / inner.span, inner.trees))
        if rule == "inv":
            return apply("inv", self._off_zero(inner))
        if rule in ("log", "pow"):
            logs = apply("plog", self._off_zero(inner))
            return logs if rule == "log" else apply("exp", self._times(self._random.uniform(-2, 3, count), logs))
        centred = self._plus(-inner.low - self._random.uniform(-0.2, 1.2, count) * inner.span, inner.trees)
        if rule == "square":
            return apply("square", centred)
        return apply(rule, self._times(self._spread(1, 40 if rule == "sin" else 10, count) / inner.span, centred))

    def _off_zero(self, pool: Pool) -> Trees:
        """Every other tree shifted, such that 0 lies some way beyond one end of its outputs."""
        gaps = self._spread(0.02, 5, len(pool.low), signed=True) * pool.span
        # Where outputs span decades, what matters is the gap to the least.
        gaps[::4] *= np.where(pool.low > 0, np.minimum(pool.low / pool.span, 1), 1)[::4]
        shifted = self._plus(gaps - pool.low - np.where(gaps < 0, pool.span, 0), pool.trees)
        return pool.trees.with_trees(slice(None, None, 2), shifted[::2])

    def _forms(self, trees: Trees) -> list[Sum]:
        found = []
        for tree, outputs in zip(trees, self._objective.outputs(trees, paid=True), strict=True):
            offset, slope = numeric.regress([self._scale, outputs * self._scale], self._y * self._scale)[0].tolist()
            curve = forms.scaled(writing.read(tree.nodes, self._leaves), slope)
            found += [self._goal.complete(curve + forms.constant(offset)), self._goal.complete(curve)]
        return found

    def _pool(self, trees: Trees) -> Pool:
        outputs = self._objective.outputs(trees)
        pool = Pool(trees, outputs.min(axis=1), outputs.max(axis=1) - outputs.min(axis=1))
        return pool.take(np.flatnonzero((pool.span > 1e-9 * np.abs(pool.low) + 1e-100) & (pool.span < 1e100)))

    def _drawn(self, pool: Pool, count: int) -> Pool:
        return pool.take(self._random.integers(len(pool.low), size=count))

    def _spread(self, low: float, high: float, count: int, signed: bool = False) -> Floats:
        """Numbers that lie evenly on a logarithmic scale."""
        sizes = low * numeric.apply("exp", self._random.uniform(0, numeric.apply("log", high / low), count))
        return np.where(self._random.uniform(size=count) < 0.5, -sizes, sizes) if signed else sizes

    def _times(self, numbers: Floats, trees: Trees) -> Trees:
        return self._space.apply("mul", self._space.constants(numbers), trees)

    def _plus(self, numbers: Floats, trees: Trees) -> Trees:
        return self._space.apply("add", self._space.constants(numbers), trees)
