"""What every edit needs: a parent with its values, a random place in it, and a child to write."""

cimport cython

from gpbench.engine.edits.formula cimport CAPACITY, GROUP, TERM, VARIABLE, is_sum, scale

import numpy as np


@cython.final
cdef class Editor:
    def __cinit__(self, Random random not None, Blocks blocks not None, Fitter fitter not None):
        self.random, self.blocks, self.fitter = random, blocks, fitter
        self.scratch = np.zeros(fitter.table.rows)

    cdef void begin(self, const Formula* parent, Formula* child) noexcept nogil:
        self.parent, self.child = parent, child
        self.nodes = (<Formula*>parent).nodes
        self.row = self.random.below(self.fitter.table.count)
        child.size = 0

    cdef int pick(self, Place place) noexcept nogil:
        """A random node of this kind, or -1."""
        cdef short found[CAPACITY]
        cdef int i, count = 0
        if self.focus and place in (ANY_TERM, VARYING_TERM):
            return self.focus
        for i in range(0 if place == ANY_SUM else 1, self.parent.size):
            found[count] = i
            count += is_at(self.nodes + i, place)
        return found[self.random.below(count)] if count else -1

    cdef unsigned long long subset(self, int node, int least) noexcept nogil:
        """A bit for each of the node's children: all of them, or some, but at least so many."""
        cdef int count = min(self.nodes[node].children, 64)
        cdef unsigned long long chosen = self.random.bits() if self.one_in(2) else 0
        cdef int first = self.random.below(count)
        if count <= least or self.one_in(3):
            return ~0ULL
        if least > 1:
            chosen |= 1ULL << (first + 1 + self.random.below(count - 1)) % count
        return chosen | 1ULL << first

    cdef void copy_children(self, int node, unsigned long long chosen, int deeper, double by) noexcept nogil:
        """Give the child some of a node's terms, times a number, or some of its factors."""
        cdef int place, k = node + 1
        cdef Node* first
        for place in range(self.nodes[node].children):
            if is_chosen(chosen, place):
                first = extend(self.child, self.nodes, k, self.nodes[k].end, deeper)
                if first.op == TERM:
                    scale(first, by)
            k = self.nodes[k].end


cdef inline bint is_at(const Node* node, Place place) noexcept nogil:
    if place == ANY_TERM:
        return node.op == TERM
    if place == VARYING_TERM:
        return node.op == TERM and node.children > 0
    if place == ANY_FACTOR:
        return node.op != TERM
    if place == ANY_SUM:
        return is_sum(node)
    if place == ANY_GROUP:
        return node.op == GROUP
    if place == ANY_FUNCTION:
        return node.op != TERM and node.op != VARIABLE and node.op != GROUP
    return node.is_free
