from gpbench.engine.buffer cimport Buffer
from gpbench.engine.tuning.tuner cimport Tuner


cdef class LevenbergMarquardt(Tuner):
    cdef double least_damping
    cdef double least_gain  # a step that gains a smaller share of the fitness is the last
    cdef bint on_sample
    cdef double squares     # on a sample, the sum of the squared residuals
    cdef double slope       # of the scaling, or 1
    cdef int count          # of the numbers that it moves
    cdef double* best       # their values so far
    cdef double* trial      # and after the step that is being tried
    # A row for each constant. It has J'r, under scaling also J'1 and J'(f - mean f), and then J'J up to the diagonal.
    cdef double* products
    cdef int leading        # products that come before J'J
    cdef Py_ssize_t pitch   # of the rows of `products`
    cdef double* factor     # Cholesky factor of the damped J'J
    cdef double* weights    # of the damping
    cdef double* step
    cdef Buffer memory

    # What `optimize` asks of a subclass.
    cdef int begin(self) except -1 nogil
    cdef bint linearize(self) except -1 nogil
    cdef bint solve(self, double damping) except -1 nogil
    cdef void assign(self, const double* values) noexcept nogil
