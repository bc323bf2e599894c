"""Gives a formula's numbers simple values, where the data cannot tell the difference."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from gpbench.algorithms.laws.errors import Errors
from gpbench.models.curve import operations
from gpbench.search import Run, Tree, numeric
from gpbench.search.edits import EXACT
from gpbench.search.numeric import Floats
from gpbench.search.trees import Nodes, tokens_of

_ERRORS = 3.0  # standard errors that a number may move
_LUCK = 0.25  # the most that the chance may be of a value so simple lying so near
_LOG_RANGE = 6.0  # simple values lie about evenly over so many units of their logarithm
_MOST_FREE = 32  # snapping costs the fourth power of a formula's free numbers


class _Snap(NamedTuple):
    luck: float
    constant: int
    value: float
    shifts: Floats  # by which the other free numbers make up for a unit of change


@cache
def simple_values() -> tuple[Floats, Floats]:
    """Small fractions times powers of π and their roots, and how many of them are at least as simple as each."""
    units = {1.0: 1, math.pi: 6, 1 / math.pi: 6, math.pi * math.pi: 30, 1 / (math.pi * math.pi): 30}
    costs: dict[float, float] = {}
    for unit, price in units.items():
        for top in range(1, 33):
            for bottom in (bottom for bottom in (*range(1, 33), 40, 50, 100) if math.gcd(top, bottom) == 1):
                value, cost = top * unit / bottom, top * bottom * price
                for number, its_cost in ((math.sqrt(value), 8 * cost), (value, cost)):
                    costs[number] = min(its_cost, costs.get(number, math.inf))
    values = sorted(costs, key=lambda value: (costs[value], value))
    return np.array(values), np.arange(1.0, len(values) + 1)


def snapped(run: Run, tree: Tree, errors: Errors) -> Tree:
    """Each free number in turn takes the simplest value within its error, and the others make up for it."""
    objective, nodes, rows = run.objective(errors.rows), tokens_of(tree), len(errors.rows)

    def error_of(tree: Tree) -> float:
        return numeric.rms((errors.rows.y - objective.outputs(tree, paid=True)[0]) * errors.scale)

    places = [place for place, node in enumerate(nodes) if isinstance(node, float)]
    free = [i for i, place in enumerate(places) if _is_free(nodes, place)]
    count = len(free)
    if len(tree) == 1 or not 0 < count <= min(_MOST_FREE, rows - 2):  # a lone constant is the mean
        return tree
    numbers = np.array([nodes[place] for place in places], dtype=float)
    slopes = np.nan_to_num(objective.jacobian(tree, paid=True) * errors.scale, posinf=0, neginf=0)
    noise = max(error_of(tree) * math.sqrt(rows / (rows - count)), EXACT)
    while snaps := [snap for i in free if (snap := _snap(i, free, numbers, slopes, noise))]:
        best = min(snaps, key=lambda snap: snap.luck)
        free.remove(best.constant)
        numbers[free] -= best.shifts * (best.value - numbers[best.constant])
        numbers[best.constant] = best.value
    for place, number in zip(places, numbers.tolist(), strict=True):
        nodes[place] = number
    simpler = run.space().build([_without_ones(nodes)])[0]
    # The shifts are right only to first order. Each number that is fixed may cost about two rows' worth of error.
    allowed = max(min(error_of(tree) * (1 + 2 * (1 + count) / rows), errors.spread), _ERRORS * EXACT)
    return simpler if error_of(simpler) <= allowed else tree


def _is_free(nodes: Nodes, place: int) -> bool:
    number = float(nodes[place])
    if nodes[place + 1 : place + 2] == ["pow"]:
        return not (2 * number).is_integer()
    return abs(number) not in (0, 1)


def _snap(i: int, free: list[int], numbers: Floats, slopes: Floats, noise: float) -> _Snap | None:
    values, ranks = simple_values()
    shifts, own = numeric.regress(slopes[[other for other in free if other != i]], slopes[i])
    sharpness = numeric.rms(own) * math.sqrt(len(own))
    if not (numbers[i] and sharpness):
        return None
    reach = _ERRORS * noise / sharpness
    near = np.flatnonzero(np.abs(values - abs(numbers[i])) <= reach)
    if not len(near):
        return None
    luck = float(ranks[near[0]] * 2 * reach / abs(numbers[i]) / _LOG_RANGE)
    return _Snap(luck, i, math.copysign(values[near[0]], numbers[i]), shifts) if luck < _LUCK else None


def _without_ones(nodes: Nodes) -> Nodes:
    """Without its coefficients of 1."""
    dropped = set()
    for start, place, (left, *_) in operations(nodes):
        if nodes[place] == "mul" and left == start and isinstance(nodes[left], float) and nodes[left] == 1:
            dropped |= {left, place}
    return [node for place, node in enumerate(nodes) if place not in dropped]
