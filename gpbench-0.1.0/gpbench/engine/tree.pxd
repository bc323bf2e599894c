cimport cython


cdef struct Node:
    int op
    int length    # nodes in its subtree, which ends here
    int depth     # of its subtree; a leaf has 0
    int variable  # column, if it is a variable
    double value  # if it is a constant


@cython.final
cdef class Tree:
    cdef Node* nodes
    cdef int size
    cdef readonly int width  # columns that data must have for this tree

    cdef int link(self) except -1
    cdef int position(self, Py_ssize_t index) except -1


cdef Tree blank_tree(Py_ssize_t size)


cdef inline int left_child(const Node* nodes, int i) noexcept nogil:
    """The first operand of a binary node. The second, or a unary node's only one, is at i - 1."""
    return i - 1 - nodes[i - 1].length
