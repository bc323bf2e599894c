"""Shares trees out among threads, so that few of the subtrees that they have in common are computed twice."""

from libc.stdint cimport uint64_t

from gpbench.engine.forest cimport Forest, Subtree
from gpbench.engine.kernels cimport OP_add, OP_mul

import numpy as np

cdef enum:
    MOST = 64  # threads; each has a bit of a word

MOST_THREADS = MOST
# In additions. A tree's loss costs about two, and a division or any other function more.
cdef int LOSS_COST = 2, FUNCTION_COST = 6
# A node that a thread lacks counts as much as so many additions of load. Dealt in turn, the trees of two threads have
# 14% more operations than those of one. With 2 to 30 here, they have 5 to 7% more.
cdef int MISSING_COST = 4


def deal(Forest forest not None, const int[::1] roots not None, int threads):
    """Return each thread's share, as indices of these trees."""
    if not 1 <= threads <= MOST:
        raise ValueError(f"trees can be dealt to 1 to {MOST} threads")
    forest.check(roots)
    cdef uint64_t[::1] holders = np.zeros(forest.count, dtype=np.uint64)  # the threads that compute each subtree
    cdef int[::1] dealt = np.empty(roots.shape[0], dtype=np.intc)
    cdef long long[::1] loads = np.zeros(threads, dtype=np.longlong)
    cdef long long missing[MOST]
    cdef Py_ssize_t i
    cdef int thread, best
    for i in range(roots.shape[0]):
        for thread in range(threads):
            missing[thread] = 0
        count_missing(forest.subtrees, &holders[0], roots[i], missing, threads)
        best = 0
        for thread in range(1, threads):
            if loads[thread] + MISSING_COST * missing[thread] < loads[best] + MISSING_COST * missing[best]:
                best = thread
        loads[best] += LOSS_COST + take(forest.subtrees, &holders[0], roots[i], 1ULL << best)
        dealt[i] = best
    return [np.flatnonzero(dealt.base == thread) for thread in range(threads)]


cdef void count_missing(
    const Subtree* subtrees, const uint64_t* holders, int root, long long* missing, int threads
) noexcept nogil:
    """Add, for each thread, the nodes of this tree that only other threads have."""
    cdef const Subtree* subtree = subtrees + root
    cdef int thread
    if holders[root]:
        for thread in range(threads):
            missing[thread] += subtree.size * (~holders[root] >> thread & 1)
    elif subtree.size > 1:
        count_missing(subtrees, holders, subtree.left, missing, threads)
        if subtree.right >= 0:
            count_missing(subtrees, holders, subtree.right, missing, threads)


cdef long long take(const Subtree* subtrees, uint64_t* holders, int root, uint64_t thread) noexcept nogil:
    """Give a thread a tree, and return the cost of the operations that are new to it."""
    cdef const Subtree* subtree = subtrees + root
    if holders[root] & thread or subtree.size == 1 or subtree.folded:
        return 0
    holders[root] |= thread
    cdef long long cost = 1 if OP_add <= subtree.op <= OP_mul else FUNCTION_COST
    cost += take(subtrees, holders, subtree.left, thread)
    if subtree.right >= 0:
        cost += take(subtrees, holders, subtree.right, thread)
    return cost
