"""The exact distributions of rank statistics, given the ties in a sample. Ranks are doubled, which makes them whole."""

from functools import lru_cache
from itertools import permutations

import numpy as np

from gpbench.engine.arrays import Floats


@lru_cache(maxsize=64)  # most samples have no ties, and so the same ranks
def signed_rank_tail(ranks: tuple[int, ...]) -> Floats:
    """For each sum up to half of all, the chance that the ranks which a coin picks come to no more."""
    half = sum(ranks) // 2
    ways, reach = np.zeros(half + 1), 0
    ways[0] = 1
    for rank in ranks:
        reach = min(reach + rank, half)
        if rank <= reach:
            ways[rank : reach + 1] += ways[: reach + 1 - rank]
    return np.ldexp(np.cumsum(ways), -len(ranks))


@lru_cache(maxsize=16)
def rank_sums(blocks: tuple[tuple[int, ...], ...]) -> tuple[np.ndarray, Floats]:
    """Each set of rank sums that shuffling the ranks within each block can give, in order, and its chance."""
    methods = len(blocks[0])
    sums, chances = np.zeros((1, methods), np.int64), np.ones(1)
    digits = (2 * methods * len(blocks) + 1) ** np.arange(methods)
    for block in blocks:
        orders = np.array(sorted({*permutations(block)}))
        # Which method has which sum does not matter, so sorting leaves far fewer cases.
        sums = np.sort((sums[:, None] + orders).reshape(-1, methods), axis=1)
        _, first, case = np.unique(sums @ digits, return_index=True, return_inverse=True)
        sums, chances = sums[first], np.bincount(case, np.repeat(chances, len(orders))) / len(orders)
    return sums, chances
