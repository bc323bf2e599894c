"""Whole forms from nothing, by sparse regression on the building blocks: products, sums and ratios."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gpbench.algorithms.laws import forms
from gpbench.algorithms.laws.forms import GROUP, Sum
from gpbench.algorithms.laws.sample import Sample, rms
from gpbench.algorithms.laws.stages.blocks import Blocks
from gpbench.algorithms.laws.stages.pursuit import pursue
from gpbench.search import numeric
from gpbench.search.numeric import Floats, Indices


class Goal(NamedTuple):
    """What a part of a model should give, and how to make the model from that part."""

    y: Floats
    scale: Floats  # turns the part's errors into the model's weighted ones
    complete: Callable[[Sum], Sum] = forms.normal

    def inside(self, y: Floats, slope: Floats, outer: Callable[[Sum], Sum]) -> "Goal":
        usable = np.isfinite(y * slope * self.scale)
        scale = np.where(usable, np.abs(slope) * self.scale, 0)
        return Goal(np.where(usable, y, 0), scale, lambda part: self.complete(outer(part)))

    def less(self, known: Sum, values: Floats) -> "Goal":
        return self.inside(self.y - values, np.ones(len(values)), lambda part: known + part)

    def over(self, known: Sum, values: Floats) -> "Goal":
        return self.inside(self.y / values, values, partial(forms.product, known))


class Logarithms:
    """What may multiply a term: any block to a power, or the exponential of a multiple of one."""

    def __init__(self, blocks: Blocks, functions: Collection[str]) -> None:
        factors, growths = blocks.factors(), np.arange(blocks.terms if "exp" in functions else 0)
        costs = np.concatenate([blocks.costs[factors], blocks.costs[growths] + 2])
        order = np.argsort(costs, kind="stable")
        self._blocks, self._indices = blocks, np.concatenate([factors, growths])[order]
        self._is_power = order < len(factors)
        self.costs, self.values = costs[order], blocks.values[self._indices]
        self.values[self._is_power] = numeric.apply("plog", self.values[self._is_power])

    def form(self, index: int, coefficient: float, rounded: bool) -> Sum:
        block = self._blocks.form(self._indices[index])
        if self._is_power[index]:
            return raised(block, coefficient, rounded)
        return forms.call("exp", forms.scaled(block, coefficient))


def raised(base: Sum, exponent: float, rounded: bool) -> Sum:
    """Logarithms know nothing of signs, so the nearest whole exponent decides whether the base keeps its own."""
    exponent = max(-20.0, min(exponent, 20.0))
    if rounded:
        return forms.call(GROUP, base, round(2 * exponent) / 2 if abs(exponent) < 2 else float(round(exponent)))
    odd = float(round(exponent) % 2)
    return forms.product(forms.call(GROUP, base, odd), forms.call(GROUP, base, forms.freed(exponent - odd)))


class Guesser:
    def __init__(self, sample: Sample, columns: Sequence[int], blocks: Blocks, functions: Collection[str]) -> None:
        self._sample, self._columns, self._functions = sample, columns, functions
        self.blocks, self.logarithms = blocks, Logarithms(blocks, functions)
        self._ones = np.ones((1, len(sample)))
        self._logs = np.vstack([self._ones, numeric.apply("plog", sample.X[:, columns].T)])

    def products(self, goal: Goal, effort: int) -> tuple[list[Sum], list[Sum]]:
        """Regress log |y| on the logarithms of the variables and of a few blocks.

        Also return the products of just those powers whose exponents came out simple, which may stand before a sum.
        """
        pool, reach = self.logarithms, 4000 * effort * effort
        target, scale = numeric.apply("plog", goal.y), np.abs(goal.y) * goal.scale
        guesses = pursue(pool.values[:reach], pool.costs, self._logs, target, scale, 3, 2 * effort, 10 * effort)
        found, sure = [], {}
        for chosen, (offset, *exponents), error in guesses:
            makers = [partial(raised, forms.variable(j)) for j in self._columns] + [
                partial(pool.form, i) for i in chosen
            ]
            powers = list(zip(makers, exponents, strict=True))
            size = forms.freed(numeric.apply("exp", offset))
            for rounded in (True, False):
                found.append(forms.normal(forms.product(*(make(e, rounded) for make, e in powers), coefficient=size)))
            simple = [make(e, True) for make, e in powers if abs(e) < 9 and _is_near_simple(e)]
            sure[len(chosen), error] = forms.normal(forms.product(*(p for p in simple if not forms.length(p, 0)[1])))
        best = [sure[min(key for key in sure if key[0] == size)] for size in dict.fromkeys(key[0] for key in sure)]
        return self._rescaled([form for form in found if len(form) == 1], goal), list(dict.fromkeys(reversed(best)))

    def _rescaled(self, terms: list[Sum], goal: Goal) -> list[Sum]:
        """Logarithms lose the sign, and rounding the exponents changes the size."""
        _, factors = numeric.screen(self._sample.outputs(terms), [], goal.y * goal.scale, goal.scale)
        return [goal.complete(forms.scaled(term, by)) for term, by in zip(terms, factors.tolist(), strict=True) if by]

    def sums(self, goal: Goal, effort: int) -> list[Sum]:
        """Regress y, and each simple function of it, on a few blocks."""
        found = []
        pools = [(pool, self.blocks.values[pool], self.blocks.costs[pool]) for pool in self._pools(effort)]
        for inner in (goal, *self.powers(goal)):
            for pool, values, costs in pools:
                for chosen, weights, _ in pursue(values, costs, self._ones, inner.y, inner.scale, 3 + effort, effort)[
                    1:
                ]:
                    found.append(inner.complete(self._total(pool[list(chosen)], weights, inner)))
        return found

    def series(self, goal: Goal) -> list[Sum]:
        """Regress y on a few blocks of one function, such as exponentials."""
        found = []
        for pool in self.blocks.families():
            values, costs = self.blocks.values[pool], self.blocks.costs[pool]
            for chosen, weights, _ in pursue(values, costs, self._ones, goal.y, goal.scale, 3, 2)[1:]:
                found.append(goal.complete(self._total(pool[list(chosen)], weights, goal)))
        return found

    def ratios(self, goal: Goal, effort: int) -> list[Sum]:
        """y = P / (1 - Q) is linear as y = P + y Q."""
        found = []
        for pool in (pool[:500] for pool in self._pools(effort)):
            terms, count = self.blocks.values[pool], len(pool)
            # A block that is nearly constant would explain y by itself.
            varied = terms.max(axis=1) - terms.min(axis=1) > 0.6 * np.abs(terms).max(axis=1)
            values, costs = np.vstack([terms, terms * goal.y * varied[:, None]]), np.tile(self.blocks.costs[pool], 2)
            for chosen, (offset, *weights), _ in pursue(values, costs, self._ones, goal.y, goal.scale, 4, effort + 1):
                parts = [
                    (i < count, self.blocks.form(pool[i % count]), w) for i, w in zip(chosen, weights, strict=True)
                ]
                top = [term for is_above, form, w in parts if is_above for term in forms.scaled(form, w)]
                bottom = [term for is_above, form, w in parts if not is_above for term in forms.scaled(form, -w)]
                if bottom:
                    divisor = forms.call(GROUP, (*forms.ONE, *bottom), -1.0)
                    found.append(goal.complete(forms.product((*forms.constant(offset), *top), divisor)))
        return found

    def transforms(self, goal: Goal) -> Iterator[Goal]:
        """The target's square and logarithm, either of which may be a ratio."""
        if goal.y.min() > 0 and "sqrt" in self._functions:
            yield goal.inside(goal.y * goal.y, 0.5 / goal.y, lambda part: forms.call(GROUP, part, 0.5))
        if goal.y.min() > 0 and "exp" in self._functions:
            yield goal.inside(numeric.apply("log", goal.y), goal.y, partial(forms.call, "exp"))

    def inverses(self, goal: Goal) -> Iterator[Goal]:
        """The argument that each inverse function would have, if the target lies within its range."""
        y, low, high = goal.y, float(goal.y.min()), float(goal.y.max())
        if high - low < 0.1:
            return
        sine, cosine = numeric.apply("sin", y), numeric.apply("cos", y)
        growth, quarter = numeric.apply("exp", y), math.pi / 2
        for outer, start, end, argument, slope in (
            ("asin", -quarter, quarter, sine, 1 / cosine),
            ("acos", 0, math.pi, cosine, 1 / sine),
            ("atan", -quarter, quarter, sine / cosine, cosine * cosine),
            ("log", -50, 50, growth, 1 / growth),
        ):
            if outer in self._functions and start <= low and high <= end:
                yield goal.inside(argument, slope, partial(forms.call, outer))

    def powers(self, goal: Goal) -> Iterator[Goal]:
        """The sum that the target would be the reciprocal, the root or the reciprocal root of."""
        y, negatives = goal.y, int((goal.y < 0).sum())
        sign = -1.0 if 2 * negatives > len(y) else 1.0
        if "div" in self._functions:
            yield goal.inside(1 / y, y * y, lambda part: forms.call(GROUP, part, -1.0))
        if "sqrt" in self._functions and min(negatives, len(y) - negatives) < 0.1 * len(y):
            yield goal.inside(y * y, 0.5 / y, lambda part: forms.scaled(forms.call(GROUP, part, 0.5), sign))
            yield goal.inside(
                1 / y / y, 0.5 * y * y * y, lambda part: forms.scaled(forms.call(GROUP, part, -0.5), sign)
            )

    def _pools(self, effort: int) -> list[Indices]:
        """Among plain products of powers there are fewer near misses to lead a greedy choice astray."""
        cheapest = np.arange(min(self.blocks.terms, 60))
        return ([cheapest] if effort > 1 else []) + [
            self.blocks.monomials[: 400 * effort * effort],
            np.arange(min(self.blocks.terms, 600 * effort * effort)),
        ]

    def _total(self, chosen: Indices, coefficients: list[float], goal: Goal) -> Sum:
        offset, *weights = coefficients
        total = forms.constant(offset) if abs(offset) * rms(goal.scale) > 1e-10 * rms(goal.y * goal.scale) else ()
        for index, weight in zip(chosen.tolist(), weights, strict=True):
            total += forms.product(self.blocks.form(index), coefficient=weight)
        return total


def _is_near_simple(exponent: float) -> bool:
    return abs(exponent - round(exponent)) < 0.12 or abs(exponent % 1 - 0.5) < 0.03
