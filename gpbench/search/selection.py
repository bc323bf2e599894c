"""Selection, as functions from arrays to indices. Lower is better, NaN is the worst, and ties go to the first."""

import numpy as np
from numpy.typing import ArrayLike

from gpbench.engine import selection as engine
from gpbench.engine.arrays import row_medians
from gpbench.errors import GpbenchError
from gpbench.models.model import as_floats
from gpbench.search.internal.arrays import Floats, Indices, as_count, as_vector
from gpbench.search.random import Random, engine_of


def tournament(fitness: ArrayLike, count: int, size: int, random: Random) -> Indices:
    """The winners of `count` tournaments, each among `size` trees drawn with replacement."""
    values, generator = as_vector(fitness, "fitness"), engine_of(random)
    return engine.tournament(values, as_count(count, "count"), as_count(size, "size", 1), generator)


def fittest(fitness: ArrayLike, count: int) -> Indices:
    """The `count` best trees, the best first."""
    return engine.fittest(as_vector(fitness, "fitness"), as_count(count, "count"))


def lexicase(errors: ArrayLike, count: int, random: Random, epsilon: ArrayLike | None = None) -> Indices:
    """Semi-dynamic epsilon-lexicase (La Cava and others, 2019), on errors as trees by rows.

    `epsilon` is one number or one for each row; by default, each row's median absolute deviation.
    """
    table = as_floats(errors, "errors")
    if table.ndim != 2 or not table.size:
        raise GpbenchError(f"errors must be trees by rows, not of shape {table.shape}")
    by_row = np.ascontiguousarray(np.fmin(table.T, np.inf))
    if epsilon is None:
        with np.errstate(invalid="ignore", over="ignore"):
            epsilon = np.nan_to_num(row_medians(np.abs(by_row - row_medians(by_row)[:, None])), posinf=0)
    epsilons = as_vector(epsilon if np.ndim(epsilon) else np.full(len(by_row), epsilon), "epsilon", len(by_row))
    return engine.lexicase(by_row, epsilons, as_count(count, "count"), engine_of(random))


def pareto_order(first: ArrayLike, *others: ArrayLike) -> tuple[Indices, Indices]:
    """NSGA-II's order (Deb and others, 2002) on any objectives: by front, then the least crowded first.

    Also return each tree's front, counted from 0. A copy of a point counts as dominated by it, so that copies cannot
    fill a front, and a tree with an objective that is not finite comes after all the fronts.
    """
    leading = as_vector(first, "an objective")
    objectives = np.array([leading, *(as_vector(other, "an objective", len(leading)) for other in others)])
    finite = np.isfinite(objectives).all(axis=0)
    if len(objectives) == 2:
        order, fronts = engine.pareto_order(np.where(finite, leading, np.inf), np.where(finite, objectives[1], 0))
        return order, fronts.astype(np.intp)
    ranks, crowding = np.full(len(leading), len(leading)), np.full(len(leading), np.inf)
    members = np.flatnonzero(finite)[np.lexsort(objectives[::-1, finite])]
    ranks[members] = engine.pareto_fronts(np.ascontiguousarray(objectives[:, members].T))
    crowding[members] = sum(_gaps(values[members], ranks[members]) for values in objectives)
    return np.lexsort((np.fmin(leading, np.inf), -crowding, ranks)), ranks


def _gaps(values: Floats, fronts: Indices) -> Floats:
    """The distance between each point's two neighbours on its front, as a share of the front's span."""
    order = np.lexsort((values, fronts))
    values, fronts = values[order], fronts[order]
    starts, ends = np.searchsorted(fronts, fronts), np.searchsorted(fronts, fronts, side="right") - 1
    inner = np.flatnonzero((starts < np.arange(len(order))) & (np.arange(len(order)) < ends))
    spans = values[ends[inner]] - values[starts[inner]]
    gaps = np.full(len(order), np.inf)
    gaps[order[inner]] = (values[inner + 1] - values[inner - 1]) / np.where(spans > 0, spans, 1)
    return gaps
