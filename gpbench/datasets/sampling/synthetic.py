"""Samples of a formula. The engine draws the points and computes the targets, so they are the same everywhere."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import cycle, islice

import numpy as np

from gpbench.datasets.definitions import FormulaProblem, Protocol, Sampling
from gpbench.datasets.sample import Dataset
from gpbench.datasets.units import TARGET, unit_factor
from gpbench.engine.arrays import Floats
from gpbench.engine.data import mean_and_deviation
from gpbench.engine.random import Random, derive_seed
from gpbench.errors import GpbenchError
from gpbench.models.model import Model

_LARGEST = 1e150  # a search refuses a target whose square float64 cannot sum
_PATIENCE = 1000  # points drawn for each that is kept
_BLOCK = 10_000

_parse = lru_cache(maxsize=8)(Model.parse)


def _harmonic(inputs: Floats) -> Floats:
    counts = inputs[:, 0].astype(np.intp)
    return np.concatenate([[0.0], np.cumsum(1 / np.arange(1, counts.max() + 1))])[counts]


_NUMPY_TARGETS: dict[str, Callable[[Floats], Floats]] = {
    "harmonic": _harmonic,
    "power": lambda inputs: inputs[:, 0] ** inputs[:, -1],
}


def draw(problem: FormulaProblem, seed: int) -> dict[str, Dataset]:
    """Draw every set. Each has its own stream, so adding one changes no other."""
    sets = {}
    for name, sampling in problem.samplings.items():
        random = Random(derive_seed(seed, name))
        inputs, targets = _sample(problem, name, random)
        # Whoever has only noisy rows to learn from has only noisy rows to choose settings on.
        if name != "test" and name not in problem.extra_tests:
            clean, targets = targets, with_noise(targets, problem, random)
            if problem.relative_noise:
                errors = Random(derive_seed(seed, name, "relative noise")).normal(len(clean))
                targets = targets + problem.relative_noise * clean * errors
        if problem.irrelevant:
            # Each is distributed like a real variable, so that its values do not give it away.
            likes = enumerate(islice(cycle(problem.variables), problem.irrelevant))
            extras = [_irrelevant(sampling, like, len(targets), derive_seed(seed, name, i)) for i, like in likes]
            inputs = np.column_stack([inputs, *extras])
        if problem.random_units:
            inputs = inputs * [unit_factor(problem.formula, column) for column in range(inputs.shape[1])]
            targets = targets * unit_factor(problem.formula, TARGET)
        sets[name] = Dataset(inputs, targets, problem.inputs, "target")
    return sets


def with_noise(targets: Floats, problem: Protocol, random: Random) -> Floats:
    if not problem.noise:
        return targets
    mean, scale = mean_and_deviation(targets)
    if problem.noise_scale == "rms" and (unit := max(abs(mean), scale)):
        # Not hypot, whose last bit depends on the platform.
        mean, scale = mean / unit, scale / unit
        scale = unit * math.sqrt(mean * mean + scale * scale)
    return targets + problem.noise * scale * random.normal(len(targets))


def _sample(problem: FormulaProblem, name: str, random: Random) -> tuple[Floats, Floats]:
    """The first usable rows of a sequence of blocks that does not depend on how many are wanted."""
    sampling, wanted = problem.samplings[name], problem.rows(name)
    blocks: list[tuple[Floats, Floats]] = []
    drawn = kept = 0
    while kept < wanted:
        if drawn > _PATIENCE * (kept + 100):
            raise GpbenchError(f"the formula is finite at under 1 in {_PATIENCE} points; narrow the range of {name}")
        rows = max(sampling.rows(problem.variables), min(drawn, _BLOCK))
        inputs = _points(sampling, problem.variables, rows, random)
        if problem.numpy_target:
            targets = _NUMPY_TARGETS[problem.numpy_target](inputs)
        else:
            targets = _parse(problem.formula, problem.variables).predict(inputs)
        usable = np.abs(targets) <= _LARGEST if problem.redraw and sampling.points else slice(None)
        blocks.append((inputs[usable][: wanted - kept], targets[usable][: wanted - kept]))
        drawn, kept = drawn + rows, kept + len(blocks[-1][1])
    inputs, targets = blocks[0] if len(blocks) == 1 else map(np.concatenate, zip(*blocks, strict=True))
    if not np.isfinite(targets).all():
        point = zip(problem.variables, inputs[np.argmin(np.isfinite(targets))], strict=True)
        where = ", ".join(f"{variable} = {value:.6g}" for variable, value in point)
        raise GpbenchError(f"the formula is not finite at {where}; narrow the range of {name}")
    return inputs, targets


def _points(sampling: Sampling, variables: tuple[str, ...], rows: int, random: Random) -> Floats:
    inputs = np.empty((rows, len(variables)), order="F")
    repeats = rows
    for column, variable in enumerate(variables):
        if sampling.points:
            inputs[:, column] = _values(sampling, variable, rows, random)
            if sampling.is_signed(variable):
                inputs[:, column] *= _signs(rows, random)
        else:
            low, step, steps = sampling.axis(variable)
            repeats //= steps
            inputs[:, column] = np.resize(np.repeat([float(low + i * step) for i in range(steps)], repeats), rows)
    return inputs


def _irrelevant(sampling: Sampling, like: str, rows: int, seed: int) -> Floats:
    """The signs have a stream of their own, so that fewer rows are the first of more."""
    values = _values(sampling, like, rows, Random(seed))
    return values * _signs(rows, Random(derive_seed(seed, "signs"))) if sampling.is_signed(like) else values


def _values(sampling: Sampling, variable: str, rows: int, random: Random) -> Floats:
    (low, high), distribution = sampling.range_of(variable), sampling.distribution_of(variable)
    if distribution == "uniform":
        return random.uniform(low, high, rows)
    if distribution == "integer":
        whole: Floats = low + np.floor(random.uniform(0, high - low + 1, rows)).clip(0, high - low)
        return whole
    start, end = _parse("log(x)", ("x",)).predict([low, high])
    return _parse("exp(x)", ("x",)).predict(random.uniform(start, end, rows)).clip(low, high)


def _signs(rows: int, random: Random) -> Floats:
    return np.where(random.uniform(0, 1, rows) < 0.5, -1.0, 1.0)
