"""Gradient descent on a tree's constants, with derivatives and trial steps from the tape."""

from libc.math cimport isfinite

cimport cython

from gpbench.engine.tape cimport Tape
from gpbench.engine.tuning cimport Tuner, is_past

# On few rows a step of descent costs less than reading the clock.
cdef int CLOCK_PERIOD = 32


@cython.final
cdef class GradientDescent(Tuner):
    """Takes the constants one at a time, left to right (Chen, Xue and Zhang, 2015, section II-B).

    Each gets up to `steps` steps. One that does not lower the fitness is undone and ends its turn.
    """

    cdef double rate

    def __cinit__(self, Tape tape not None, int steps, double rate):
        self.tape, self.steps, self.rate = tape, steps, rate

    cdef long long optimize(self, long long budget) except -1 nogil:
        cdef long long spent = 0
        cdef double old, new
        cdef int k, node
        for k in range(self.tape.constant_count):
            node = self.tape.constants[k]
            for _ in range(self.steps):
                if spent + 2 > budget or (spent % CLOCK_PERIOD == 0 and is_past(self.deadline)):
                    return spent
                spent += 2
                old = self.tape.nodes[node].value
                new = old - self.rate * self.tape.derivative(node)
                if new == old or not isfinite(new) or not self.tape.improve(node, new):
                    break
        return spent
