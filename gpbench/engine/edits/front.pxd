cimport cython

from gpbench.engine.buffer cimport Buffer
from gpbench.engine.edits.formula cimport Formula
from gpbench.engine.random cimport Random


cdef enum:
    LEVELS = 256
    CELLS = 3  # in a level; a formula's shape chooses one


@cython.final
cdef class Front:
    cdef double price, number_nats, floor
    cdef Buffer buffer
    cdef Formula* cells
    cdef double errors[LEVELS * CELLS]
    cdef double scores[LEVELS * CELLS]
    cdef double bars[LEVELS]  # the error below which a formula is a parent
    cdef int parents[LEVELS * CELLS]
    cdef int parent_count, best

    cdef double cost(self, const Formula* formula) noexcept nogil
    cdef double rival(self, const Formula* formula, double cost) noexcept nogil
    cdef bint keep(self, const Formula* formula) noexcept nogil
    cdef const Formula* parent(self, Random random, int contestants) noexcept nogil
    cdef list leaders(self)
