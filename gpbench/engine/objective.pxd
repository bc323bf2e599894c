from libc.math cimport INFINITY, isfinite, sqrt

cimport cython

from gpbench.engine.buffer cimport Buffer
from gpbench.engine.data cimport Data, Moments
from gpbench.engine.forest cimport Forest
from gpbench.engine.kernels cimport Blend, Kernel
from gpbench.engine.loss cimport Ridge, RowLoss
from gpbench.engine.machine cimport Machine
from gpbench.engine.program cimport Purpose


cdef enum Summary:  # what a fitness makes of the rows' penalties
    MEAN
    ROOT_OF_MEAN
    CORRELATION


cdef struct Seed:
    Blend blend   # of outputs and targets: the fitness's derivative by each output,
    double scale  # once multiplied by this


@cython.final
cdef class Objective:
    cdef readonly Machine machine
    cdef Forest forest
    cdef Data data
    cdef Summary summary
    cdef bint invariant        # the fitness looks past the outputs' offset and scale
    cdef Ridge ridge
    cdef Purpose purpose       # what the machine accumulates for a tree
    cdef Kernel reduction      # accumulates the same on a tape,
    cdef const double* column  # against this
    cdef RowLoss by_row        # or None; with it, a tree's "sums" are its outputs on every row
    cdef Py_ssize_t pitch      # doubles that one tree's sums take
    cdef double variance       # of the targets, under by_row's weights
    cdef double* known         # the fitness of each of the forest's first subtrees, or NaN
    cdef int known_count
    cdef int collections       # the forest's, when `known` was last brought up to date
    cdef Buffer sum_memory, known_memory

    cdef double fitness(self, const double* sums) noexcept nogil
    cdef Seed seed(self, const double* sums) noexcept nogil
    cdef double scaled_error(self, Moments outputs) noexcept nogil
    cdef int follow_forest(self) except -1 nogil
    cdef int remember(self, int root, double fitness) except -1 nogil
    cdef int assess(self, const int* roots, Py_ssize_t count, double* fitness) except -1 nogil

    cdef inline double fitness_of_error(self, double error) noexcept nogil:
        """From the sum of the squared errors."""
        return self.summarised(error / self.data.rows)

    cdef inline double summarised(self, double mean) noexcept nogil:
        if not isfinite(mean):
            return INFINITY
        return sqrt(mean) if self.summary == ROOT_OF_MEAN else mean

    cdef inline double error_scale(self, double fitness) noexcept nogil:
        """The fitness's derivative by half the sum of the squared errors."""
        if self.summary != ROOT_OF_MEAN:
            return 2.0 / self.data.rows
        return 0 if fitness == 0 else 1 / (self.data.rows * fitness)
