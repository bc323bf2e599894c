"""Blocks: small random expressions with their values on the rows, from which edits build.

Each is made of one or two earlier ones, so the first are the simplest. How a formula's outputs answer to a small change
at one of its nodes is linear, so a regression can screen a thousand blocks there in the time that tuning takes for one.
"""

from libc.math cimport INFINITY, fabs, floor
from libc.string cimport memcpy, memset

cimport cython

from gpbench.engine.buffer cimport release, reserve
from gpbench.engine.edits.formula cimport (
    COS, EXP, GROUP, LOG, SIN, TERM, VARIABLE, append, extend, gp_bits, gp_exp, is_odd_number, is_pair, mixed,
)
from gpbench.engine.edits.table cimport TableMemory, dot
from gpbench.engine.kernels cimport ARITY, LANES, OP_COUNT, Kernels, active_kernels, padded


cdef const Kernels* kernels = active_kernels()

cdef enum:
    PART = OP_COUNT
    VALUES = 1 << 14  # of all blocks together, which with their logarithms fit the second cache
    FEWEST = 256      # blocks, however many rows there are
    LARGEST = 70      # nodes of a block
    PRINTS = 1 << 11

# The kinds of block, how often each is made, and about what `measure` would charge for it.
cdef enum:
    PRODUCT, POWER, SUM, SHIFT, FUNCTION
cdef int[5] KINDS = [6, 3, 2, 3, 6]
cdef double[5] KIND_NATS = [0.15, 1.2, 2, 2, 2.5]

cdef double WIDEST_LOG = 200  # of a block's typical size; its square must not overflow
cdef double BESIDE = 1.001  # an origin lies just beside a row, which could otherwise not be divided by
cdef double UNLIKE = 3.5      # the logarithm of a ratio of sizes past which a sum is nearly all one part
cdef double LEAST_NATURAL = -3, MOST_NATURAL = 4.5  # the logarithms of 0.05 and 90
cdef double SCALE_RANGE = 1.5, LONGEST_WAVE = 3  # logarithms too: a function bends most between 0.2 and 4.5
cdef double FLOOR = 1.001  # keeps a tenth of a percent of the error, so that the cheaper of two exact blocks wins
cdef double[8] EXPONENTS = [2, 2, 2, 0.5, 0.5, -1, -2, 3]


@cython.final
cdef class Blocks:
    def __cinit__(self, TableMemory memory not None, Random random not None, columns, functions, bint are_needed):
        cdef Table* table = &memory.table
        self.table, self.random, self.columns, self.functions = table, random, columns, functions
        self.room = padded(max(VALUES // table.rows, FEWEST) + len(columns)) if are_needed else 0
        cdef Py_ssize_t doubles = (2 * table.rows + 3) * self.room + 3 * table.rows + PRINTS
        self.values = <double*>reserve(&self.buffer, doubles * sizeof(double) + self.room * sizeof(Block))
        memset(self.values, 0, doubles * sizeof(double))
        self.logs = self.values + self.room * table.rows
        self.penalties = self.logs + self.room * table.rows
        self.along, self.outside = self.penalties + self.room, self.penalties + 2 * self.room
        self.scratch = self.outside + self.room
        self.prints = self.scratch + 3 * table.rows
        self.blocks = <Block*>(self.prints + PRINTS)

    def __dealloc__(self):
        release(&self.buffer)

    cdef void begin(self) noexcept nogil:
        """Forget all blocks but 1 and the columns."""
        cdef int i, column
        self.count = self.part_count = 0
        memset(self.prints, 0, PRINTS * sizeof(double))
        keep(self, Block(GROUP, 0, 0, 1, 0, 2, 0, 0), self.table.ones)
        for i in range(self.columns.shape[0]):
            column = self.columns[i]
            keep(self, Block(VARIABLE, column, 0, 0, 0, 1, self.grammar.variable_nats, 0), self.table.columns[column])
        self.leaves = self.count

    cdef void add_part(self, const Formula* formula, Fitter fitter) noexcept nogil:
        """Take a random part of a formula that the fitter holds: a term's product, a base, or a function's argument."""
        cdef int i = 1 + self.random.below(formula.size - 1)
        cdef const Node* node = formula.nodes + i
        cdef const double* values = fitter.nodes[i].value if node.op == TERM else fitter.nodes[i].base
        cdef Part* part = self.parts + self.part_count
        cdef int k, start = 1 if node.op == TERM else 0
        cdef double nats = self.grammar.variable_nats + 1
        if self.part_count == MOST_PARTS or not 2 < node.end - i < PART_NODES:
            return
        part.size = start + node.end - i
        memcpy(part.nodes + start, node, (node.end - i) * sizeof(Node))
        for k in range(start, part.size):
            part.nodes[k].depth += start - node.depth
        part.nodes[start].number, part.nodes[start].is_free, part.nodes[start].is_odd = 1, False, node.op != TERM
        if node.op == TERM:
            part.nodes[0] = formula.nodes[0]
        elif node.op != GROUP and not is_pair(node) and self.random.below(2):
            part.nodes[0].op, values = GROUP, fitter.nodes[i].argument
        for k in range(part.size):
            nats += self.number_nats * part.nodes[k].is_free
        self.part_count += keep(self, Block(PART, self.part_count, 0, 0, 0, part.size, nats, 0), values)

    cdef void fill(self) noexcept nogil:
        for _ in range(2 * self.room):  # some tries give what is there already, or what is not finite
            if 1 < self.count < self.room:
                add_random(self)

    cdef int any_cheap(self) noexcept nogil:
        """A column, or else a block from a prefix whose length is even on a logarithmic scale."""
        if self.leaves > 1 and self.random.below(3) == 0:
            return 1 + self.random.below(self.leaves - 1)
        return 1 + self.random.below(prefix(self, self.leaves + self.part_count) - 1) if self.count > 1 else ONE

    cdef int any_function(self) noexcept nogil:
        return self.functions[self.random.below(self.functions.shape[0])] if self.functions.shape[0] else GROUP

    cdef double any_exponent(self) noexcept nogil:
        return EXPONENTS[self.random.below(8)]

    cdef double any_scale(self, int op) noexcept nogil:
        """A typical size for a function's argument, with either sign. A wave may repeat a few times."""
        cdef double most = LONGEST_WAVE if op == SIN or op == COS else SCALE_RANGE
        cdef double size = gp_exp(self.random.unit() * (most + SCALE_RANGE) - SCALE_RANGE)
        return size if self.random.below(2) else -size

    cdef bint takes_as_it_is(self, double log_size) noexcept nogil:
        """Whether a function is to have an argument of this size without a free scale. Other units rule that out."""
        return LEAST_NATURAL < log_size < MOST_NATURAL and self.random.unit() < self.natural

    cdef double value(self, int block, int row) noexcept nogil:
        return self.values[place(self, block) + row * LANES]

    cdef Choice best(self, Fitter fitter, const double* scale, bint in_logs) noexcept nogil:
        """The block that, times the scale, adds most for its price to the regression that the fitter has linearised.

        Among a thousand blocks some odd one always fits better than the plain one that tuning would make exact. So
        only a random number of the first ones compete.
        """
        cdef int i, count = prefix(self, self.leaves + self.part_count) if self.random.below(3) else self.count
        cdef Choice choice = Choice(-1, 0)
        cdef double left, least = INFINITY, whole = dot(self.table, fitter.residuals, fitter.residuals)
        self.table.loops.screen(
            self.along, self.outside, self.logs if in_logs else self.values, count, scale,
            fitter.residuals, fitter.jacobian, fitter.directions, self.table.rows,
        )
        for i in range(count):
            # This is the error that the block leaves, with its penalty, times `outside`.
            left = (FLOOR * whole * self.outside[i] - self.along[i] * self.along[i]) * self.penalties[i]
            if left < least * self.outside[i] and self.outside[i] > 0:
                least, choice = left / self.outside[i], Choice(i, self.along[i] / self.outside[i])
        self.table.work += count * (1 + 0.025 * self.table.rows * (fitter.directions + 4))
        return choice

    cdef void write(self, Formula* formula, int depth, int block, double exponent) noexcept nogil:
        """Append a power of the block, as factors."""
        cdef const Block* own = self.blocks + block
        if block == ONE:
            return
        if own.op == VARIABLE:
            append(formula, depth, VARIABLE, exponent).column = own.left
        elif own.op == PART:
            append(formula, depth, self.parts[own.left].nodes[0].op, exponent)
            extend(formula, self.parts[own.left].nodes, 1, self.parts[own.left].size, depth)
        elif own.op == TERM and exponent == floor(exponent) and own.left_number != 0.5:
            self.write(formula, depth, own.left, own.left_number * exponent)
            self.write(formula, depth, own.right, own.right_number * exponent)
        elif own.op == TERM:
            append(formula, depth, GROUP, exponent)
            append(formula, depth + 1, TERM, 1)
            self.write(formula, depth + 2, own.left, own.left_number)
            self.write(formula, depth + 2, own.right, own.right_number)
        else:
            append(formula, depth, own.op, exponent)
            append(formula, depth + 1, TERM, own.left_number)
            self.write(formula, depth + 2, own.left, 1)
            if own.right_number:
                append(formula, depth + 1, TERM, own.right_number)
                self.write(formula, depth + 2, own.right, 1)


cdef inline Py_ssize_t place(Blocks blocks, int block) noexcept nogil:
    return block // LANES * LANES * blocks.table.rows + block % LANES


cdef int prefix(Blocks blocks, int least) noexcept nogil:
    cdef int doublings = 1
    while least << doublings <= blocks.count:
        doublings += 1
    least <<= blocks.random.below(doublings)
    return min(blocks.count, least + blocks.random.below(least))


cdef void add_random(Blocks blocks) noexcept nogil:
    cdef Block block = Block(TERM, blocks.any_cheap(), ONE, 1, 0, 0, 0, 0)
    cdef int kind = draw(blocks.random, KINDS, 5)
    block.nats = KIND_NATS[kind]
    if kind == PRODUCT:
        block.right, block.right_number = blocks.any_cheap(), 1 if blocks.random.below(2) else -1
    elif kind == POWER:
        block.left_number = blocks.any_exponent()
    elif kind == SUM or kind == SHIFT:
        block.op, block.right = GROUP, blocks.any_cheap() if kind == SUM else ONE
        choose_weights(blocks, &block)
    else:
        block.op = blocks.any_function()
        if ARITY[block.op] == 2:
            block.right = blocks.any_cheap() if blocks.random.below(2) else ONE
            choose_weights(blocks, &block)
        else:
            choose_argument(blocks, &block)
    block.size = 3 + blocks.blocks[block.left].size + blocks.blocks[block.right].size
    block.nats += blocks.blocks[block.left].nats + blocks.blocks[block.right].nats
    if block.op != TERM:
        block.nats += blocks.number_nats * (fabs(block.left_number) != 1)
        block.nats += blocks.number_nats * (block.right_number != 0 and fabs(block.right_number) != 1)
    if block.size <= LARGEST and is_allowed(blocks.grammar, &block):
        keep(blocks, block, compute(blocks, &block))


cdef bint is_allowed(const Grammar* grammar, const Block* block) noexcept nogil:
    if block.op != TERM:
        return grammar.adds or not block.right_number
    if block.left_number == 0.5:
        return grammar.takes_roots
    return grammar.divides or (block.left_number > 0 and block.right_number >= 0)


cdef void choose_weights(Blocks blocks, Block* block) noexcept nogil:
    """For two operands that are to be of like size."""
    cdef double ratio = blocks.blocks[block.left].centre - blocks.blocks[block.right].centre
    if fabs(ratio) < UNLIKE and blocks.random.unit() < blocks.natural:
        block.right_number = 1 if blocks.random.below(2) else -1
    elif block.right == ONE and blocks.random.below(3) == 0:  # an origin among the values
        block.right_number = -blocks.value(block.left, blocks.random.below(blocks.table.count)) * BESIDE or 1
    else:
        block.right_number = blocks.any_scale(GROUP) * gp_exp(ratio)


cdef void choose_argument(Blocks blocks, Block* block) noexcept nogil:
    cdef double centre = blocks.blocks[block.left].centre, first, second
    if block.op == LOG:  # its argument's scale only adds a constant, and a shift is a block of its own
        return
    if blocks.takes_as_it_is(centre):
        block.left_number = -1 if block.op == EXP and blocks.random.below(2) else 1
        return
    block.left_number = blocks.any_scale(block.op) * gp_exp(-centre)
    if block.op != EXP and blocks.random.below(2):  # from one row's value to another's, around the first
        first = blocks.value(block.left, blocks.random.below(blocks.table.count))
        second = blocks.value(block.left, blocks.random.below(blocks.table.count))
        if first != second:
            block.left_number = blocks.any_scale(GROUP) / (second - first)
            block.right_number = -block.left_number * first


cdef const double* compute(Blocks blocks, const Block* block) noexcept nogil:
    cdef Table* table = blocks.table
    cdef Py_ssize_t row, rows = table.rows
    cdef double* left = blocks.scratch
    cdef double* right = left + rows
    cdef const double* lefts = blocks.values + place(blocks, block.left)
    cdef const double* rights = blocks.values + place(blocks, block.right)
    for row in range(rows):
        left[row], right[row] = lefts[row * LANES], rights[row * LANES]
    if block.op == TERM:
        table.loops.simple_power(left, left, <int>(2 * block.left_number), is_odd_number(block.left_number), rows)
        if block.right_number < 0:
            table.loops.simple_power(right, right, -2, True, rows)
        table.loops.product(left, left, right, 1, rows)
        return left
    table.loops.sum(left, table.zeros, left, block.left_number, rows)
    if block.op != GROUP and ARITY[block.op] == 2:
        table.loops.sum(right, table.zeros, right, block.right_number, rows)
    else:
        table.loops.sum(left, left, right, block.right_number, rows)
    if block.op == LOG:
        table.take_size(left, left, left, rows)
    if block.op != GROUP:
        kernels.primitive[block.op].vectors(left, left, right, rows)
    return left


cdef bint keep(Blocks blocks, Block block, const double* values) noexcept nogil:
    """Add a block, unless it is not finite, or has the values of another but for the sign."""
    cdef Table* table = blocks.table
    cdef double* logs = blocks.scratch + 2 * table.rows
    cdef double* seen
    cdef Py_ssize_t row, start = place(blocks, blocks.count)
    cdef double mark = fabs(dot(table, values, table.marks))
    table.work += 60 + 2 * table.rows
    if not 0 < mark < INFINITY or blocks.count == blocks.room:
        return False
    seen = blocks.prints + mixed(gp_bits(mark) >> 16) % PRINTS
    if fabs(seen[0] - mark) < 1e-10 * mark:
        return False
    seen[0] = mark
    table.take_log_of_size(logs, values, values, table.rows)
    block.centre = dot(table, logs, table.ones) / table.rows
    if not fabs(block.centre) < WIDEST_LOG:
        return False
    for row in range(table.rows):
        blocks.values[start + row * LANES], blocks.logs[start + row * LANES] = values[row], logs[row]
    blocks.blocks[blocks.count] = block
    blocks.penalties[blocks.count] = gp_exp(min(blocks.price * block.nats, WIDEST_LOG))
    blocks.count += 1
    table.work += 2 * table.rows
    return True
