"""Building blocks: the small expressions of a grammar, cheapest first, with their values on some rows.

A block is a variable, a product, quotient, sum or difference of two blocks, or a function of one. Blocks with equal
values count once. Where a level has too many, a random part of it is kept, so each round meets others.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from gpbench.algorithms.laws import forms
from gpbench.algorithms.laws.forms import GROUP, ONE, Sum
from gpbench.search import Random, numeric
from gpbench.search.numeric import Floats, Indices

_VARIABLE = 2  # its cost
_DEAREST = 14
_WIDEST_ANGLE = 60  # wider arguments make noise of a sine, and a spike of an exponential

# A function's argument is taken as it is, times a simple number, or in units of its own typical size, each at a cost.
_NATURAL = {1.0: 0, 2.0: 2, 0.5: 2, math.pi: 3, 2 * math.pi: 3, 1 / math.pi: 3, 0.5 / math.pi: 3}
_RELATIVE = {1.0: 2, 0.3: 3, 3.0: 3}
_FREQUENCIES = {0.5: 3, 1.5: 3, 2.0: 3, 2.5: 4, 3.5: 4, 4.0: 4, 5.0: 4, 6.0: 4, 7.0: 4, 8.0: 4, 9.0: 4, 10.0: 4}


class Rule(NamedTuple):
    """Makes a block of one: `function` of `scale` times it."""

    function: str
    cost: int
    scale: float = 1.0
    relative: bool = False


def _rules(functions: Collection[str]) -> list[Rule]:
    rules = [Rule("square", 1), Rule("sqrt", 2), Rule("inv", 1), Rule("log", 3), Rule("abs", 5), Rule("centred", 2)]
    for function, cost in {"1+": 2, "1-": 2, "sin": 2, "cos": 2, "exp": 3, "decay": 3, "tanh": 4, "asin": 5}.items():
        rules += [Rule(function, cost + extra, scale) for scale, extra in _NATURAL.items()]
        relative = _RELATIVE | _FREQUENCIES if function in ("sin", "cos") else _RELATIVE
        rules += [Rule(function, cost + extra, scale, True) for scale, extra in relative.items()]
    needs = {"1+": "add", "1-": "add", "centred": "add", "decay": "exp", "inv": "div", "square": "mul"}
    return [rule for rule in rules if needs.get(rule.function, rule.function) in functions]


_POWERS = {"square": 2.0, "sqrt": 0.5, "inv": -1.0}
_FAMILIES = {"sin": "wave", "cos": "wave", "exp": "growth", "decay": "growth"}
_PRODUCTS = ("mul", "div", *_POWERS)


class Offspring(NamedTuple):
    """Blocks that one function would make, before their values are computed."""

    function: str
    left: Indices
    right: Indices
    numbers: Floats  # the scale of the argument, or the centre


class Blocks:
    """`terms` are the first of them. The rest, which go on to higher costs, are no products."""

    def __init__(
        self, leaves: Sequence[Sum], values: Floats, functions: Collection[str], sizes: tuple[int, int], random: Random
    ) -> None:
        self._leaves, self._functions, self._random = leaves, functions, random
        self._rules, self._seen = _rules(functions), set[float]()
        room = len(leaves) + sum(sizes)
        self._values, self._costs, self._count = np.empty((room, values.shape[1])), np.zeros(room, int), 0
        self._typical, self._largest, self._is_monomial = np.empty(room), np.empty(room), np.zeros(room, bool)
        self._recipes: list[tuple[str, int, int, float]] = []
        self._forms: dict[int, Sum] = {}
        self._mix = random.uniform(0.5, 1.5, 3)
        places = np.arange(len(leaves))
        self._keep(Offspring("", places, places, np.zeros(len(leaves))), values, _VARIABLE, room)
        self.terms = 0
        for cost in range(_VARIABLE + 1, _DEAREST + 1):
            if not self.terms:
                self._grow(cost, len(leaves) + sizes[0], products=True)
                self.terms = self._count if self._count >= 0.9 * sizes[0] else 0
            if self.terms and self._count < 0.95 * room:
                self._grow(cost, room, products=False)
        self.terms = self.terms or self._count
        self.values, self.costs = self._values[: self._count], self._costs[: self._count]
        self.monomials = np.flatnonzero(self._is_monomial[: self.terms])

    def factors(self) -> Indices:
        """The blocks that a product of others cannot express."""
        return np.flatnonzero([recipe[0] not in (*_PRODUCTS, "exp", "decay", "abs") for recipe in self._recipes])

    def families(self) -> list[Indices]:
        """For each kind of function, the blocks that apply it to a cheap product of powers."""
        members: dict[str, list[int]] = {}
        for index, (function, operand, _, _) in enumerate(self._recipes):
            if function in _FAMILIES and self._is_monomial[operand] and self._costs[operand] <= 2 * _VARIABLE:
                members.setdefault(_FAMILIES[function], []).append(index)
        return [np.array(indices[:1000]) for indices in members.values()]

    def form(self, index: int) -> Sum:
        if index not in self._forms:
            self._forms[index] = forms.normal(self._build(*self._recipes[index]))
        return self._forms[index]

    def _build(self, function: str, left: int, right: int, number: float) -> Sum:
        if not function:
            return self._leaves[left]
        a, b = self.form(left), self.form(right)
        if function in _POWERS:
            return forms.call(GROUP, a, _POWERS[function])
        if function in ("mul", "div"):
            return forms.product(a, forms.call(GROUP, b, 1.0 if function == "mul" else -1.0))
        if function in ("add", "sub", "centred"):
            return a + (
                forms.constant(-number) if function == "centred" else b if function == "add" else forms.scaled(b, -1)
            )
        a = forms.scaled(a, -number if function in ("1-", "decay") else number)
        return ONE + a if function in ("1+", "1-") else forms.call("exp" if function == "decay" else function, a)

    def _grow(self, cost: int, limit: int, products: bool) -> None:
        level = [
            kind for kind in self._offspring(cost) if len(kind.left) and (products or kind.function not in _PRODUCTS)
        ]
        share = min(1.0, 1.15 * (limit - self._count) / max(1, sum(len(kind.left) for kind in level)))
        for kind in level:
            if share < 1:
                chosen = self._random.uniform(size=len(kind.left)) < share
                kind = Offspring(kind.function, kind.left[chosen], kind.right[chosen], kind.numbers[chosen])
            self._keep(kind, self._compute(kind), cost, limit)

    def _offspring(self, cost: int) -> Iterator[Offspring]:
        costs, monomial = self._costs[: self._count], self._is_monomial[: self._count]
        level = partial(_level, costs)
        # Products of powers are the commonest parts of laws, so a product with any other factor costs one more.
        dearer = partial(_level, costs + ~monomial)
        for low in range(_VARIABLE, cost // 2 + 1):
            yield from self._pairs("mul", dearer(low), dearer(cost - low), unordered=2 * low == cost)
            yield from self._pairs("div", dearer(low), dearer(cost - low), unordered=False)
            if 2 * low < cost:
                yield from self._pairs("div", dearer(cost - low), dearer(low), unordered=False)
            if 2 * low <= cost - 1:
                for function in ("add", "sub"):
                    yield from self._pairs(function, level(low), level(cost - 1 - low), 2 * low == cost - 1)
        for function in dict.fromkeys(rule.function for rule in self._rules):
            made = [
                self._apply(r, level(cost - r.cost)) for r in self._rules if r.function == function and r.cost < cost
            ]
            if made:
                operands, numbers = map(np.concatenate, zip(*made, strict=True))
                yield Offspring(function, operands, operands, numbers)

    def _pairs(self, function: str, first: Indices, second: Indices, unordered: bool) -> Iterator[Offspring]:
        if function.replace("sub", "add") not in self._functions or not len(first) * len(second):
            return
        left, right = np.repeat(first, len(second)), np.tile(second, len(first))
        keep = left < right if unordered else left != right
        if function in ("add", "sub"):  # a sum of unlike sizes is all one part
            keep &= (self._typical[left] < 30 * self._typical[right]) & (
                self._typical[right] < 30 * self._typical[left]
            )
        yield Offspring(function, left[keep], right[keep], np.zeros(keep.sum()))

    def _apply(self, rule: Rule, operands: Indices) -> tuple[Indices, Floats]:
        """The operands on which the rule makes sense, and its number for each."""
        if rule.function == "sqrt":  # the root of a square is an absolute value, which has a rule of its own
            operands = operands[np.array([self._recipes[i][0] != "square" for i in operands.tolist()], bool)]
        if not len(operands) or rule.function in (*_POWERS, "log", "abs"):
            return operands, np.ones(len(operands))
        if rule.function == "centred":
            operands = operands[self._costs[operands] == _VARIABLE]
            return operands, np.sort(self._values[operands], axis=1)[:, self._values.shape[1] // 2]
        scales = rule.scale / (self._typical[operands] if rule.relative else np.ones(len(operands)))
        typical, largest = scales * self._typical[operands], scales * self._largest[operands]
        if rule.function in ("1+", "1-"):
            fits = (largest > 0.01) & (typical < 100)
        else:
            widest = {"asin": 1.0, "tanh": math.inf, "decay": math.inf}.get(rule.function, _WIDEST_ANGLE)
            fits = (largest > 0.1) & (largest <= widest) & (typical < _WIDEST_ANGLE)
        if rule.relative and rule.scale not in _RELATIVE:
            fits &= self._costs[operands] <= 2 * _VARIABLE
        return operands[fits], scales[fits]

    def _compute(self, kind: Offspring) -> Floats:
        a, numbers = self._values[kind.left], kind.numbers[:, None]
        binary: dict[str, Callable[[Floats, Floats], Floats]]
        binary = {"mul": np.multiply, "div": np.divide, "add": np.add, "sub": np.subtract}
        if kind.function in binary:
            return binary[kind.function](a, self._values[kind.right])
        if kind.function == "centred":
            return a - numbers
        a *= -numbers if kind.function in ("1-", "decay") else numbers
        if kind.function in ("1+", "1-"):
            return a + 1
        return numeric.apply("exp" if kind.function == "decay" else kind.function, a)

    def _keep(self, kind: Offspring, values: Floats, cost: int, limit: int) -> None:
        low, high = values.min(axis=1), values.max(axis=1)
        largest = np.maximum(np.abs(low), np.abs(high))
        few = np.sort(np.abs(values[:, :15]), axis=1)
        typical = np.where(few[:, few.shape[1] // 2] > 0, few[:, few.shape[1] // 2], largest)
        varies = high - low > 1e-9 * largest
        # Equal blocks agree on a mix of a few rows, to nine digits. The largest value tells sparse ones apart.
        mixed = sum(weight * values[:, row % values.shape[1]] for row, weight in enumerate(self._mix)) + largest
        mantissas, exponents = np.frexp(mixed)
        prints = np.ldexp(np.rint(mantissas * 2.0**30), exponents).tolist()
        kept = []
        for i in np.flatnonzero(varies & (largest < 1e150) & (largest > 1e-150)).tolist():
            if prints[i] not in self._seen or not kind.function:
                self._seen.add(prints[i])
                kept.append(i)
        kept = kept[: max(0, limit - self._count)]
        places = slice(self._count, self._count + len(kept))
        self._values[places], self._costs[places] = values[kept], cost
        self._typical[places], self._largest[places] = typical[kept], largest[kept]
        left, right = kind.left[kept], kind.right[kept]
        is_product = kind.function in _PRODUCTS
        self._is_monomial[places] = not kind.function or (
            is_product & self._is_monomial[left] & self._is_monomial[right]
        )
        self._recipes += zip([kind.function] * len(kept), left.tolist(), right.tolist(), kind.numbers[kept].tolist())  # noqa: B905
        self._count += len(kept)


def _level(costs: Indices, cost: int) -> Indices:
    return np.flatnonzero(costs == cost)
