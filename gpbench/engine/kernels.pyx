"""Chooses the instruction set at import, and shows Python the table of primitives."""

import os

from gpbench.errors import GpbenchError


cdef extern from "dispatch.h" nogil:
    const char* gp_names[]
    const Kernels* gp_kernels(int level)
    double gp_apply(const Kernels* kernels, int op, double a, double b)


# ARITIES has the built-in primitives alone. The other two gain each defined one.
OPCODES = {gp_names[op].decode(): op for op in range(2, OP_DEFINED)}
TOKENS = {op: name for name, op in OPCODES.items()}
ARITIES = {name: ARITY[<int>op] for name, op in OPCODES.items()}

_LEVELS = ("baseline", "avx2", "avx512")
AVAILABLE_SIMD = tuple([name for level, name in enumerate(_LEVELS) if gp_kernels(level) != NULL])
SIMD = os.environ.get("GPBENCH_SIMD", "").lower() or AVAILABLE_SIMD[len(AVAILABLE_SIMD) - 1]
if SIMD not in AVAILABLE_SIMD:
    raise GpbenchError(f"GPBENCH_SIMD is {SIMD!r}, but this CPU runs only {', '.join(AVAILABLE_SIMD)}")

cdef int widest = _LEVELS.index(SIMD)
cdef Kernels active = gp_kernels(widest)[0]
# On columns of 246 doubles AVX-512 loses to AVX2, and on 824 they are level. A set that the user names is always used.
cdef Py_ssize_t SHORT = 0 if os.environ.get("GPBENCH_SIMD") else 512


cdef const Kernels* active_kernels() noexcept nogil:
    return &active


cdef int level_for(Py_ssize_t doubles) noexcept nogil:
    """The instruction set that is fastest on columns of this length: 0 (baseline), 1 (AVX2) or 2 (AVX-512)."""
    return min(widest, 1) if doubles < SHORT else widest


cdef int install(str token, int op, Primitive primitive) except -1:
    active.primitive[op] = primitive
    TOKENS[op] = token
    OPCODES[token] = op
    return 0


cdef double apply(int op, double a, double b) noexcept nogil:
    return gp_apply(&active, op, a, b)


def arity(token):
    """The number of operands of a primitive, built-in or defined."""
    return ARITY[<int>OPCODES[token]]
