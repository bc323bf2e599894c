cimport cython

from gpbench.engine.buffer cimport Buffer
from gpbench.engine.data cimport Data
from gpbench.engine.kernels cimport Kernel
from gpbench.engine.objective cimport Objective
from gpbench.engine.tree cimport Node


cdef struct Entry:
    double* value     # the node's outputs on the current tile
    Kernel kernel     # of a function
    bint scalar       # a constant that has its value on the first row alone
    int left, right   # operands; equal for a unary node
    int parent        # -1 at the root
    int level         # the root has 0
    int subtree       # its index in the forest, or -1 once a constant under it has changed


cdef struct Level:
    double* spare           # takes a trial's outputs at this level
    double* memory          # for the adjoint
    const double* adjoint   # `memory`, or the parent's adjoint where that passes through unchanged
    int node                # whose adjoint it is, or -1


@cython.final
cdef class Tape:
    cdef Objective objective
    cdef Data data
    cdef Node* nodes
    cdef Entry* entries
    cdef Level* levels
    cdef int* constants     # the constant nodes, left to right
    cdef int* variables
    cdef int* fixed         # the functions with no constant under them, operands first
    cdef int* varying       # the other functions, likewise
    cdef double* extra      # for a Jacobian: a tile for each constant, and three more
    cdef int size, depth, constant_count, variable_count, fixed_count, varying_count
    cdef Py_ssize_t budget  # bytes for tiles
    cdef Py_ssize_t tile    # rows held at once
    cdef Py_ssize_t start   # first row held, or -1 if the values are out of date
    cdef Py_ssize_t rows    # rows held now
    cdef double* sums
    cdef double* trial_sums
    cdef double fitness
    cdef Buffer node_memory, entry_memory, level_memory, list_memory, value_memory, sum_memory

    cdef int load(self, int root, bint jacobian) except -1 nogil
    cdef int store(self) except -1 nogil
    cdef void hold(self, Py_ssize_t start) noexcept nogil
    cdef double evaluate(self) noexcept nogil
    cdef const double* adjoint(self, int node) noexcept nogil
    cdef void write_adjoint(self, int node, double* out) noexcept nogil
    cdef void forget_adjoints(self) noexcept nogil
    cdef double derivative(self, int node) noexcept nogil
    cdef void assign(self, int node, double value) noexcept nogil
    cdef bint improve(self, int node, double value) noexcept nogil
