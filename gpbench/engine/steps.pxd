cdef extern from "steps.h" nogil:
    enum:
        LOAD, ADD, SUB, MUL, DIV, SCALE, OPENINGS
    enum:
        STORE, THEN_ADD, THEN_SUB, THEN_MUL, THEN_DIV, SUB_FROM, DIV_INTO, AQ_PART, SQUARED_ERROR, MOMENTS, ENDINGS
    enum:
        RUN

    ctypedef void (*StepKernel)(double*, const double*, const double*, const double*, Py_ssize_t) noexcept nogil

    ctypedef struct Steps:
        StepKernel fused[6][10]
        StepKernel fill, deliver, other
        StepKernel* own


cdef const Steps* steps_for(Py_ssize_t rows, bint single)
