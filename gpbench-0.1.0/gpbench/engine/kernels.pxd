cdef extern from "kernels.h" nogil:
    enum:
        LANES
        OP_constant
        OP_variable
        OP_add
        OP_sub
        OP_mul
        OP_div
        OP_aq
        OP_sqrt
        OP_DEFINED
        OP_COUNT
        DEFINABLE

    const int ARITY "gp_arity"[]
    Py_ssize_t padded "PADDED"(Py_ssize_t rows)
    double total "gp_total"(const double* lanes)

    ctypedef void (*Kernel)(double*, const double*, const double*, Py_ssize_t) noexcept nogil
    ctypedef void (*Adjoint)(
        double*, const double*, const double*, const double*, const double*, Py_ssize_t
    ) noexcept nogil

    ctypedef struct Blend:
        double output, centre, target, offset

    ctypedef struct Primitive:
        Kernel vectors, scalar_left, scalar_right
        Adjoint adjoint[2]

    ctypedef struct Kernels:
        Primitive primitive[OP_COUNT]
        Kernel fill, copy, sum, dot, squared_error, moments
        void (*combine)(double*, const double*, const double*, Blend, Py_ssize_t) noexcept nogil


cdef const Kernels* active_kernels() noexcept nogil
cdef const char* fastest_set(Py_ssize_t doubles)
cdef int install(str token, int op, Primitive primitive) except -1
cdef double apply(int op, double a, double b) noexcept nogil
