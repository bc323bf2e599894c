"""Chooses the instruction set at import, and shows Python the table of primitives."""

import os

import numpy as np

from gpbench.errors import GpbenchError


cdef extern from "dispatch.h" nogil:
    const char* gp_names[]
    const Kernels* gp_kernels(int level)
    bint gp_is_amd()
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

cdef Kernels active = gp_kernels(_LEVELS.index(SIMD))[0]
# On columns of 246 doubles, AVX-512 loses to AVX2 on some CPUs, and on 824 they are level. On AMD's it wins.
cdef Py_ssize_t SHORT = 512
cdef bytes for_long = SIMD.encode()
cdef bytes for_short = for_long
if SIMD == "avx512" and not gp_is_amd() and not os.environ.get("GPBENCH_SIMD"):  # a set that the user names is used
    for_short = b"avx2"


cdef const Kernels* active_kernels() noexcept nogil:
    return &active


cdef const char* fastest_set(Py_ssize_t doubles):
    """The instruction set for columns of this length."""
    if doubles < SHORT:
        return for_short
    return for_long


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


def repeat_kernel(name, Py_ssize_t repeats):
    """Run one of the tape's kernels on rows that stay in the nearest cache. Return the number that it covered."""
    cdef Kernel kernel = active.primitive[<int>OPCODES[name]].vectors if name in OPCODES else (
        active.dot if name == "dot" else active.moments if name == "moments" else active.squared_error
    )
    cdef double[::1] memory = np.linspace(1, 2, 3 * 256 + LANES)
    cdef double* rows = &memory[0] + (-<size_t>&memory[0] % 64) // sizeof(double)
    for _ in range(repeats):
        kernel(rows, rows + 256, rows + 512, 256)
    return repeats * 256
