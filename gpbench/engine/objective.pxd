cimport cython

from gpbench.engine.buffer cimport Buffer
from gpbench.engine.data cimport Data, Moments
from gpbench.engine.forest cimport Forest
from gpbench.engine.kernels cimport Blend, Kernel
from gpbench.engine.machine cimport Machine


cdef enum Loss:
    MSE
    RMSE
    CORRELATION


cdef struct Ridge:
    # All three fits are one formula, with f the outputs and y the targets:
    #   slope = (shrink Sfy + pull mean(f) mean(y)) / (Sff + pull mean(f)^2 + penalty)
    #   mean residual = leak (slope mean(f) - mean(y))
    double shrink, pull, penalty, leak


cdef struct Seed:
    Blend blend   # of outputs and targets: the fitness's derivative by each output,
    double scale  # once multiplied by this


@cython.final
cdef class Objective:
    cdef readonly Machine machine
    cdef Forest forest
    cdef Data data
    cdef Loss loss
    cdef bint invariant        # the fitness looks past the outputs' offset and scale
    cdef Ridge ridge
    cdef Kernel reduction      # accumulates a tree's sums,
    cdef const double* column  # against this
    cdef object token
    cdef Buffer pending_memory, sum_memory

    cdef double fitness(self, const double* sums) noexcept nogil
    cdef Seed seed(self, const double* sums) noexcept nogil
    cdef double slope(self, Moments outputs) noexcept nogil
    cdef double scaled_error(self, Moments outputs) noexcept nogil
    cdef void claim(self) noexcept
