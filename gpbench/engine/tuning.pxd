from gpbench.engine.tape cimport Tape


cdef class Tuner:
    cdef Tape tape
    cdef int steps
    cdef bint needs_jacobian

    cdef long long optimize(self, long long budget) except -1 nogil
