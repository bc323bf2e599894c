cimport cython

from gpbench.engine.kernels cimport Kernel


cdef extern from "edit_loops.h" nogil:
    enum:
        CHANGES_SIGN
        POSITIVE
        NEGATIVE
    ctypedef struct EditLoops:
        void (*product)(double*, const double*, const double*, double, Py_ssize_t) noexcept nogil
        void (*sum)(double*, const double*, const double*, double, Py_ssize_t) noexcept nogil
        void (*simple_power)(double*, const double*, int, int, Py_ssize_t) noexcept nogil
        void (*any_power)(double*, const double*, const double*, double, int, Py_ssize_t) noexcept nogil
        void (*base_adjoint)(double*, const double*, const double*, const double*, double, Py_ssize_t) noexcept nogil
        void (*dots)(double*, const double*, const double*, int, Py_ssize_t) noexcept nogil
        int (*sign)(const double*, Py_ssize_t) noexcept nogil
        void (*screen)(
            double*, double*, const double*, Py_ssize_t, const double*, const double*, const double*, int, Py_ssize_t
        ) noexcept nogil


cdef struct Table:
    const EditLoops* loops
    Py_ssize_t count, rows  # the true rows, and those with the padding
    Kernel take_size, take_log_of_size  # the second gives 0 for 0
    const double** columns  # by their numbers in the whole table
    const unsigned char* has_zero  # for each column
    const unsigned char* has_negative
    const double* scale     # what a residual is multiplied by; with it, the target's mean square is 1
    const double* target    # times the scale
    const double* ones
    const double* zeros
    const double* marks     # unlike numbers, whose product with a vector tells it from others
    double work             # done on it so far, in about nanoseconds
    long long passes        # over its rows, each of which is an evaluation
    long long most_passes


@cython.final
cdef class TableMemory:
    cdef Table table
    cdef double[::1] vectors
    cdef unsigned char[:, ::1] facts


cdef inline double dot(const Table* table, const double* x, const double* y) noexcept nogil:
    cdef double product
    table.loops.dots(&product, x, y, 1, table.rows)
    return product
