cimport cython

from gpbench.engine.buffer cimport Buffer
from gpbench.engine.edits.formula cimport CAPACITY, Formula
from gpbench.engine.edits.table cimport Table


cdef enum:
    MOST_FREE = 256


cdef struct Values:
    const double* value     # a factor's, or the product of a term's factors
    const double* base      # of a factor
    const double* argument  # of a function; a term of a pair has its own
    const double* slope     # of the scaled output by a term's value, or by a factor's base
    double centre           # the mean logarithm of the base of a free power
    bint varies             # with the free numbers; for a term, its own aside


@cython.final
cdef class Fitter:
    cdef Table* table
    cdef bint is_tame
    cdef double settled  # tuning ends once a step promises less than this share of one row's squared error
    cdef int room, most_free
    cdef Buffer buffer
    cdef double* vectors
    cdef Values nodes[CAPACITY]
    cdef double* residuals
    cdef double* jacobian  # its first `linear` vectors are of the outermost terms
    # Lower triangles: the products of the Jacobian's vectors, those of the outermost terms' alone, and a factor.
    cdef double* gram
    cdef double* outer_gram
    cdef double* factor
    cdef int free[MOST_FREE]  # the node of each vector
    cdef int linear, count
    cdef int directions       # the vectors that `linearise` kept

    cdef bint fit(self, Formula* formula) noexcept nogil
    cdef void tune(self, Formula* formula, double rival, int steps) noexcept nogil
    cdef bint linearise(self, const Formula* formula) noexcept nogil
    cdef double left_out_error(self, const Formula* formula) noexcept nogil
    cdef bint is_finite_throughout(self, const Formula* formula) noexcept nogil
    cdef int sign(self, const double* values) noexcept nogil
