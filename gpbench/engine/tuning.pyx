"""Tuning the constants of a batch of trees."""

from libc.math cimport INFINITY, isfinite

from gpbench.engine.forest cimport Forest

import numpy as np


cdef class Tuner:
    cdef long long optimize(self, long long budget) except -1 nogil:
        """Improve the tree on the tape, and return the evaluations spent, at most `budget`.

        A trial of new constants is one evaluation, and so is a derivative or a Jacobian.
        """
        raise NotImplementedError

    def tune(self, const int[::1] roots not None, long long budget=2**62, double deadline=INFINITY):
        """Return the tuned trees, their fitness, and the evaluations spent, as if no copy were skipped.

        At the deadline, tuning stops with what it has gained so far.
        """
        self.deadline = deadline
        cdef Tape tape = <Tape?>self.tape
        cdef Forest forest = tape.objective.forest
        cdef double[::1] fitness = tape.objective.score(roots)
        cdef int[::1] tuned = np.array(roots, dtype=np.intc)
        cdef int[::1] first_copy = np.full(forest.count, -1, dtype=np.intc)
        cdef long long[::1] costs = np.zeros(roots.shape[0], dtype=np.longlong)
        cdef long long left = budget
        cdef int i, twin
        with nogil:
            for i in range(roots.shape[0]):
                twin = first_copy[roots[i]]
                if twin >= 0 and costs[twin] <= left:
                    tuned[i], fitness[i], costs[i] = tuned[twin], fitness[twin], costs[twin]
                elif forest.subtrees[roots[i]].constants and isfinite(fitness[i]) and left >= 2:
                    if is_past(deadline):
                        break
                    first_copy[roots[i]] = i
                    tape.load(roots[i], self.needs_jacobian)
                    costs[i] = self.optimize(left)
                    if tape.fitness < fitness[i]:
                        tuned[i] = tape.store()
                        tape.objective.follow_forest()
                        tape.objective.known[tuned[i]] = fitness[i] = tape.fitness
                left -= costs[i]
        return tuned.base, fitness.base, budget - left
