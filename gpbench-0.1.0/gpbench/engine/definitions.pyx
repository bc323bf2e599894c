"""Primitives that are formulas of the built-in ones. A process keeps each for good, so an opcode never changes."""

from gpbench.engine.forest cimport Forest, Subtree
from gpbench.engine.kernels cimport (
    ARITY,
    DEFINABLE,
    OP_DEFINED,
    Kernels,
    OP_variable,
    Primitive,
    active_kernels,
    install,
)
from gpbench.engine.tree cimport Tree, left_child

from threading import Lock

import numpy as np

from gpbench.engine.kernels import OPCODES, TOKENS
from gpbench.errors import GpbenchError


cdef extern from "definitions.h" nogil:
    enum:
        DEFINITION_NODES

    ctypedef struct Term:
        int op, left, right, reads
        double value

    ctypedef struct Definition:
        const Kernels* kernels
        int size
        Term terms[DEFINITION_NODES]

    Definition gp_definitions[]
    const Primitive gp_defined[]


cdef struct Extent:
    double size  # it can grow exponentially with the depth
    int depth


MAX_NODES = DEFINITION_NODES
FORMULAS = {}
cdef object lock = Lock()


def define(str token not None, int arity, Tree formula not None):
    """Make `token` a primitive, unless it is one. The formula's columns 0 and 1 are its arguments."""
    if not (1 <= arity <= 2 and formula.width <= arity and formula.size <= DEFINITION_NODES):
        raise ValueError(f"a definition has one or two arguments and at most {DEFINITION_NODES} nodes")
    for i in range(formula.size):
        if formula.nodes[i].op >= OP_DEFINED:
            raise ValueError("a definition is written in built-in primitives")
    first = OP_DEFINED + (arity - 1) * DEFINABLE
    with lock:
        if token in OPCODES:
            return
        free = [op for op in range(first, first + DEFINABLE) if op not in TOKENS]
        if not free:
            raise GpbenchError(f"one process can define {DEFINABLE} primitives of each arity; start another")
        transcribe(&gp_definitions[<int>free[0] - OP_DEFINED], formula)
        FORMULAS[token] = formula
        install(token, free[0], gp_defined[<int>free[0] - OP_DEFINED])


cdef void transcribe(Definition* definition, Tree formula) noexcept:
    cdef Term* term
    cdef int i
    definition.kernels, definition.size = active_kernels(), formula.size
    for i in range(formula.size):
        term = &definition.terms[i]
        term.op, term.value, term.reads = formula.nodes[i].op, formula.nodes[i].value, 0
        if term.op == OP_variable:
            term.reads = 1 << formula.nodes[i].variable
        elif ARITY[term.op] > 0:
            term.right = i - 1
            term.left = left_child(formula.nodes, i) if ARITY[term.op] == 2 else i - 1
            term.reads = definition.terms[term.left].reads | definition.terms[term.right].reads


def written_within(Forest forest not None, const int[::1] roots not None, int max_size, int max_depth):
    """A mask of the trees that keep these limits once their defined primitives are written out."""
    forest.check(roots)
    cdef unsigned char[::1] within = np.empty(roots.shape[0], dtype=np.uint8)
    cdef Extent extent
    cdef Py_ssize_t i
    for i in range(roots.shape[0]):
        extent = written_extent(forest.subtrees, roots[i])
        within[i] = extent.size <= max_size and extent.depth <= max_depth
    return within.base.view(bool)


cdef inline Extent above(int op, Extent a, Extent b) noexcept nogil:
    return Extent(1 + a.size + (b.size if ARITY[op] == 2 else 0), 1 + max(a.depth, b.depth))


cdef Extent written_extent(const Subtree* subtrees, int index) noexcept nogil:
    cdef int op = subtrees[index].op
    if ARITY[op] == 0:
        return Extent(1, 0)
    cdef Extent a = written_extent(subtrees, subtrees[index].left)
    cdef Extent b = written_extent(subtrees, subtrees[index].right) if ARITY[op] == 2 else a
    if op < OP_DEFINED:
        return above(op, a, b)
    return term_extent(gp_definitions[op - OP_DEFINED].terms, gp_definitions[op - OP_DEFINED].size - 1, a, b)


cdef Extent term_extent(const Term* terms, int i, Extent a, Extent b) noexcept nogil:
    if ARITY[terms[i].op] == 0:
        return a if terms[i].reads == 1 else b if terms[i].reads == 2 else Extent(1, 0)
    cdef Extent left = term_extent(terms, terms[i].left, a, b)
    return above(terms[i].op, left, term_extent(terms, terms[i].right, a, b) if ARITY[terms[i].op] == 2 else left)
