"""One episode: take a parent from the front, edit it, tune the child, and keep that if it is good. Then again."""

from libc.math cimport INFINITY, sqrt
from libc.stdint cimport uint64_t

cimport cython

from gpbench.engine.buffer cimport Buffer, release, reserve
from gpbench.engine.edits.blocks cimport Blocks, draw
from gpbench.engine.edits.editor cimport Editor
from gpbench.engine.edits.fitter cimport Fitter
from gpbench.engine.edits.formula cimport (
    GROUP, TERM, VARIABLE, Formula, Grammar, Node, append, assign, gp_log, is_odd_number, link, measure, mixed,
    name_functions, tidy,
)
from gpbench.engine.edits.front cimport Front
from gpbench.engine.edits.growing cimport bracket, change_blindly, insert_best, relax
from gpbench.engine.edits.reading cimport read
from gpbench.engine.edits.shrinking cimport rearrange, round_numbers, shrink
from gpbench.engine.edits.table cimport Table, TableMemory
from gpbench.engine.edits.writing cimport written
from gpbench.engine.random cimport Random
from gpbench.engine.tree cimport Tree

from collections import namedtuple

import numpy as np

from gpbench.engine.kernels import OPCODES

EXACT = 2e-12  # an error that rounding alone explains, as a share of the target
Found = namedtuple("Found", ["tree", "error", "left_out_error", "nats", "free"])

cdef enum:
    EDITABLE = 160  # nodes; a larger start is only tuned
    TRIED = 1 << 15
    MOST_CONTESTANTS = 32  # for the place of a parent
    SPARE_FREE = 2  # numbers that a start may have past the limit, which a child may yet drop
    STEPS = 30  # of tuning
    IDLE_BROODS = 4  # for each node; so many try nearly every way to shorten a formula
    DONORS = 4  # formulas that lend parts to the blocks, as many each, and contestants for that
    BROOD = 8   # children of a parent, which share the cost of its slopes

# What may be done to a parent before it breeds, and how often.
cdef enum:
    NOTHING, BRACKET, RELAX, ASIDE
cdef int[4] FIRST_EDITS = [26, 5, 2, 7]

cdef double[4] TOLERANCES = [0.03, 0.12, 0.3, 0.5]  # exponents are rounded in turn, the surest first
# When tuning has settled. A step that promises the whole of a row's error moves the numbers by about their own errors.
cdef double SEARCHING = 0.3, POLISHING = 0.03, FINISHING = 1e-8
cdef double NUMBER_NATS = 2.5  # for a free number; each episode charges from this to twice as much
# Nats by which the best score must fall to count as progress.
cdef double GAIN = 2, POLISHING_GAIN = 0.05
cdef double PATIENCE = 0.25  # the share of its effort that an episode may spend without progress
cdef double RELAXED_NATS = 8  # that a child with many free exponents may cost more than its parent, once rounded
cdef double BLOCKS_SHARE = 0.15  # of the work, for making fresh blocks

# What the layout of a formula expresses by itself. Any other function is drawn, the commoner in laws more often.
cdef frozenset STRUCTURAL = frozenset("add sub mul div pdiv inv square cube sqrt psqrt pow plog".split())
cdef dict FREQUENCIES = {"exp": 9, "log": 5, "sin": 5, "cos": 5, "tanh": 2, "atan": 1, "asin": 1, "acos": 1, "abs": 1}
cdef dict TAME_FREQUENCIES = {"tanh": 20, "exp": 4}  # a soft step shrugs off a column's far tail
cdef int USUAL_FREQUENCY = 5  # which a function that a user has asked for has too


@cython.final
cdef class Episode:
    cdef TableMemory memory
    cdef Table* table
    cdef Random random
    cdef Fitter parents, children  # the first holds a parent's values while the second tunes its children
    cdef Blocks blocks
    cdef Editor editor
    cdef Front front
    cdef Grammar grammar
    cdef frozenset functions
    cdef Buffer buffer
    cdef Formula* starts
    cdef Formula parent, child
    cdef uint64_t tried[TRIED]
    cdef int start_count, most_free
    cdef double most_nats
    cdef double effort  # in about nanoseconds; with 0, the starts are only tuned
    cdef bint grows
    cdef readonly long long edits

    def __cinit__(
        self, inputs, targets, scale, starts, *, columns, functions, int max_length, seed, double effort, double price,
        int most_free, double most_nats, bint grows, bint is_tame, long long most_passes,
    ):
        self.most_free, self.most_nats, self.grows, self.effort = most_free, most_nats, grows, effort
        self.functions, self.random = frozenset(functions), Random(seed)
        name_functions(functions)
        self.describe(max_length, inputs.shape[1])
        used = {token for tree in starts for token in tree.tokens() if type(token) is int}
        self.memory = TableMemory(inputs, targets, scale, sorted({*columns, *used}))
        self.table = &self.memory.table
        self.table.most_passes = most_passes
        self.starts = <Formula*>reserve(&self.buffer, (len(starts) + 1) * sizeof(Formula))
        room = EDITABLE
        for tree in starts:
            if read(self.starts + self.start_count, tree):
                room = max(room, self.starts[self.start_count].size)
                self.start_count += 1
        self.parents, self.children = Fitter(self.memory, room, is_tame), Fitter(self.memory, room, is_tame)
        number_nats = NUMBER_NATS * (1 + self.random.unit()) if grows else 1.5 * NUMBER_NATS
        self.front = Front(price, number_nats, EXACT * EXACT)
        drawn = by_frequency(functions, is_tame)
        self.blocks = Blocks(self.memory, self.random, np.array(columns, np.intc), drawn, grows and effort > 0)
        self.blocks.grammar, self.blocks.price, self.blocks.number_nats = &self.grammar, price, number_nats
        # Where there is no law, a column's unit means nothing.
        self.blocks.natural = 0.5 * self.random.unit() + (0 if is_tame else 0.4)
        self.editor = Editor(self.random, self.blocks, self.parents)

    def __dealloc__(self):
        release(&self.buffer)

    cdef describe(self, int max_length, int width):
        for function in self.functions:
            self.grammar.has[<int>OPCODES[function]] = True
            self.grammar.rarity[<int>OPCODES[function]] = gp_log(<double>USUAL_FREQUENCY / frequency(function, False))
        self.grammar.adds = not self.functions.isdisjoint(["add", "sub"])
        self.grammar.divides = not self.functions.isdisjoint(["div", "pdiv", "inv"])
        self.grammar.takes_roots = not self.functions.isdisjoint(["sqrt", "psqrt", "pow"])
        self.grammar.takes_logs = not self.functions.isdisjoint(["log", "plog"])
        self.grammar.takes_powers, self.grammar.has_abs = "pow" in self.functions, "abs" in self.functions
        self.grammar.longest, self.grammar.variable_nats = max_length, 1 + gp_log(1 + width)

    @property
    def passes(self):
        return self.table.passes

    def run(self):
        cdef double effort = self.effort
        cdef int i
        self.children.settled = SEARCHING if self.grows else POLISHING if effort else FINISHING
        with nogil:
            for i in range(self.start_count):
                self.begin(self.starts + i)
            if effort:
                self.search(effort)
        # Looking at a formula again is no further evaluation.
        cdef long long passes = self.table.passes
        self.table.most_passes = 2**62
        found = [self.described(self.front.cells + <int>cell) for cell in self.front.leaders()] if effort else []
        for i in range(self.start_count):
            if self.starts[i].error < INFINITY and (not effort or self.starts[i].size > EDITABLE):
                found.append(self.described(self.starts + i))
        self.table.passes = passes
        return [each for each in found if each]

    cdef described(self, Formula* formula):
        cdef double left_out
        with nogil:
            left_out = self.children.left_out_error(formula) if self.children.fit(formula) else INFINITY
        if formula.error == INFINITY or not self.children.is_finite_throughout(formula):
            return None
        tokens = written(formula, self.children, self.functions)
        if len(tokens) > self.grammar.longest or not self.functions >= {t for t in tokens if type(t) is str}:
            return None
        return Found(Tree(tokens), sqrt(formula.error), sqrt(left_out), formula.nats, formula.free)

    cdef void begin(self, Formula* start) noexcept nogil:
        start.error = INFINITY
        if self.complete(start):
            self.children.tune(start, INFINITY, STEPS)
        if start.error < INFINITY and start.size <= EDITABLE and self.is_within_limits(start, SPARE_FREE):
            self.front.keep(start)

    cdef bint complete(self, Formula* formula) noexcept nogil:
        """Make a child ready for tuning, and say whether it can be written."""
        cdef Node* node
        cdef bint has_changed = False
        cdef int i
        if not tidy(formula):
            return False
        for i in range(1, formula.size):
            node = formula.nodes + i
            if node.depth == 1 and self.grows and not node.is_free:  # only polishing fixes an outermost coefficient
                node.is_free = has_changed = True
            elif node.op == VARIABLE and not self.table.has_negative[node.column]:  # it needs no abs, and has no sign
                has_changed |= node.is_odd != (is_odd_number(node.number) and not node.is_free)
                node.is_odd = is_odd_number(node.number) and not node.is_free
        if has_changed:
            link(formula)
        return measure(formula, &self.grammar)

    cdef bint is_within_limits(self, const Formula* formula, int more_free) noexcept nogil:
        """Outermost coefficients are solved for, so they cannot hide a law, and only half of them count."""
        cdef int free = formula.free - (formula.nodes[0].children // 2 if self.grows else 0)
        return free <= self.most_free + more_free and formula.nats <= self.most_nats

    cdef void search(self, double effort) noexcept nogil:
        cdef double record = INFINITY, progress = 0, blocks_work = 0, before
        cdef int idle = 0
        self.child.size = 0
        append(&self.child, 0, GROUP, 1)
        append(&self.child, 1, TERM, 0.5)
        self.begin(&self.child)
        while self.front.parent_count and self.table.work < effort and self.table.passes < self.table.most_passes:
            if self.grows and blocks_work <= BLOCKS_SHARE * self.table.work:
                before = self.table.work
                self.make_blocks()
                blocks_work += self.table.work - before
            if self.grows and not self.is_exact():
                self.grow()
            else:
                self.polish()
                idle += 1
            if self.front.scores[self.front.best] < record - (GAIN if self.grows else POLISHING_GAIN):
                record, progress, idle = self.front.scores[self.front.best], self.table.work, 0
            if self.table.work - progress > PATIENCE * effort:
                return
            if idle > IDLE_BROODS * self.front.cells[self.front.best].size:
                return

    cdef bint is_exact(self) noexcept nogil:
        return self.front.errors[self.front.best] <= self.front.floor

    cdef void make_blocks(self) noexcept nogil:
        self.blocks.begin()
        for _ in range(DONORS):
            if self.take_parent(DONORS):
                for _ in range(DONORS):
                    self.blocks.add_part(&self.parent, self.parents)
        self.blocks.fill()

    cdef bint take_parent(self, int contestants) noexcept nogil:
        self.editor.focus = 0
        self.table.work += 100
        assign(&self.parent, self.front.parent(self.random, contestants))
        return self.parents.fit(&self.parent)

    cdef void polish(self) noexcept nogil:
        """Try to make one of the best formulas shorter."""
        if not self.take_parent(MOST_CONTESTANTS if self.editor.one_in(2) else MOST_CONTESTANTS // 8):
            return
        for _ in range(BROOD):
            if self.edit(screened=0, blind=0):
                self.consider(False)

    cdef void grow(self) noexcept nogil:
        """Give a parent a brood of children, perhaps after a first edit that need not be good by itself."""
        # The more rows there are, the fewer edits can be afforded, and the more they must go to the best formulas.
        if not self.take_parent(min(1 + self.table.rows // (48 if self.editor.one_in(2) else 128), MOST_CONTESTANTS)):
            return
        cdef double relaxed_cost = self.front.cost(&self.parent) + RELAXED_NATS
        cdef int kind = draw(self.random, FIRST_EDITS, 4)
        self.editor.begin(&self.parent, &self.child)
        if kind == BRACKET:
            self.editor.focus = bracket(self.editor)
            if self.editor.focus and self.adopt():
                self.breed()
        elif kind == RELAX and self.grammar.takes_powers:
            relax(self.editor)
            if self.step_aside() and self.adopt():
                self.settle(relaxed_cost)
                self.breed_relaxed(relaxed_cost + RELAXED_NATS)
        elif kind == ASIDE:
            if self.edit(screened=0, blind=0.15) and self.step_aside() and self.adopt():
                self.offer()
                self.breed()
        else:
            self.breed()

    cdef bint edit(self, double screened, double blind) noexcept nogil:
        """Write a child. These shares of the edits grow it, and the others shrink or rearrange it."""
        cdef double chance = self.random.unit()
        self.editor.begin(&self.parent, &self.child)
        if chance < screened:
            return insert_best(self.editor)
        if chance < screened + blind:
            return change_blindly(self.editor)
        return rearrange(self.editor) if self.editor.one_in(3) else shrink(self.editor)

    cdef void breed(self) noexcept nogil:
        if not self.parents.linearise(&self.parent):
            return
        for _ in range(BROOD):
            if self.edit(screened=0.5, blind=0.5 if self.editor.focus else 0.3):
                self.consider(True)

    cdef void breed_relaxed(self, double cost) noexcept nogil:
        """A child with so many free exponents is worth rounding only if it is far better than its parent."""
        if not self.parents.linearise(&self.parent):
            return
        for _ in range(BROOD // 2):
            if self.edit(screened=0.75, blind=0.25) and self.is_tunable():
                self.children.tune(&self.child, self.parent.error / 2, STEPS)
                if self.child.error < self.parent.error / 2:
                    self.settle(cost)

    cdef bint is_tunable(self) noexcept nogil:
        """Whether the child is whole, and leaves a third of the rows to tell how good it is."""
        self.count_edit()
        if not self.complete(&self.child) or self.child.size > EDITABLE:
            return False
        return 3 * self.child.free <= 2 * self.table.count

    cdef void count_edit(self) noexcept nogil:
        self.edits += 1
        self.table.work += 200 + 40 * self.child.size

    cdef bint step_aside(self) noexcept nogil:
        """Tune a child that is only a step on the way, however it fares."""
        if not self.is_tunable():
            return False
        self.children.tune(&self.child, self.parent.error, STEPS // 3)
        return self.child.error < INFINITY

    cdef bint adopt(self) noexcept nogil:
        """Make the child the parent."""
        if self.child.size > EDITABLE:
            return False
        assign(&self.parent, &self.child)
        link(&self.parent)
        return self.parents.fit(&self.parent)

    cdef bint is_new(self, bint by_numbers) noexcept nogil:
        """Whether the child has not been tried: from these numbers, or else from this parent."""
        cdef uint64_t tag = 0 if by_numbers else self.parent.nodes[0].shape + self.child.nodes[0].shape * 3
        cdef int i = 1
        while by_numbers and i < self.child.size:
            tag += mixed(self.child.nodes[i].key)
            i = self.child.nodes[i].end
        if self.tried[tag % TRIED] == tag:
            return False
        self.tried[tag % TRIED] = tag
        return True

    cdef void consider(self, bint by_numbers) noexcept nogil:
        self.count_edit()
        if not (self.complete(&self.child) and self.child.size <= EDITABLE and self.is_within_limits(&self.child, 0)):
            return
        if self.is_new(by_numbers):
            self.children.tune(&self.child, self.rival(INFINITY), STEPS)
            if self.offer():
                self.settle(INFINITY)

    cdef bint offer(self) noexcept nogil:
        return self.is_within_limits(&self.child, 0) and self.front.keep(&self.child)

    cdef void settle(self, double cost) noexcept nogil:
        """Round the numbers of a child that has just been tuned, for as long as it could be kept at this cost."""
        cdef int i
        for i in range(4):
            if self.child.error == INFINITY or self.child.error > self.rival(cost):
                return
            if round_numbers(&self.child, self.children, TOLERANCES[i], not self.grows):
                if not self.complete(&self.child):
                    return
                self.children.tune(&self.child, self.rival(cost), STEPS)
                self.offer()

    cdef double rival(self, double cost) noexcept nogil:
        """The error that the child must beat, were it to cost no more than this."""
        return self.front.rival(&self.child, min(cost, self.front.cost(&self.child)))


cdef int frequency(str function, bint is_tame):
    usual = FREQUENCIES.get(function, USUAL_FREQUENCY)
    return TAME_FREQUENCIES.get(function, usual) if is_tame else usual


cdef by_frequency(functions, bint is_tame):
    """The opcodes of the functions to draw from, the commoner several times."""
    names = sorted({"log" if name == "plog" else name for name in functions} - STRUCTURAL)
    counts = [frequency(name, is_tame) for name in names]
    return np.repeat(np.array([OPCODES[name] for name in names], np.intc), counts)
