cimport cython

from gpbench.engine.buffer cimport Buffer
from gpbench.engine.edits.fitter cimport Fitter
from gpbench.engine.edits.formula cimport Formula, Grammar, Node
from gpbench.engine.edits.table cimport Table
from gpbench.engine.random cimport Random


cdef enum:
    ONE = 0  # the first block
    PART_NODES = 20
    MOST_PARTS = 24


cdef struct Block:
    int op           # VARIABLE, TERM for a product, PART, or the function of the two operands' weighted sum
    int left, right  # its operands; or its column, or its place among the parts
    double left_number, right_number  # their exponents or weights
    int size         # in nodes, before tidying
    double nats      # its free numbers included
    double centre    # the mean logarithm of its size


cdef struct Part:
    int size
    Node nodes[PART_NODES]


cdef struct Choice:
    int block           # -1 if none gains anything
    double coefficient  # to first order


@cython.final
cdef class Blocks:
    cdef Table* table
    cdef Random random
    cdef const Grammar* grammar
    cdef const int[::1] columns
    cdef const int[::1] functions  # the commoner ones stand several times
    cdef double natural            # the chance that a block takes its operand as it is, without a free scale
    cdef double price, number_nats
    cdef int count, room, leaves, part_count
    cdef Buffer buffer
    cdef Block* blocks
    cdef Part parts[MOST_PARTS]
    cdef double* values  # in the groups that `screen` takes
    cdef double* logs
    cdef double* penalties
    cdef double* along
    cdef double* outside
    cdef double* scratch
    cdef double* prints  # of the blocks' values, in a hash table

    cdef void begin(self) noexcept nogil
    cdef void add_part(self, const Formula* formula, Fitter fitter) noexcept nogil
    cdef void fill(self) noexcept nogil
    cdef int any_cheap(self) noexcept nogil
    cdef int any_function(self) noexcept nogil
    cdef double any_exponent(self) noexcept nogil
    cdef double any_scale(self, int op) noexcept nogil
    cdef bint takes_as_it_is(self, double log_size) noexcept nogil
    cdef double value(self, int block, int row) noexcept nogil
    cdef Choice best(self, Fitter fitter, const double* scale, bint in_logs) noexcept nogil
    cdef void write(self, Formula* formula, int depth, int block, double exponent) noexcept nogil


cdef inline int draw(Random random, const int* weights, int count) noexcept nogil:
    """One of so many kinds, each with a chance in proportion to its weight."""
    cdef int kind, total = 0
    for kind in range(count):
        total += weights[kind]
    total, kind = random.below(total), 0
    while total >= weights[kind]:
        total -= weights[kind]
        kind += 1
    return kind
