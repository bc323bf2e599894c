"""Gradient descent on a tree's constants.

Under the plain, unscaled squared error, descent walks the forest's own nodes, and path.h runs the path to a constant in
one call. Otherwise, or on very many rows, derivatives and trial steps come from the tape. Both give the same bits.
"""

from libc.math cimport INFINITY, isfinite

cimport cython

from gpbench.engine.buffer cimport Buffer, release, reserve
from gpbench.engine.data cimport reduce
from gpbench.engine.forest cimport Forest, Subtree
from gpbench.engine.kernels cimport OP_COUNT, Kernels, OP_constant, Primitive, active_kernels
from gpbench.engine.objective cimport Objective
from gpbench.engine.tuning.outputs cimport Outputs
from gpbench.engine.tuning.tape cimport Tape
from gpbench.engine.tuning.tuner cimport STEP_COST, Lesson, Tuner, is_past

from gpbench.engine.kernels import SIMD


cdef extern from "path.h" nogil:
    enum:
        DIVISOR
        ADDEND
        SUBTRAHEND

    ctypedef struct Link:
        int role, side
        double protected_at
        const Primitive* primitive
        double* value
        double* trial
        double* spare
        const double* other

    ctypedef struct Path:
        Link* root
        Link* constant
        const Link** factors
        int factor_count
        const double* target
        Py_ssize_t rows

    ctypedef double (*Descend)(const Path*) noexcept nogil
    ctypedef double (*Ascend)(const Path*, double, double) noexcept nogil

    const unsigned char gp_roles[OP_COUNT][2]
    const double gp_protected_at[OP_COUNT]
    Descend gp_descend_for(const char* simd)
    Ascend gp_ascend_for(const char* simd)


cdef const Kernels* kernels = active_kernels()
cdef Descend descend = gp_descend_for(SIMD.encode())
cdef Ascend ascend = gp_ascend_for(SIMD.encode())


cdef enum:
    CLOCK_PERIOD = 32  # on few rows a step of descent costs less than reading the clock
    TILES_A_LEVEL = 4  # a trial's and a spare one, for a left operand and for a right one


@cython.final
cdef class GradientDescent(Tuner):
    """Takes the constants one at a time, left to right (Chen, Xue and Zhang, 2015, section II-B).

    Each gets up to `steps` steps. One that does not lower the fitness is undone and ends its turn.
    """

    cdef double rate
    cdef long long spent, budget
    # For the walk through the forest.
    cdef Objective objective
    cdef Forest forest
    cdef Outputs outputs
    cdef Path path
    cdef double* tiles
    cdef double* rehearsed  # in a rehearsal, where the next constant is to be written; otherwise NULL
    cdef double error       # the sum of the squared errors
    cdef double fitness
    cdef Buffer link_memory, factor_memory, tile_memory

    def __cinit__(self, Tape tape not None, int steps, double rate):
        self.tape, self.steps, self.rate = tape, steps, rate
        self.objective, self.forest = tape.objective, tape.objective.forest
        self.outputs = Outputs(self.forest, tape.data)
        self.path.target, self.path.rows = tape.data.target, tape.data.rows

    def __dealloc__(self):
        release(&self.link_memory)
        release(&self.factor_memory)
        release(&self.tile_memory)

    cdef inline bint pay_for_step(self) noexcept nogil:
        """Say whether there is the budget and the time."""
        if self.spent % CLOCK_PERIOD == 0 and is_past(self.deadline):
            self.budget = self.spent
        if self.spent + STEP_COST > self.budget:
            return False
        self.spent += STEP_COST
        return True

    cdef long long optimize(self, long long budget) except -1 nogil:
        cdef double old, new
        cdef int k, node
        self.spent, self.budget = 0, budget
        for k in range(self.tape.constant_count):
            node = self.tape.constants[k]
            for _ in range(self.steps):
                if not self.pay_for_step():
                    return self.spent
                old = self.tape.nodes[node].value
                new = old - self.rate * self.tape.derivative(node)
                if new == old or not isfinite(new) or not self.tape.improve(node, new):
                    break
        return self.spent

    cdef int work_on(self, int root, long long budget, double* rehearsed, Lesson* lesson) except -1 nogil:
        if not self.can_walk(root):
            return Tuner.work_on(self, root, budget, rehearsed, lesson)
        cdef Py_ssize_t levels = self.forest.subtrees[root].depth + 1, stride = self.tape.data.stride
        self.path.root = <Link*>reserve(&self.link_memory, levels * sizeof(Link))
        self.path.factors = <const Link**>reserve(&self.factor_memory, levels * sizeof(Link*))
        self.tiles = <double*>reserve(&self.tile_memory, levels * TILES_A_LEVEL * stride * sizeof(double))
        self.outputs.make_room(root)
        self.error = reduce(self.objective.reduction, self.outputs.of(root), self.path.target, self.path.rows)
        self.fitness = self.objective.fitness_of_error(self.error)
        self.spent, self.budget, self.rehearsed = 0, budget, rehearsed
        if self.fitness == INFINITY:
            self.budget = 0
        self.attach(self.path.root, self.outputs.of(root), 0)
        root = self.visit(root, self.path.root, 0, 1)
        lesson[0] = Lesson(root, self.spent, self.fitness)
        return 0

    cdef inline bint can_walk(self, int root) noexcept nogil:
        """The outputs of all the nodes must fit the tape's budget, as a walk takes every row at once."""
        cdef const Subtree* tree = self.forest.subtrees + root
        cdef Py_ssize_t tiles = tree.size + TILES_A_LEVEL * (tree.depth + 1)
        if self.objective.invariant or self.objective.by_row is not None:
            return False
        return tiles * self.tape.data.stride * <Py_ssize_t>sizeof(double) <= self.tape.budget

    cdef int visit(self, int index, Link* link, int factors, double sign) except -1 nogil:
        """Tune the constants of the subtree at this link, and return the tuned subtree.

        Above it are so many links with a role before ADDEND, and negations that come to this sign.
        """
        cdef Subtree subtree = self.forest.subtrees[index]  # a copy, as the forest may move
        if subtree.op == OP_constant:
            self.path.constant, self.path.factor_count = link, factors
            return self.visit_constant(index, subtree.value, sign)
        cdef int left = subtree.left, right = subtree.right
        cdef double* on_left = self.outputs.known[left]
        cdef double* on_right = self.outputs.known[right] if right >= 0 else NULL
        link.primitive = kernels.primitive + subtree.op
        link.protected_at = gp_protected_at[subtree.op]
        if self.forest.subtrees[left].constants:
            link.side, link.role, link.other = 0, gp_roles[subtree.op][0], on_right
            left = self.visit_operand(left, link, factors, sign)
            on_left = link[1].value
        if right >= 0 and self.forest.subtrees[right].constants:
            link.side, link.role, link.other = 1, gp_roles[subtree.op][1], on_left
            right = self.visit_operand(right, link, factors, sign)
        if (left == subtree.left) & (right == subtree.right):
            return index
        return self.forest.intern(subtree.op, left, right)

    cdef inline int visit_operand(self, int index, Link* parent, int factors, double sign) except -1 nogil:
        cdef int negates = (parent.role == SUBTRAHEND) | (parent.role == DIVISOR)
        self.path.factors[factors] = parent
        self.attach(parent + 1, self.outputs.known[index], parent.side)
        return self.visit(index, parent + 1, factors + (parent.role < ADDEND), sign * (1 - 2 * negates))

    cdef inline void attach(self, Link* link, double* outputs, int side) noexcept nogil:
        """Each side has tiles of its own, because a left operand's outputs are read while the right one is tuned."""
        cdef Py_ssize_t stride = self.tape.data.stride, level = link - self.path.root
        link.value = outputs
        link.trial = self.tiles + (level * TILES_A_LEVEL + 2 * side) * stride
        link.spare = link.trial + stride

    cdef inline int visit_constant(self, int index, double first, double sign) except -1 nogil:
        cdef double new, value = first
        cdef bint has_moved = False
        for _ in range(self.steps):
            if not self.pay_for_step():
                break
            new = value - self.rate * (sign * self.objective.error_scale(self.fitness) * descend(&self.path))
            if new == value or not isfinite(new) or not self.improve(new):
                break
            value, has_moved = new, True
        if self.rehearsed == NULL:
            return self.forest.constant(value) if has_moved else index
        self.rehearsed[0] = value
        self.rehearsed += 1
        return index

    cdef inline bint improve(self, double value) noexcept nogil:
        """`Tape.improve` on the path."""
        cdef double error = ascend(&self.path, value, self.error)
        if not error < self.error:
            return False
        cdef double fitness = self.objective.fitness_of_error(error)
        if not fitness < self.fitness:
            return False
        self.error, self.fitness = error, fitness
        cdef Link* link = self.path.root
        while link <= self.path.constant:
            link.value = link.trial
            link.trial, link.spare = link.spare, link.trial
            link += 1
        return True
