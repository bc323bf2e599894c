"""Sparse linear regression: which few of many candidates explain a target."""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from gpbench.algorithms.laws.sample import rms
from gpbench.search import numeric
from gpbench.search.numeric import Floats, Indices

_COST = 0.012  # what one unit of a block's cost must gain in log error


class Guess(NamedTuple):
    chosen: tuple[int, ...]
    coefficients: list[float]  # those of the given columns, then those of the chosen
    error: float


def best_of(shares: Floats, costs: Indices, count: int) -> list[int]:
    """The candidates that leave least, the cheaper of near equals first."""
    if not len(shares):
        return []
    place = min(10 * count, len(shares)) - 1
    near = (shares <= min(1 - 1e-9, np.partition(shares, place).item(place))).nonzero()[0]
    merits = 0.5 * numeric.apply("log", shares[near] + 1e-14) + _COST * costs[near]
    return [*map(near.item, merits.argsort(kind="stable")[:count].tolist())]


def pursue(
    candidates: Floats,
    costs: Indices,
    columns: Floats,
    target: Floats,
    scale: Floats,
    depth: int,
    width: int,
    first: int = 0,
) -> list[Guess]:
    """A beam of orthogonal least squares (Chen, Billings and Luo, 1989). Return the beam at each depth.

    `first` keeps so many single candidates besides, as tuning may yet make one of them exact.
    """
    columns, target, total = columns * scale, target * scale, rms(target * scale) or 1

    def fitted(chosen: tuple[int, ...]) -> Guess:
        coefficients, residuals = numeric.regress(known(chosen), target)
        return Guess(chosen, coefficients.tolist(), math.sqrt(numeric.dot(residuals, residuals) / len(target)) / total)

    def known(chosen: tuple[int, ...]) -> Floats:
        return np.concatenate([columns, candidates.take(chosen, axis=0) * scale]) if chosen else columns

    def merit(guess: Guess) -> float:
        return numeric.apply("log", guess.error + 1e-12) + _COST * sum(map(costs.item, guess.chosen))

    @cache
    def shares(chosen: tuple[int, ...]) -> Floats:
        return numeric.screen(candidates, known(chosen), target, scale)[0]

    def followers(chosen: tuple[int, ...], count: int) -> list[tuple[int, ...]]:
        return [tuple(sorted((*chosen, index))) for index in best_of(shares(chosen), costs, count)]

    beam = [fitted(())]
    found = beam + [fitted(chosen) for chosen in (followers((), first)[width:] if first else ())]
    for size in range(1, depth + 1):
        if not beam or not beam[0].error > 1e-11:
            break
        before = beam[0].error
        sets = dict.fromkeys(grown for guess in beam for grown in followers(guess.chosen, width))
        beam = sorted(map(fitted, sets), key=merit)[:width]
        # The first choices stood in for the whole target, so they are made again with the later ones in place.
        for index in beam[0].chosen if beam and size > (1 if width > 2 else 2) else ():
            others = tuple(other for other in beam[0].chosen if other != index)
            fresh = [chosen for chosen in followers(others, 1) if chosen not in sets] if len(others) < size else []
            sets |= dict.fromkeys(fresh)
            beam = sorted([*beam, *map(fitted, fresh)], key=merit)[:width]
        if size > 2 and beam and beam[0].error > 0.75 * before:
            break
        found += beam
    return found
