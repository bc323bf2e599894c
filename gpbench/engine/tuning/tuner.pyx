"""Tuning the constants of a batch of trees. What tuning makes of a tree is remembered, so no copy is tuned twice."""

from libc.limits cimport INT_MAX
from libc.math cimport INFINITY, isfinite

from gpbench.engine.buffer cimport release, reserve
from gpbench.engine.forest cimport Forest, Subtree
from gpbench.engine.kernels cimport OP_constant

import numpy as np


cdef class Tuner:
    def __dealloc__(self):
        release(&self.lesson_memory)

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
        cdef double[::1] fitness = tape.objective.score(roots)
        cdef int[::1] tuned = np.array(roots, dtype=np.intc)
        cdef Lesson* lessons = follow_forest(self)
        cdef long long cost, left = budget
        cdef bint is_late = False
        cdef int i
        with nogil:
            for i in range(roots.shape[0]):
                if not (tape.objective.forest.subtrees[roots[i]].constants and isfinite(fitness[i]) and left >= 2):
                    continue
                if lessons[roots[i]].tree >= 0 and lessons[roots[i]].cost <= left:
                    tuned[i], fitness[i] = lessons[roots[i]].tree, lessons[roots[i]].fitness
                    left -= lessons[roots[i]].cost
                    continue
                is_late = is_late or is_past(deadline)
                if is_late:
                    continue
                tape.load(roots[i], self.needs_jacobian)
                cost = self.optimize(left)
                if tape.fitness < fitness[i]:
                    tuned[i], fitness[i] = tape.store(), tape.fitness
                if was_whole(cost, left):
                    lessons[roots[i]] = Lesson(tuned[i], cost, fitness[i])
                left -= cost
            tape.objective.follow_forest()
            for i in range(roots.shape[0]):
                tape.objective.known[tuned[i]] = fitness[i]
        return tuned.base, fitness.base, budget - left

    def untuned(self, const int[::1] roots not None):
        """The distinct trees among these that `tune` would have to work on."""
        cdef Tape tape = <Tape?>self.tape
        cdef double[::1] fitness = tape.objective.score(roots)
        cdef const Lesson* lessons = follow_forest(self)
        cdef const Subtree* subtrees = tape.objective.forest.subtrees
        cdef dict found = {}
        cdef int i
        for i in range(roots.shape[0]):
            if subtrees[roots[i]].constants and isfinite(fitness[i]) and lessons[roots[i]].tree < 0:
                found[roots[i]] = None
        return np.fromiter(found, np.intc)

    def rehearse(self, const int[::1] roots not None, long long budget, double deadline):
        """Tune trees for `learn`. This only reads the forest, as other threads' tuners then may too."""
        cdef Tape tape = <Tape?>self.tape
        tape.objective.forest.check(roots)
        self.deadline = deadline
        cdef Py_ssize_t i, k, written = 0
        for i in range(roots.shape[0]):
            written += tape.objective.forest.subtrees[roots[i]].constants
        cdef double[::1] constants = np.zeros(written), fitness = np.zeros(roots.shape[0])
        cdef int[::1] costs = np.full(roots.shape[0], -1, dtype=np.intc)
        cdef long long cost
        written = 0
        with nogil:
            for i in range(roots.shape[0]):
                if is_past(deadline):
                    break
                tape.load(roots[i], self.needs_jacobian)
                cost = self.optimize(budget)
                fitness[i], costs[i] = tape.fitness, cost if was_whole(cost, budget) else -1
                for k in range(tape.constant_count):
                    constants[written + k] = tape.nodes[tape.constants[k]].value
                written += tape.constant_count
        return constants.base, fitness.base, costs.base

    def learn(self, const int[::1] roots not None, rehearsal):
        """Take over what a tuner like this one made of these trees."""
        cdef Forest forest = (<Tape?>self.tape).objective.forest
        cdef const double[::1] constants = rehearsal[0], fitness = rehearsal[1]
        cdef const int[::1] costs = rehearsal[2]
        cdef Py_ssize_t i, count, read = 0
        cdef const double* values
        forest.check(roots)
        cdef Lesson* lessons = follow_forest(self)
        for i in range(roots.shape[0]):
            count = forest.subtrees[roots[i]].constants
            if i >= min(fitness.shape[0], costs.shape[0]) or read + count > constants.shape[0]:
                raise ValueError("the rehearsal is of other trees")
            if costs[i] >= 0 and count:
                values = &constants[read]
                lessons[roots[i]] = Lesson(with_constants(forest, roots[i], &values), costs[i], fitness[i])
            read += count


cdef inline bint was_whole(long long cost, long long budget) noexcept nogil:
    """Whether the budget cannot have cut the tuning short."""
    return cost + 2 <= budget and cost < INT_MAX


cdef int with_constants(Forest forest, int root, const double** values) except -1 nogil:
    cdef Subtree subtree = forest.subtrees[root]
    if not subtree.constants:
        return root
    if subtree.op == OP_constant:
        subtree.value = values[0][0]
        values[0] += 1
        return forest.constant(subtree.value)
    cdef int left = with_constants(forest, subtree.left, values)
    return forest.intern(subtree.op, left, with_constants(forest, subtree.right, values) if subtree.right >= 0 else -1)


cdef Lesson* follow_forest(Tuner tuner) except NULL:
    """The lessons, in line with a forest that has grown or been collected."""
    cdef Forest forest = tuner.tape.objective.forest
    cdef Lesson* lessons = <Lesson*>reserve(&tuner.lesson_memory, forest.count * sizeof(Lesson))
    cdef int i, kept = 0
    if tuner.collections != forest.collections:
        for i in range(tuner.lesson_count if tuner.collections + 1 == forest.collections else 0):
            if forest.places[i] >= 0:
                lessons[kept] = lessons[i]
                lessons[kept].tree = forest.places[lessons[i].tree] if lessons[i].tree >= 0 else -1
                kept += 1
        tuner.lesson_count, tuner.collections = kept, forest.collections
    for i in range(tuner.lesson_count, forest.count):
        lessons[i].tree = -1
    tuner.lesson_count = forest.count
    return lessons
