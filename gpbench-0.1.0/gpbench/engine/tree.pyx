"""One tree on its own: an immutable postfix array whose nodes know their subtree's length."""

from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

cimport cython

from gpbench.engine.kernels cimport ARITY, OP_COUNT, OP_constant, OP_variable

import numpy as np

from gpbench.engine.kernels import OPCODES, TOKENS
from gpbench.errors import GpbenchError

# The engine recurses over depth, so these limits are what keeps its stack small.
MAX_DEPTH = 1000
MAX_SIZE = 100_000


cdef Tree blank_tree(Py_ssize_t size):
    """Room for `size` nodes. The caller fills them in and calls link()."""
    if not 0 < size <= MAX_SIZE:
        raise GpbenchError(f"a formula must have 1 to {MAX_SIZE:,} nodes, not {size:,}")
    return Tree.__new__(Tree, None, size)


@cython.final
cdef class Tree:
    """Made from postfix tokens: a float is a constant, an int a column, a str a primitive."""

    def __cinit__(self, tokens, int blank=1):
        cdef Tree filled
        if tokens is not None:
            filled = from_tokens(list(tokens))
            self.nodes, self.size, self.width = filled.nodes, filled.size, filled.width
            filled.nodes = NULL
            return
        self.size = max(blank, 1)
        self.nodes = <Node*>calloc(self.size, sizeof(Node))
        if self.nodes == NULL:
            raise MemoryError
        self.nodes[0].length = 1

    def __init__(self, tokens not None):
        pass

    def __dealloc__(self):
        free(self.nodes)

    cdef int link(self) except -1:
        """Work out lengths and depths, and refuse what is not exactly one tree."""
        cdef int i, child, pending = 0
        cdef Node* node
        for i in range(self.size):
            node = self.nodes + i
            assert 0 <= node.op < OP_COUNT
            if pending < ARITY[node.op]:
                raise GpbenchError(f"{TOKENS[node.op]} lacks an operand")
            pending += 1 - ARITY[node.op]
            node.length, node.depth, child = 1, 0, i - 1
            for _ in range(ARITY[node.op]):
                node.length += self.nodes[child].length
                node.depth = max(node.depth, self.nodes[child].depth + 1)
                child -= self.nodes[child].length
            if node.op == OP_variable:
                self.width = max(self.width, node.variable + 1)
        if pending != 1:
            raise GpbenchError(f"these nodes make {pending} trees, not one")
        if self.nodes[self.size - 1].depth > MAX_DEPTH:
            raise GpbenchError(f"a formula may nest at most {MAX_DEPTH:,} operations")
        return 0

    cdef int position(self, Py_ssize_t index) except -1:
        if not -self.size <= index < self.size:
            raise IndexError(f"there is no node {index} in a tree of {self.size}")
        return index + self.size if index < 0 else index

    def __len__(self):
        return self.size

    def __reduce__(self):
        return Tree, (self.tokens(),)

    @property
    def depth(self):
        return self.nodes[self.size - 1].depth

    @property
    def constants(self):
        return np.array([self.nodes[i].value for i in range(self.size) if self.nodes[i].op == OP_constant])

    def tokens(self):
        cdef list tokens = []
        cdef Node node
        for node in self.nodes[:self.size]:
            if node.op == OP_constant:
                tokens.append(node.value)
            elif node.op == OP_variable:
                tokens.append(node.variable)
            else:
                tokens.append(TOKENS[node.op])
        return tokens

    def subtree(self, Py_ssize_t index):
        cdef int end = self.position(index) + 1
        cdef Tree part = blank_tree(self.nodes[end - 1].length)
        memcpy(part.nodes, self.nodes + end - part.size, part.size * sizeof(Node))
        part.link()
        return part

    def replace(self, Py_ssize_t index, Tree other not None):
        cdef int end = self.position(index) + 1
        cdef int start = end - self.nodes[end - 1].length
        cdef Tree child = blank_tree(self.size - (end - start) + other.size)
        memcpy(child.nodes, self.nodes, start * sizeof(Node))
        memcpy(child.nodes + start, other.nodes, other.size * sizeof(Node))
        memcpy(child.nodes + start + other.size, self.nodes + end, (self.size - end) * sizeof(Node))
        child.link()
        return child


cdef Tree from_tokens(list tokens):
    cdef Tree tree = blank_tree(len(tokens))
    cdef Node* node = tree.nodes
    for token in tokens:
        if isinstance(token, float):
            node.op, node.value = OP_constant, token
        elif isinstance(token, int) and 0 <= token < 2**30:
            node.op, node.variable = OP_variable, token
        elif isinstance(token, str) and token in OPCODES:
            node.op = OPCODES[token]
        else:
            raise GpbenchError(f"{token!r} is no constant, column or primitive")
        node += 1
    tree.link()
    return tree
