"""A formula laid out for editing: a sum of products of powers, with such sums inside its functions.

Its nodes stand in prefix order, and are terms and factors in turn. A term is its `number` times its factors. A factor
is a base to the power of its `number`. The base is a variable, a GROUP (the sum of its terms), or a function of that
sum. A function of two arguments has one term for each. Node 0 is the GROUP of the whole formula.

A power is of its base's size, and takes the base's sign if it `is_odd`. A logarithm is of a size too. So an edit
seldom leaves a formula undefined, and abs(u) is just the even first power of u.
"""

from libc.math cimport fabs, floor
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from gpbench.engine.kernels cimport ARITY, OP_COUNT


cdef extern from "primitives.h" nogil:
    enum:
        TERM "OP_constant"
        VARIABLE "OP_variable"
        GROUP "OP_add"
        ABS "OP_abs"
        EXP "OP_exp"
        LOG "OP_log"
        SIN "OP_sin"
        COS "OP_cos"
    double gp_exp(double x)
    double gp_log(double x)
    uint64_t gp_bits(double x)


ctypedef unsigned char Flag


cdef enum:
    CAPACITY = 512  # nodes
    LARGEST_EXPONENT = 8  # that belongs to a formula's structure; any larger one is a free number


cdef struct Node:
    unsigned char op
    Flag is_free  # whether tuning may change its number
    Flag is_odd
    short depth
    int column
    double number
    # `link` works out the rest.
    short end, parent, children
    uint64_t key    # a hash of all that is below it, and of its own op
    uint64_t shape  # the same, but for the values of free numbers


cdef struct Formula:
    int size       # above CAPACITY if an edit made it too large
    int free       # numbers
    double nats    # the length of its structure's description
    double error   # the mean of its squared, weighted residuals
    Node nodes[CAPACITY]


cdef struct Grammar:
    bint has[OP_COUNT]  # the functions that a tree may use
    bint adds, divides, takes_roots, takes_powers, takes_logs, has_abs  # by any of them
    double rarity[OP_COUNT]  # the nats that each costs more than a usual one
    int longest         # in a tree's nodes
    double variable_nats


cdef void name_functions(functions) except *
cdef void link(Formula* formula) noexcept nogil
cdef bint tidy(Formula* formula) noexcept nogil
cdef bint measure(Formula* formula, const Grammar* grammar) noexcept nogil
cdef double power_of(double base, double exponent, bint is_odd) noexcept nogil
cdef void scale(Node* term, double by) noexcept nogil
cdef void rescale_group(Formula* formula, int group, double by) noexcept nogil


cdef inline bint is_pair(const Node* node) noexcept nogil:
    return node.op != GROUP and ARITY[node.op] == 2


cdef inline bint is_sum(const Node* node) noexcept nogil:
    """Whether it is a factor whose terms are added."""
    return node.op != TERM and node.op != VARIABLE and not is_pair(node)


cdef inline bint is_simple(double exponent) noexcept nogil:
    return fabs(exponent) <= LARGEST_EXPONENT and 2 * exponent == floor(2 * exponent)


cdef inline bint is_odd_number(double number) noexcept nogil:
    return number - 2 * floor(number / 2) == 1


cdef inline uint64_t mixed(uint64_t x) noexcept nogil:
    x = (x ^ (x >> 31)) * 0xbf58476d1ce4e5b9ULL
    return x ^ (x >> 29)


cdef inline void assign(Formula* formula, const Formula* source) noexcept nogil:
    memcpy(formula, source, sizeof(Formula) - (CAPACITY - source.size) * sizeof(Node))


cdef inline Node* append(Formula* formula, int depth, int op, double number) noexcept nogil:
    """Add a node, whose number is free unless it is structure. Past the capacity, only the size still grows."""
    cdef Node* node = formula.nodes + min(formula.size, CAPACITY - 1)
    formula.size += 1
    node.op, node.depth, node.number, node.column = op, depth, number, 0
    node.is_free = fabs(number) != 1 if op == TERM else not is_simple(number)
    node.is_odd = op != TERM and is_odd_number(number)
    return node


cdef inline Node* extend(Formula* formula, const Node* nodes, int start, int end, int deeper) noexcept nogil:
    """Add copies of some nodes, and return the first."""
    cdef Node* first = formula.nodes + min(formula.size, CAPACITY - 1)
    cdef int i
    formula.size += end - start
    if formula.size <= CAPACITY:
        memcpy(first, nodes + start, (end - start) * sizeof(Node))
        for i in range(end - start):
            first[i].depth += deeper
    return first
