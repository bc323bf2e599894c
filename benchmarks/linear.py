"""Screening and regression against their limit: their multiply-adds at the price of a dot product in the first cache.

A lone dot product waits for each addition, so several in one pass can come in under that price.
"""

from functools import partial

import numpy as np

from benchmarks.limit import price
from benchmarks.measure import least_seconds, show
from gpbench.search import numeric

REGRESSIONS = 200


def _orthogonalising(columns: int) -> int:
    """Multiply-adds a row: two lengths for each column, and a product and a subtraction for each vector after it."""
    return 2 * columns + columns * (columns + 1)


def _regress(columns: np.ndarray, target: np.ndarray) -> None:
    for _ in range(REGRESSIONS):
        numeric.regress(columns, target)


def main() -> None:
    rng, dot, table = np.random.default_rng(0), price("dot"), []
    for candidates, count, rows in ((600, 3, 200), (600, 10, 200), (16_000, 10, 200), (600, 10, 1000)):
        pool, columns, (target, scale) = (rng.normal(size=(height, rows)) for height in (candidates, count, 2))
        seconds = least_seconds(partial(numeric.screen, pool, columns, target, scale), 9)
        # A candidate is scaled, and multiplied by itself, by each column and by the residual.
        limit = (candidates * (count + 3) + _orthogonalising(count)) * rows * dot
        table.append([f"screen {candidates:,}", count, rows, 1e6 * limit, 1e6 * seconds, seconds / limit])
    for count, rows in ((3, 200), (10, 200), (10, 1000), (30, 1000)):
        seconds = least_seconds(partial(_regress, rng.normal(size=(count, rows)), rng.normal(size=rows))) / REGRESSIONS
        limit = _orthogonalising(count) * rows * dot
        table.append(["regress", count, rows, 1e6 * limit, 1e6 * seconds, seconds / limit])
    show(["Step", "Columns", "Rows", "Limit (µs)", "Call (µs)", "Call / limit"], table)
