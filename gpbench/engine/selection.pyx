"""Choosing trees by fitness. NaN is worse than any number, and ties go to the first."""

from libc.math cimport INFINITY, isnan

cimport cython

from gpbench.engine.buffer cimport Buffer, release, reserve
from gpbench.engine.random cimport Random
from gpbench.engine.sorting cimport Ranked, sort

import numpy as np

cdef Py_ssize_t HANDFUL = 32  # so few are found faster by insertion, as one comparison rejects most of the others


cdef inline double comparable(double fitness) noexcept nogil:
    return INFINITY if isnan(fitness) else fitness


@cython.final
cdef class Ranking:
    """Room to sort so many trees."""

    cdef Ranked* items
    cdef Ranked* spare
    cdef Buffer memory

    def __cinit__(self, Py_ssize_t count):
        self.items = <Ranked*>reserve(&self.memory, (count + count // 2) * sizeof(Ranked))
        self.spare = self.items + count

    def __dealloc__(self):
        release(&self.memory)

    cdef first(self, Py_ssize_t count):
        """The indices of the first trees."""
        cdef Py_ssize_t[::1] indices = np.empty(count, dtype=np.intp)
        cdef Py_ssize_t i
        for i in range(count):
            indices[i] = self.items[i].index
        return indices.base


def tournament(const double[::1] fitness not None, int count, int size, Random random not None):
    """Return the winners of `count` tournaments, each among `size` trees drawn with replacement."""
    if fitness.shape[0] == 0:
        raise ValueError("there is nothing to select from")
    cdef Py_ssize_t[::1] winners = np.empty(count, dtype=np.intp)
    cdef int i, winner, rival
    cdef double best, challenge
    with nogil:
        for i in range(count):
            winner = random.below(fitness.shape[0])
            best = comparable(fitness[winner])
            for _ in range(size - 1):
                rival = random.below(fitness.shape[0])
                challenge = fitness[rival]
                winner = rival if challenge < best else winner
                best = challenge if challenge < best else best
            winners[i] = winner
    return winners.base


def fittest(const double[::1] fitness not None, Py_ssize_t count):
    """Return the indices of the `count` best trees, the best first."""
    if count < 0:
        raise ValueError("the count must not be negative")
    count = min(count, fitness.shape[0])
    cdef Ranking ranking = Ranking(fitness.shape[0])
    cdef Ranked* best = ranking.items
    cdef Py_ssize_t i, place
    if count > HANDFUL:
        for i in range(fitness.shape[0]):
            best[i] = Ranked(comparable(fitness[i]), 0, i)
        sort(best, ranking.spare, fitness.shape[0])
        return ranking.first(count)
    for i in range(fitness.shape[0]):
        place = min(i, count)
        while place > 0 and fitness[i] < best[place - 1].key:
            best[place] = best[place - 1]
            place -= 1
        best[place] = Ranked(comparable(fitness[i]), 0, i)
    return ranking.first(count)


def lexicase(
    const double[:, ::1] errors not None, const double[::1] epsilons not None, int count, Random random not None
):
    """Semi-dynamic epsilon-lexicase (La Cava and others, 2019), on errors as rows by trees.

    Each selection meets the rows in a new order, and keeps the trees within a row's epsilon of the best left.
    """
    cdef int rows = errors.shape[0], trees = errors.shape[1]
    if trees == 0 or epsilons.shape[0] != rows:
        raise ValueError("lexicase needs a tree, and an epsilon for each row")
    cdef Py_ssize_t[::1] winners = np.empty(count, dtype=np.intp)
    cdef int[::1] order = np.arange(rows, dtype=np.intc)
    cdef int[::1] pool = np.empty(trees, dtype=np.intc)
    cdef int i, j, seen, left, kept
    cdef double limit
    cdef const double* row
    with nogil:
        for i in range(count):
            for j in range(trees):
                pool[j] = j
            left, seen = trees, 0
            while left > 1 and seen < rows:
                j = seen + random.below(rows - seen)
                order[seen], order[j] = order[j], order[seen]
                row, limit, kept = &errors[order[seen], 0], INFINITY, 0
                for j in range(left):
                    limit = row[pool[j]] if row[pool[j]] < limit else limit
                limit += epsilons[order[seen]]
                for j in range(left):
                    pool[kept] = pool[j]
                    kept += row[pool[j]] <= limit
                left = kept or left
                seen += 1
            winners[i] = pool[random.below(left)]
    return winners.base


def pareto_order(const double[::1] fitness not None, const double[::1] sizes not None):
    """NSGA-II's order on two objectives, the second finite: by front, then the least crowded first.

    Also return each tree's front. A copy of a point counts as dominated by it, so that copies cannot fill a front.
    """
    cdef Py_ssize_t count = fitness.shape[0]
    if sizes.shape[0] != count:
        raise ValueError("there must be a size for each fitness")
    cdef const double[::1] loss = np.fmin(fitness, INFINITY)
    cdef Ranking by_size = Ranking(count)
    cdef int[::1] fronts = np.empty(count, dtype=np.intc)
    cdef double[::1] crowding = np.full(count, INFINITY)
    # Each front's first and latest member, and each member's neighbour on the smaller side.
    cdef Py_ssize_t[::1] first = np.empty(count, dtype=np.intp), last = np.empty(count, dtype=np.intp)
    cdef Py_ssize_t[::1] previous = np.full(count, -1, dtype=np.intp)
    cdef Py_ssize_t i, tree, low, high, smaller, larger, front_count = 0
    with nogil:
        for i in range(count):
            by_size.items[i] = Ranked(sizes[i], loss[i], i)
        sort(by_size.items, by_size.spare, count)
        for i in range(count):
            tree, low, high = by_size.items[i].index, 0, front_count
            while low < high:
                if loss[tree] < loss[last[(low + high) // 2]]:
                    high = (low + high) // 2
                else:
                    low = (low + high) // 2 + 1
            if not loss[tree] < INFINITY:
                fronts[tree] = count
                continue
            if low == front_count:
                first[low] = tree
                front_count += 1
            else:
                previous[tree] = last[low]
            fronts[tree], last[low] = low, tree
        for i in range(front_count):
            larger = last[i]
            tree = previous[larger]
            while tree >= 0 and previous[tree] >= 0:
                smaller = previous[tree]
                crowding[tree] = (loss[smaller] - loss[larger]) / (loss[first[i]] - loss[last[i]]) + (
                    (sizes[larger] - sizes[smaller]) / (sizes[last[i]] - sizes[first[i]])
                )
                larger, tree = tree, smaller
    return by_front(fronts, crowding, loss), fronts.base


cdef by_front(const int[::1] fronts, const double[::1] crowding, const double[::1] loss):
    """Deal the trees out to their fronts, and sort each front."""
    cdef Py_ssize_t i, start = 0, count = fronts.shape[0]
    cdef Py_ssize_t[::1] places = np.zeros(count + 2, dtype=np.intp)  # where each front's next tree goes
    cdef Ranking ranking = Ranking(count)
    for i in range(count):
        places[fronts[i] + 1] += 1
    for i in range(count):
        places[i + 1] += places[i]
    for i in range(count):
        ranking.items[places[fronts[i]]] = Ranked(comparable(-crowding[i]), loss[i], i)
        places[fronts[i]] += 1
    for i in range(count + 1):
        sort(ranking.items + start, ranking.spare, places[i] - start)
        start = places[i]
    return ranking.first(count)


def pareto_fronts(const double[:, ::1] points not None):
    """Each point's front on any number of objectives. The points come in lexicographic order."""
    cdef int[::1] fronts = np.zeros(points.shape[0], dtype=np.intc)
    cdef Py_ssize_t i, j, k
    with nogil:
        for i in range(points.shape[0]):
            for j in range(i - 1, -1, -1):
                if fronts[j] >= fronts[i]:
                    k = 1
                    while k < points.shape[1] and points[j, k] <= points[i, k]:
                        k += 1
                    if k >= points.shape[1]:
                        fronts[i] = fronts[j] + 1
    return fronts.base


def best_by_size(const double[::1] fitness not None, const int[::1] sizes not None):
    """The first of the best trees of each size, smallest first, leaving out those that a smaller one matches."""
    cdef Py_ssize_t i, largest = 0
    if sizes.shape[0] != fitness.shape[0]:
        raise ValueError("there must be a size for each fitness")
    for i in range(sizes.shape[0]):
        largest = max(largest, sizes[i])
    cdef Py_ssize_t[::1] best = np.zeros(largest + 1, dtype=np.intp)  # counted from 1
    cdef Py_ssize_t kept = 0
    cdef double least = INFINITY
    for i in range(sizes.shape[0]):
        if sizes[i] > 0 and fitness[i] < (fitness[best[sizes[i]] - 1] if best[sizes[i]] else INFINITY):
            best[sizes[i]] = i + 1
    for i in range(largest + 1):
        if best[i] and fitness[best[i] - 1] < least:
            least = fitness[best[i] - 1]
            best[kept] = best[i] - 1
            kept += 1
    return best.base[:kept]
