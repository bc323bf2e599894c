cimport cython

from gpbench.engine.edits.blocks cimport Blocks
from gpbench.engine.edits.fitter cimport Fitter
from gpbench.engine.edits.formula cimport CAPACITY, Formula, Node, extend
from gpbench.engine.random cimport Random


cdef enum Place:
    ANY_TERM, VARYING_TERM, ANY_FACTOR, ANY_SUM, ANY_GROUP, ANY_FUNCTION, ANY_FREE


@cython.final
cdef class Editor:
    cdef Random random
    cdef Blocks blocks
    cdef Fitter fitter           # which holds the parent's values and slopes
    cdef const Formula* parent
    cdef const Node* nodes       # the parent's
    cdef Formula* child          # which an edit writes from left to right
    cdef int row                 # on which an edit keeps a term's value, where it can
    cdef int focus               # a term that most edits go to, or 0
    cdef double[::1] scratch

    cdef void begin(self, const Formula* parent, Formula* child) noexcept nogil
    cdef int pick(self, Place place) noexcept nogil
    cdef unsigned long long subset(self, int node, int least) noexcept nogil
    cdef void copy_children(self, int node, unsigned long long chosen, int deeper, double by) noexcept nogil

    cdef inline Node* copy(self, int start, int end) noexcept nogil:
        """Give the child these of the parent's nodes, and return the last."""
        extend(self.child, self.nodes, start, end, 0)
        return self.last()

    cdef inline Node* last(self) noexcept nogil:
        return self.child.nodes + min(self.child.size, CAPACITY) - 1

    cdef inline bint finish(self, int start) noexcept nogil:
        """Give the child the rest of the parent's nodes."""
        extend(self.child, self.nodes, start, self.parent.size, 0)
        return True

    cdef inline bint one_in(self, int count) noexcept nogil:
        return self.random.below(count) == 0

    cdef inline double value(self, int node) noexcept nogil:
        """A factor's value on the row, or the product of a term's factors."""
        return self.fitter.nodes[node].value[self.row]


# An edit writes the editor's child, and says whether it could.
ctypedef bint (*Edit)(Editor) noexcept nogil


cdef inline bint is_chosen(unsigned long long chosen, int place) noexcept nogil:
    return chosen >> (place % 64) & 1
