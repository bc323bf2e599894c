"""Builds the loops of steps.h for each instruction set."""

from gpbench.engine.kernels cimport fastest_set


cdef extern from * nogil:
    """
    #define LOOPS "step_loops.h"
    #include "simd.h"
    #define gp_steps(set, single) (single ? BUILT_FOR(set, float_steps) : BUILT_FOR(set, double_steps))
    """
    const Steps* gp_steps(const char* instruction_set, bint single)


cdef const Steps* steps_for(Py_ssize_t rows, bint single):
    """The fastest steps for columns of this length, in float32 or else in float64."""
    cdef const char* instruction_set = fastest_set(rows >> single)
    return gp_steps(instruction_set, single)
