"""Which columns of a wide table are worth building formulas from."""

from collections.abc import Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from gpbench.search import Rows, numeric
from gpbench.search.numeric import Floats

_VOTES = 8  # columns that each kind of evidence names
_IDLE = 3  # steps of forward selection that may gain no more than chance, since a later one may gain with them
_PAIRS = 3e7  # pairs of columns times rows, which take a few milliseconds to screen
_FEWEST_ROWS = 100  # on which pairs are screened


class Standardised(NamedTuple):
    vectors: Floats  # a row for each column, with mean 0 and deviation 1
    means: Floats
    deviations: Floats  # infinite for a column that varies only by rounding, whose vector is then 0


def standardised(X: Floats) -> Standardised:
    means = np.array([numeric.dot(column, np.full(len(X), 1 / len(X))) for column in X.T])
    deviations = np.array([numeric.rms(column) for column in X.T - means[:, None]])
    deviations[deviations <= 1e-13 * np.abs(means)] = np.inf
    return Standardised(np.ascontiguousarray((X.T - means[:, None]) / deviations[:, None]), means, deviations)


def varying(X: Floats) -> list[int]:
    return np.flatnonzero(np.ptp(X, axis=0) > 1e-12 * np.abs(X).max(axis=0)).tolist()


def forward(candidates: Floats, target: Floats, scale: Floats, most: int) -> list[int]:
    """Forward selection, for as long as a further candidate gains more than the best of so many would by chance."""
    chosen: list[int] = []
    idle, chance = 0, numeric.apply("log", 1.0 + len(candidates)) / len(target)
    while len(chosen) < min(most, len(candidates)) and idle < _IDLE:
        known = np.vstack([scale, candidates[chosen] * scale])
        shares, _ = numeric.screen(candidates, known, target * scale, scale)
        if shares.min() >= 1:
            break
        chosen.append(int(np.argmin(shares)))
        idle = idle + 1 if shares.min() > 1 - chance else 0
        if shares.min() < 1e-12:  # the fit is exact
            break
    return chosen


def promising(rows: Rows, residuals: Floats, used: Sequence[int]) -> list[int]:
    """The columns that best explain the residuals, alone, bent or in pairs, and the target in logarithms."""
    vectors = standardised(rows.X).vectors
    bends = [vectors * vectors, numeric.apply("sin", 2 * vectors), numeric.apply("cos", 2 * vectors)]
    logs = numeric.apply("plog", np.ascontiguousarray(rows.X.T)) * vectors.any(axis=1, keepdims=True)
    sizes = np.abs(rows.y) / (np.abs(rows.y).max() or 1)  # a small target's logarithm may be mostly noise
    votes = [
        [i % len(vectors) for i in forward(np.vstack([vectors, *bends]), residuals, np.ones(len(rows)), _VOTES)],
        _best_pairs(vectors, residuals, used),
        forward(logs, numeric.apply("plog", rows.y), np.sqrt(sizes), _VOTES),
    ]
    return [column for column in dict.fromkeys(chain(*zip_longest(*votes))) if column is not None]


def _best_pairs(vectors: Floats, residuals: Floats, used: Sequence[int]) -> list[int]:
    width = len(vectors)
    count = max(_FEWEST_ROWS, int(_PAIRS / width / width))
    vectors, residuals, pairs = np.ascontiguousarray(vectors[:, :count]), residuals[:count], []
    for first in [*dict.fromkeys([*used, *range(width)])][: int(_PAIRS / width / len(residuals))]:
        shares, _ = numeric.screen(vectors, [np.ones(len(residuals))], residuals, vectors[first])
        pairs.append((float(shares.min()), first, int(np.argmin(shares))))
    return [*dict.fromkeys(column for _, *pair in sorted(pairs) for column in pair)][:_VOTES]
