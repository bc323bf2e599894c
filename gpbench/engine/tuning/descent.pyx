"""Gradient descent on a tree's constants, with derivatives and trial steps from the tape."""

from libc.math cimport isfinite

cimport cython

from gpbench.engine.buffer cimport Buffer, release, reserve
from gpbench.engine.kernels cimport OP_COUNT, total
from gpbench.engine.objective cimport ROOT_OF_MEAN
from gpbench.engine.tuning.tape cimport Entry, Level, Tape
from gpbench.engine.tuning.tuner cimport Tuner, is_past

from gpbench.engine.kernels import SIMD


cdef extern from "path.h" nogil:
    enum:
        UNKNOWN
        SUBTRAHEND
        FACTOR
        DIVISOR

    ctypedef struct Link:
        int node, role
        double pole
        double* value
        double* spare
        double* other
        const Link* next

    ctypedef struct Path:
        Link* root
        Link* constant
        const Link* first
        double* target
        Py_ssize_t rows

    ctypedef double (*Descend)(const Path*) noexcept nogil
    ctypedef bint (*Ascend)(const Path*, double, double, double*) noexcept nogil

    const unsigned char gp_roles[OP_COUNT][2]
    const double gp_poles[OP_COUNT]
    Descend gp_descend_for(const char* simd)
    Ascend gp_ascend_for(const char* simd)


cdef Descend descend = gp_descend_for(SIMD.encode())
cdef Ascend ascend = gp_ascend_for(SIMD.encode())


cdef enum:
    CLOCK_PERIOD = 32  # on few rows a step of descent costs less than reading the clock


@cython.final
cdef class GradientDescent(Tuner):
    """Takes the constants one at a time, left to right (Chen, Xue and Zhang, 2015, section II-B).

    Each gets up to `steps` steps. One that does not lower the fitness is undone and ends its turn.
    """

    cdef double rate
    cdef Path path     # to the constant whose turn it is
    cdef double sign   # of the negations on the path
    cdef double scale  # from the sum of a constant's adjoints to the derivative
    cdef Buffer link_memory

    def __cinit__(self, Tape tape not None, int steps, double rate):
        self.tape, self.steps, self.rate = tape, steps, rate

    def __dealloc__(self):
        release(&self.link_memory)

    cdef long long optimize(self, long long budget) except -1 nogil:
        cdef long long spent = 0
        cdef double old, new
        cdef int k, node
        cdef bint traced, plain = self.prepare()
        for k in range(self.tape.constant_count):
            node = self.tape.constants[k]
            traced = plain and self.trace(node)
            if traced:
                self.tape.forget_adjoints()
            for _ in range(self.steps):
                if spent + 2 > budget or (spent % CLOCK_PERIOD == 0 and is_past(self.deadline)):
                    return spent
                spent += 2
                old = self.tape.nodes[node].value
                new = old - self.rate * (self.derivative() if traced else self.tape.derivative(node))
                if new == old or not isfinite(new):
                    break
                if not (self.improve(new) if traced else self.tape.improve(node, new)):
                    break
        return spent

    cdef int prepare(self) except -1 nogil:
        """Say whether paths can be run in one call, which takes the plain squared error and all rows in one tile."""
        if self.tape.objective.invariant or self.tape.objective.by_row is not None:
            return False
        if self.tape.tile < self.tape.data.rows:
            return False
        self.path.root = <Link*>reserve(&self.link_memory, (self.tape.depth + 1) * sizeof(Link))
        self.path.target, self.path.rows = self.tape.data.target, self.tape.rows
        self.scale = self.tape.objective.seed(self.tape.sums).scale
        return True

    cdef inline bint trace(self, int node) noexcept nogil:
        """Link the path to a constant, and say whether path.h knows every function on it."""
        cdef const Entry* entries = self.tape.entries
        cdef const Level* level = self.tape.levels + entries[node].level
        cdef Link* link = self.path.root + entries[node].level
        cdef Link* first = NULL
        cdef int parent, op, role, known = True, negations = 0
        self.path.constant = link
        link.node, link.value, link.spare = node, entries[node].value, level.spare
        while link != self.path.root:
            link, level, parent = link - 1, level - 1, entries[node].parent
            op = self.tape.nodes[parent].op
            role = gp_roles[op][node != entries[parent].left]
            link.node, link.value, link.spare = parent, entries[parent].value, level.spare
            link.role, link.pole, link.next = role, gp_poles[op], first
            # A unary node has its operand twice, so this is then the node itself.
            link.other = entries[entries[parent].left + entries[parent].right - node].value
            first = link if role >= FACTOR else first
            known &= role != UNKNOWN
            negations ^= (role == SUBTRAHEND) | (role == DIVISOR)
            node = parent
        self.path.first, self.sign = first, 1 - 2 * negations
        return known

    cdef inline double derivative(self) noexcept nogil:
        """`Tape.derivative` on the traced path."""
        if self.tape.objective.summary == ROOT_OF_MEAN:  # whose scale follows the fitness
            self.scale = self.tape.objective.seed(self.tape.sums).scale
        return self.sign * self.scale * descend(&self.path)

    cdef inline bint improve(self, double value) noexcept nogil:
        """`Tape.improve` on the traced path."""
        if not ascend(&self.path, value, total(self.tape.sums), self.tape.trial_sums):
            return False
        cdef double fitness = self.tape.objective.fitness(self.tape.trial_sums)
        if not fitness < self.tape.fitness:
            return False
        self.tape.fitness, self.tape.nodes[self.path.constant.node].value = fitness, value
        self.tape.sums, self.tape.trial_sums = self.tape.trial_sums, self.tape.sums
        cdef Entry* entries = self.tape.entries
        cdef Level* level = self.tape.levels
        cdef Link* link = self.path.root
        while link <= self.path.constant:
            link.value, link.spare = link.spare, link.value
            entries[link.node].value, entries[link.node].subtree, level.spare = link.value, -1, link.spare
            link, level = link + 1, level + 1
        return True
