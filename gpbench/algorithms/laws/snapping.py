"""Gives a model's numbers simple values, where the data cannot tell the difference."""

import math
from functools import cache

import numpy as np

from gpbench.algorithms.laws import tuning
from gpbench.algorithms.laws.forms import Sum
from gpbench.algorithms.laws.sample import EXACT, Sample, rms
from gpbench.search import numeric
from gpbench.search.numeric import Floats

_ERRORS = 3.0  # standard errors that a number may move
_LUCK = 0.25  # the most that the chance may be of a value so simple lying so near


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


def snapped(form: Sum, sample: Sample) -> Sum:
    """Each number in turn takes the simplest value within its error, and the others make up for it."""
    tree = sample.space.build([tuning.tunable(form)])[0]
    numbers = np.array(tuning.numbers(tree.nodes))
    slopes = sample.objective.jacobian(tree, paid=True) * sample.scale
    residuals = (sample.y - sample.objective.outputs(tree, paid=True)[0]) * sample.scale
    if not np.isfinite(slopes).all() or len(numbers) + 1 >= len(sample):
        return form
    noise = max(rms(residuals) * math.sqrt(len(sample) / (len(sample) - len(numbers))), EXACT)
    loose = list(range(len(numbers)))
    while options := [option for i in loose if (option := _option(i, loose, numbers, slopes, noise))]:
        _, i, value, others, shifts = min(options, key=lambda option: option[0])
        numbers[others] -= shifts * (value - numbers[i])
        numbers[i], loose = value, others
    return tuning.with_numbers(form, iter(numbers.tolist()))


def _option(
    i: int, loose: list[int], numbers: Floats, slopes: Floats, noise: float
) -> tuple[float, int, float, list[int], Floats] | None:
    others, (values, ranks) = [j for j in loose if j != i], simple_values()
    shifts, own = numeric.regress(slopes[others], slopes[i])
    if not (numbers[i] and (spread := rms(own) * math.sqrt(len(own)))):
        return None
    reach = _ERRORS * noise / spread
    near = np.flatnonzero(np.abs(values - abs(numbers[i])) <= reach)
    # Simple values lie about evenly on a logarithmic scale, over some six units.
    luck = float(ranks[near[0]] * reach / abs(numbers[i]) / 3) if len(near) else math.inf
    return (luck, i, math.copysign(values[near[0]], numbers[i]), others, shifts) if luck < _LUCK else None
