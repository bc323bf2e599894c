"""The best values of a curve's parameters, with no values to start from.

Thousands of guesses are scored on a sample of the rows, each with its linear parameters solved for. The best are
refined, and later rounds guess anew at one or two parameters of the best so far.
"""

import math
from dataclasses import replace
from itertools import combinations

import numpy as np

from gpbench.engine.arrays import Floats
from gpbench.engine.kernels import arity
from gpbench.fitting.clock import Clock, Stop
from gpbench.fitting.parameters.constants import operations
from gpbench.fitting.parameters.curve import Curve, Points, normalised, refitted, total

_SAMPLE = 200  # rows
_GUESSES = 3000  # a round
_REFINED = 12  # of them
_ROUNDS = (3, 8)  # at least and at most
_SAME = 1e-5  # a smaller relative difference in the loss is a tie
_EXACT = 1e-11  # a residual, in units in which the largest target is about 1


def linear_parameters(curve: Curve) -> list[int]:
    """Parameters in which the formula is linear, all at once."""
    linear: list[int] = []
    for parameter in range(curve.count):
        if _degree(curve, {curve.width + k for k in [*linear, parameter]}) <= 1:
            linear.append(parameter)
    return linear


def _degree(curve: Curve, columns: set[int]) -> float:
    stack: list[float] = []
    for token in curve.tokens:
        if not isinstance(token, str):
            stack.append(isinstance(token, int) and token in columns)
            continue
        degrees = [stack.pop() for _ in range(arity(token))]
        if token in ("add", "sub"):
            stack.append(max(degrees))
        elif token == "mul" or (token in ("div", "aq") and not degrees[0]):
            stack.append(sum(degrees))
        else:
            stack.append(math.inf if any(degrees) else 0)
    return stack[0]


@np.errstate(all="ignore")
def best_values(curve: Curve, points: Points, seed: int, clock: Clock) -> Floats | None:
    """None if no guess gives finite predictions. Once the time is up, the best so far is refined."""
    linear = linear_parameters(curve)
    # Huber's loss bends where each fit's own residuals say, so it cannot compare two fits.
    compared = replace(points, loss="squared" if points.loss == "squared" else "absolute")
    rows = points.sample(max(_SAMPLE, 4 * curve.count), seed)
    if len(rows) < len(points):  # a formula is likeliest to be undefined, or to peak, at the extremes
        table = np.column_stack([points.X[:, _inputs(curve)], points.y])
        rows = np.union1d(rows, [table.argmin(axis=0), table.argmax(axis=0)])
    found = _explored(curve, compared[rows], linear, np.random.default_rng(seed), clock.is_up)
    if not found:
        return None
    wider = compared[np.union1d(rows, points.sample(25 * _SAMPLE, seed))]
    refined = [refitted(curve, values, wider, 100, 1e-9, linear, clock.is_up) for values in found[:6]]
    found = _ranked(curve, refined, wider)
    if not found:
        return None
    best = refitted(curve, found[0], points, 300, 1e-13, linear, clock.is_overdue)
    return _plainest(curve, best, wider, clock.is_overdue)


def _explored(curve: Curve, points: Points, linear: list[int], random: np.random.Generator, stop: Stop) -> list[Floats]:
    others = [k for k in range(curve.count) if k not in linear]
    if not others:
        return list(_screened(curve, np.zeros((1, curve.count)), points, linear))
    found: list[Floats] = []
    history = []
    for turn in range(1, _ROUNDS[1] + 1):
        guesses = np.column_stack([_guesses(curve, k, points, random) for k in range(curve.count)])
        groups = [guesses]
        if found and len(others) > 1:
            parents = np.array(found[:4])[random.integers(len(found[:4]), size=_GUESSES // 2)]
            changed = random.random(parents.shape) < 1 / len(others)
            changed[np.arange(len(parents)), random.choice(others, len(parents))] = True
            groups = [guesses[::2], np.where(changed, guesses[1::2], parents)]
        for group in groups:
            ranked = _screened(curve, group, points, linear)
            # The very best guesses often share one basin, so some come from further down.
            picks = np.unique(np.geomspace(1, 200, _REFINED // len(groups)).round().astype(int)) - 1
            found += [refitted(curve, ranked[k], points, 40, 1e-6, linear, stop) for k in picks if k < len(ranked)]
            if found and stop():
                return _ranked(curve, found, points)
        found = _ranked(curve, found, points)
        history.append(_loss(curve, found[0], points) if found else math.inf)
        patience = max(_ROUNDS[0], len(others))
        if found and turn >= patience and history[-patience] <= history[-1] * (1 + 100 * _SAME):
            break
    return found


def _inputs(curve: Curve) -> list[int]:
    return sorted({token for token in curve.tokens if isinstance(token, int) and token < curve.width})


def _guesses(curve: Curve, parameter: int, points: Points, random: np.random.Generator) -> Floats:
    """A mixture: values that suit what the parameter meets, values near 1, the target's size, and any size at all."""

    def decades(low: float, high: float) -> Floats:
        drawn: Floats = 10 ** random.uniform(low, high, _GUESSES) * random.choice([1, -1], _GUESSES, p=[0.7, 0.3])
        return drawn

    suited = []
    for operation, column in _partners(curve, parameter):
        values = points.X[:, column]
        span = random.choice([np.ptp(values), np.median(np.abs(values))], _GUESSES)
        place = random.choice(values, _GUESSES) * random.choice([1, -1], _GUESSES, p=[0.8, 0.2])
        rate, width = decades(-1, 2.7) / span, span * decades(-2.5, 2)
        pools = {"mul": [rate, rate, rate, width], "div": [width], "add": [place, width], "sub": [place, place, width]}
        suited += pools.get(operation, [place, rate, width, width**2, decades(-1, 1)])
    general = [decades(-1, 1), decades(-1, 1)]
    if not _is_in_a_wave(curve, parameter):  # there, a huge number would only find an alias
        general += [np.abs(points.y).max() * decades(-2, 1), decades(-12, 12)]
        if sizes := [np.abs(points.X[:, column]).max() for column in _inputs(curve)]:
            general.append(random.choice(sizes, _GUESSES) ** random.integers(-3, 4, _GUESSES) * decades(-2, 2))
    kinds = np.array(suited or general), np.array(general)
    drawn = [pool[random.integers(len(pool), size=_GUESSES), np.arange(_GUESSES)] for pool in kinds]
    return np.nan_to_num(np.where(random.random(_GUESSES) < 0.7, *drawn), nan=1, posinf=1, neginf=-1)


def _is_in_a_wave(curve: Curve, parameter: int) -> bool:
    waves = [(start, end) for start, end, _ in operations(curve.tokens) if curve.tokens[end] in ("sin", "cos", "tan")]
    return any(start <= place < end for place, k in curve.places if k == parameter for start, end in waves)


def _is_phase(curve: Curve, parameter: int) -> bool:
    """Whether it is only ever a term of a sine's or a cosine's argument."""
    parents = {operand: end for _, end, operands in operations(curve.tokens) for operand in operands}

    def is_term(place: int) -> bool:
        while (place := parents.get(place, -1)) >= 0 and curve.tokens[place] in ("add", "sub"):
            pass
        return place >= 0 and curve.tokens[place] in ("sin", "cos")

    return all(is_term(place) for place, k in curve.places if k == parameter)


def _partners(curve: Curve, parameter: int) -> list[tuple[str, int]]:
    """The inputs in the smallest subtree that has both the parameter and an input, and what joins them there."""
    place = next((i for i, k in curve.places if k == parameter), -1)
    for start, end, _ in operations(curve.tokens):
        if start <= place <= end and (inputs := _inputs(replace(curve, tokens=curve.tokens[start:end]))):
            is_direct = end - start <= 4 and curve.tokens[end] != "pow"
            return [
                (kind, column)
                for column in inputs
                for kind in [str(curve.tokens[end])] * is_direct + ["any"] * (end - start > 2 or not is_direct)
            ]
    return []


def _screened(curve: Curve, guesses: Floats, points: Points, linear: list[int]) -> Floats:
    """The guesses that are finite, best first, with their linear parameters solved for."""
    guesses[:, linear] = 0
    base = points.outputs(curve, guesses)
    residuals = rest = (points.y - base) / points.units
    if linear:
        steps = np.eye(curve.count)[linear]
        basis = np.stack([points.outputs(curve, guesses + step) - base for step in steps], axis=1) / points.units
        basis, sizes = normalised(basis)
        usable = np.isfinite(sizes).all(axis=1) & np.isfinite(rest).all(axis=1)
        guesses, basis, sizes, rest = guesses[usable], basis[usable], sizes[usable], rest[usable]
        weighted = basis
        for left in reversed(range(1 if points.loss == "squared" else 4)):
            products = weighted @ basis.mT
            products += np.eye(len(linear)) * (1e-12 * products.max(axis=(1, 2), keepdims=True) + 1e-300)
            solution = np.linalg.solve(products, weighted @ rest[..., None])
            residuals = rest - (solution.mT @ basis)[:, 0]
            if left:
                size = np.abs(residuals)
                weighted = basis * np.fmin(1, 0.05 * size.mean(axis=1, keepdims=True) / size)[:, None]
        guesses[:, linear] = solution[..., 0] / sizes
    losses = (residuals**2 if points.loss == "squared" else np.abs(residuals)).sum(axis=1)
    order = np.argsort(losses, kind="stable")
    ranked: Floats = guesses[order[(np.isfinite(losses) & np.isfinite(guesses).all(axis=1))[order]]]
    return ranked


def _loss(curve: Curve, values: Floats, points: Points) -> float:
    exact = _EXACT * np.abs(points.y / points.units).max()
    return total(np.maximum(np.abs(points.residuals(curve, values)), exact), points.loss)


def _ranked(curve: Curve, found: list[Floats], points: Points) -> list[Floats]:
    """Best first. Of fits that tie, as a frequency and its aliases do, only that with the smallest numbers stays."""
    scored = [(loss, values) for values in found if math.isfinite(loss := _loss(curve, values, points))]
    telling = [k for k in range(curve.count) if not _is_phase(curve, k)]
    kept: list[tuple[float, Floats]] = []
    for loss, values in sorted(scored, key=lambda pair: pair[0]):
        if not kept or loss > kept[-1][0] * (1 + _SAME):
            kept.append((loss, values))
        elif np.log1p(np.abs(values[telling])).sum() < np.log1p(np.abs(kept[-1][1][telling])).sum():
            kept[-1] = kept[-1][0], values
    return [values for _, values in kept]


def _plainest(curve: Curve, values: Floats, points: Points, stop: Stop) -> Floats:
    """The same predictions with phases within half a turn, and fewer minus signs: a width is positive."""
    outputs = points.outputs(curve, values)

    def is_same(trial: Floats) -> bool:
        return np.allclose(points.outputs(curve, trial), outputs, rtol=0, atol=1e-9 * np.abs(outputs).max())

    each = np.eye(curve.count, dtype=bool)
    phases = [k for k in range(curve.count) if _is_phase(curve, k)]
    flips = [each[list(group)].any(axis=0) for size in (1, 2, 3) for group in combinations(range(curve.count), size)]
    for flip in flips[:500] * 2:
        if stop():
            break
        for shift in [0, *(math.pi * each[k] for k in phases)]:
            trial = np.where(flip, -values, values) + shift
            if np.delete(np.sign(trial) - np.sign(values), phases).sum() > 0 and is_same(trial):
                values = trial
    values[phases] -= math.tau * np.round(values[phases] / math.tau)
    return values
