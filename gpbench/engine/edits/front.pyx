"""The best formulas that one episode has met, a few for each length of description."""

from libc.math cimport INFINITY

cimport cython

from gpbench.engine.buffer cimport release, reserve
from gpbench.engine.edits.formula cimport assign, gp_exp, gp_log, mixed

cdef double LEVEL_NATS = 1.5  # about a node
cdef double LEAST_GAIN = 0.01  # nats; a formula that is only tuned a little further is no news
cdef double SLACK = 7  # nats by which a formula may lie behind the shorter ones, and still be a parent


@cython.final
cdef class Front:
    """A formula's score is its cost in nats, plus the logarithm of its root mean squared error over the price."""

    def __cinit__(self, double price, double number_nats, double floor):
        self.price, self.number_nats, self.floor = price, number_nats, floor
        self.cells = <Formula*>reserve(&self.buffer, LEVELS * CELLS * sizeof(Formula))
        for cell in range(LEVELS * CELLS):
            self.errors[cell] = self.scores[cell] = self.bars[cell // CELLS] = INFINITY

    def __dealloc__(self):
        release(&self.buffer)

    cdef double cost(self, const Formula* formula) noexcept nogil:
        return formula.nats + self.number_nats * formula.free

    cdef double rival(self, const Formula* formula, double cost) noexcept nogil:
        """The error that a formula of this cost must beat to be kept."""
        return min(self.errors[cell_of(formula, cost)], self.bars[level_of(cost)])

    cdef bint keep(self, const Formula* formula) noexcept nogil:
        """Keep it if it is a parent, and better than the one in its cell."""
        cdef double cost = self.cost(formula), error = max(formula.error, self.floor)
        cdef double score = cost + gp_log(error) / (2 * self.price)
        cdef int cell = cell_of(formula, cost)
        if not (formula.error < self.bars[cell // CELLS] and score < self.scores[cell] - LEAST_GAIN):
            return False
        assign(self.cells + cell, formula)
        self.errors[cell], self.scores[cell] = error, score
        if score < self.scores[self.best]:
            self.best = cell
        find_parents(self)
        return True

    cdef const Formula* parent(self, Random random, int contestants) noexcept nogil:
        """The best of so many that are drawn at random."""
        cdef int other, cell = self.parents[random.below(self.parent_count)]
        for _ in range(contestants - 1):
            other = self.parents[random.below(self.parent_count)]
            if self.scores[other] < self.scores[cell]:
                cell = other
        return self.cells + cell

    cdef list leaders(self):
        """The cells whose formulas score better than all shorter ones, or nearly so and fit better."""
        cdef double least = INFINITY, closest = INFINITY
        cdef int level, cell, best
        found = []
        for level in range(LEVELS):
            best = level * CELLS
            for cell in range(best, best + CELLS):
                if self.scores[cell] < self.scores[best]:
                    best = cell
            if self.scores[best] < least + SLACK / 2 and self.errors[best] < closest:
                found.append(best)
                least, closest = min(least, self.scores[best]), self.errors[best]
        return found


cdef inline int level_of(double cost) noexcept nogil:
    return <int>min(cost / LEVEL_NATS, LEVELS - 1)


cdef inline int cell_of(const Formula* formula, double cost) noexcept nogil:
    return level_of(cost) * CELLS + mixed(formula.nodes[0].shape) % CELLS


cdef void find_parents(Front front) noexcept nogil:
    cdef double decay = gp_exp(-2 * front.price * LEVEL_NATS), slack = gp_exp(2 * front.price * SLACK), bar = INFINITY
    cdef int level, cell
    front.parent_count = 0
    for level in range(LEVELS):
        for cell in range(level * CELLS, (level + 1) * CELLS):
            bar = min(bar, slack * front.errors[cell])
        for cell in range(level * CELLS, (level + 1) * CELLS):
            front.parents[front.parent_count] = cell
            front.parent_count += front.errors[cell] <= bar and front.errors[cell] < INFINITY
        front.bars[level] = bar if bar > front.floor else 0
        bar *= decay
