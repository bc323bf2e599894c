"""The evaluator: one straight-line program for any number of trees, run over blocks of rows.

Each distinct subtree becomes one operation, however many trees hold it. An operation whose result only the next one
reads shares a step with it. A step's result lives in a slot that is reused after its last read, so for a single tree
the slots are a stack machine's stack.
"""

from libc.stdint cimport uintptr_t
from libc.string cimport memset

cimport cython

from gpbench.engine.buffer cimport release, reserve
from gpbench.engine.forest cimport Subtree
from gpbench.engine.kernels cimport (
    LANES,
    OP_add,
    OP_aq,
    OP_div,
    OP_mul,
    OP_variable,
    Primitive,
    active_kernels,
    fastest_set,
)
from gpbench.engine.steps cimport (
    ADD,
    AQ_PART,
    DIV,
    DIV_INTO,
    LOAD,
    MOMENTS,
    MUL,
    RUN,
    SCALE,
    SQUARED_ERROR,
    STORE,
    SUB,
    SUB_FROM,
    THEN_ADD,
    StepKernel,
    Steps,
    gp_steps,
)

from collections import Counter

import numpy as np

from gpbench.engine.kernels import TOKENS
from gpbench.errors import GpbenchError


# An operand is an index, with its kind in the low bits. A program is read once a block, so it must be small.
ctypedef unsigned int Operand

cdef enum:
    RESULT     # of an operation, and in a finished step its slot
    COLUMN
    NUMBER     # a folded subtree's value
    SINK
    PRIMITIVE  # its float64 kernel
    KINDS
    KIND_BITS = 3
    KIND_MASK = 7

# Openings beside those of steps.h, which share no step.
cdef enum:
    FILL = 100
    DELIVER
    OTHER


cdef struct Operation:
    Operand out, x, y, z
    int key        # its entry in the table of emitted operations, or -1
    int last_read
    int slot
    short opening, ending


cdef struct Step:
    StepKernel kernel
    Operand out, x, y, z


cdef struct Draft:
    Operation* operations
    int length
    int* emitted  # two entries a subtree, for its output and for its part of aq; -1 if there is none yet
    const Subtree* subtrees
    bint single


# In doubles. Whole runs take a tenth longer with half or twice these, and most so in float32.
cdef int SLOT_DOUBLES = 1 << 17
cdef int SMALLEST_BLOCK = 128
cdef int LARGEST_BLOCK = 512

cdef Operand NOTHING = COLUMN


@cython.final
cdef class Machine:
    """Evaluates a forest's trees on one set of data, in float64 or else in float32."""

    def __cinit__(self, Forest forest not None, Data data not None, bint single=False):
        if forest.width > data.width:
            raise GpbenchError(f"the trees read {forest.width} variables, but the data has {data.width}")
        self.forest, self.data, self.single = forest, data, single
        self.kernels = gp_steps(fastest_set(data.rows >> single), single)
        self.columns, self.stride = data.columns, data.stride
        if single:
            self.columns = data.narrowed(&self.stride)

    def __dealloc__(self):
        release(&self.draft_memory)
        release(&self.step_memory)
        release(&self.key_memory)
        release(&self.slot_memory)
        release(&self.free_memory)

    cdef int run(self, const int* roots, int count, Sink sink) except -1 nogil:
        """Pass every tree's outputs to the sink."""
        cdef int slots, length
        draft_program(self, roots, count, sink.purpose)
        length = assemble(self, &slots)
        execute(self, length, slots, sink)
        if self.tally is not None:
            with gil:
                count_steps(self, length)
        return 0

    def outputs(self, const int[::1] roots not None):
        """Return the trees' outputs, as trees by rows."""
        self.forest.check(roots)
        cdef double[:, ::1] outputs = np.empty((roots.shape[0], self.data.rows))
        if roots.shape[0]:
            with nogil:
                self.run(&roots[0], roots.shape[0], Sink(FOR_OUTPUTS, &outputs[0, 0], self.data.rows))
        return outputs.base

    def count_operations(self):
        """Return a Counter that from now on counts the steps executed, by name."""
        self.tally, self.samples = Counter(), {}
        return self.tally

    def repeat(self, name, Py_ssize_t repeats):
        """Run a step that was counted on a block that stays in the nearest cache. Return the rows that it covered."""
        cdef StepKernel kernel = <StepKernel><uintptr_t>self.samples[name][0]
        cdef int op = self.samples[name][1]
        cdef Data block = Data(np.linspace(1, 2, 4 * 256 << self.single).reshape(-1, 4))
        cdef Py_ssize_t stride = block.stride
        cdef double* x = <double*>block.narrowed(&stride) if self.single else block.columns
        cdef double* z = x + 3 * stride if op < 0 else <double*>(active_kernels().primitive + op)
        cdef double[::1] out = np.zeros(block.rows + LANES)
        cdef double* aligned = &out[0] + (-<size_t>&out[0] % 64) // sizeof(double)
        for _ in range(repeats):
            kernel(aligned, x + stride, x + 2 * stride, z, block.rows)
        return repeats * block.rows


cdef inline Operand place(int index, int kind) noexcept nogil:
    return <Operand>index << KIND_BITS | kind


cdef inline Operand emit(
    Draft* draft, int opening, int ending, Operand x, Operand y, Operand z, int key
) noexcept nogil:
    cdef int i = draft.length
    draft.operations[i] = Operation(place(i, RESULT), x, y, z, key, i, 0, opening, ending)
    # Operation 0 stands for every operand that is no result, which saves a branch that cannot be predicted.
    draft.operations[source(x)].last_read = draft.operations[source(y)].last_read = i
    if key >= 0:
        draft.emitted[key] = i
    draft.length += 1
    return place(i, RESULT)


cdef inline int source(Operand operand) noexcept nogil:
    return (operand >> KIND_BITS) & -<int>(operand & KIND_MASK == RESULT)


cdef inline Operand values_of(Draft* draft, int index) noexcept nogil:
    if draft.emitted[2 * index] >= 0:
        return place(draft.emitted[2 * index], RESULT)
    if draft.subtrees[index].op == OP_variable:
        return place(draft.subtrees[index].left, COLUMN)
    return emit_subtree(draft, index)


cdef Operand emit_subtree(Draft* draft, int index) noexcept nogil:
    cdef const Subtree* subtree = draft.subtrees + index
    cdef int op = subtree.op, left = subtree.left, right = subtree.right, key = 2 * index
    cdef Operand x, y
    if subtree.folded:
        return emit(draft, FILL, STORE, place(index, NUMBER), NOTHING, NOTHING, key)
    if op == OP_mul and (draft.subtrees[left].folded | draft.subtrees[right].folded):
        left, right = (right, left) if draft.subtrees[left].folded else (left, right)
        return emit(draft, SCALE, STORE, values_of(draft, left), place(right, NUMBER), NOTHING, key)
    if op == OP_aq:
        # Its root is two thirds of aq's cost, and trees that differ in the numerator often share it.
        if draft.emitted[2 * right + 1] < 0:
            emit(draft, LOAD, AQ_PART, values_of(draft, right), NOTHING, NOTHING, 2 * right + 1)
        y = place(draft.emitted[2 * right + 1], RESULT)
        return emit(draft, MUL if draft.single else DIV, STORE, values_of(draft, left), y, NOTHING, key)
    x = values_of(draft, left)
    y = values_of(draft, right) if right >= 0 else x
    if OP_add <= op <= OP_div:
        return emit(draft, ADD + op - OP_add, STORE, x, y, NOTHING, key)
    return emit(draft, OTHER, STORE, x, y, place(op, PRIMITIVE), key)


cdef int draft_program(Machine machine, const int* roots, int count, Purpose purpose) except -1 nogil:
    cdef Py_ssize_t i, keys = 2 * <Py_ssize_t>machine.forest.count
    cdef Draft draft
    if keys + count >= 1 << (32 - KIND_BITS):
        with gil:
            raise MemoryError()
    draft.emitted = <int*>reserve(&machine.key_memory, keys * sizeof(int))
    if keys > machine.keys:
        memset(draft.emitted + machine.keys, 0xff, (keys - machine.keys) * sizeof(int))
        machine.keys = keys
    # At most one operation a key, a sink for each tree, and an idle one at either end.
    draft.operations = <Operation*>reserve(&machine.draft_memory, (keys + count + 2) * sizeof(Operation))
    draft.length, draft.subtrees, draft.single = 0, machine.forest.subtrees, machine.single
    emit(&draft, OTHER, STORE, NOTHING, NOTHING, NOTHING, -1)
    cdef int opening = DELIVER if purpose == FOR_OUTPUTS else LOAD
    cdef int ending = MOMENTS if purpose == FOR_MOMENTS else SQUARED_ERROR
    cdef Operand targets = place(machine.data.width + (purpose == FOR_MOMENTS), COLUMN)
    for i in range(count):
        emit(&draft, opening, ending, values_of(&draft, roots[i]), NOTHING, targets, -1)
        draft.operations[draft.length - 1].out = place(i, SINK)
    machine.drafted = draft.length
    emit(&draft, OTHER, STORE, NOTHING, NOTHING, NOTHING, -1)
    for i in range(machine.drafted):
        if draft.operations[i].key >= 0:
            draft.emitted[draft.operations[i].key] = -1
    return 0


cdef inline bint joins(Operation* first, const Operation* second, int next) noexcept nogil:
    """Give an operation the next as its ending, if nothing else reads its result."""
    if not ((first.last_read == next) & (first.ending == STORE) & (first.opening <= SCALE) & (second.opening <= DIV)
            & (second.x != second.y)):
        return False
    cdef bint on_left = second.x == first.out
    if second.opening == LOAD:
        first.ending, first.z = second.ending, second.z
    else:
        first.ending, first.z = THEN_ADD + second.opening - ADD, second.y if on_left else second.x
        if not on_left:
            first.ending = SUB_FROM if second.opening == SUB else DIV_INTO if second.opening == DIV else first.ending
    first.out = second.out
    return True


cdef inline Operand read(Operation* operations, Operand operand, int now, int* freed, int* spare) noexcept nogil:
    """Where an operand lies. After its last read, its slot is free."""
    cdef Operation* producer = operations + source(operand)
    cdef bint is_last = producer.last_read <= now
    freed[spare[0]] = producer.slot
    spare[0] += is_last
    producer.last_read |= is_last << 30
    return place(producer.slot, RESULT) if producer != operations else operand


cdef int assemble(Machine machine, int* slots) except -1 nogil:
    """Make the steps, and return their number. A result takes the slot that was freed last, which is still in cache."""
    cdef const Steps* kernels = <const Steps*>machine.kernels
    cdef Operation* operations = <Operation*>machine.draft_memory.start
    cdef Step* steps = <Step*>reserve(&machine.step_memory, machine.drafted * sizeof(Step))
    cdef int* freed = <int*>reserve(&machine.free_memory, machine.drafted * sizeof(int))
    cdef Step* step = steps
    cdef Operation* operation
    cdef int i = 1, spare = 0, used = 0
    operations[0].last_read = 1 << 30
    while i < machine.drafted:
        operation = operations + i
        i += joins(operation, operation + 1, i + 1)
        step.kernel = kernel_of(kernels, operation)
        step.x = read(operations, operation.x, i, freed, &spare)
        step.y = read(operations, operation.y, i, freed, &spare)
        step.z = read(operations, operation.z, i, freed, &spare)
        step.out = operation.out
        if operation.out & KIND_MASK == RESULT:
            if not spare:
                freed[0], spare, used = used, 1, used + 1
            spare -= 1
            operations[i].slot = freed[spare]
            step.out = place(freed[spare], RESULT)
        step += 1
        i += 1
    slots[0] = used
    return step - steps


cdef inline StepKernel kernel_of(const Steps* kernels, const Operation* operation) noexcept nogil:
    if operation.opening <= SCALE:
        return kernels.fused[operation.opening][operation.ending]
    if operation.opening != OTHER:
        return kernels.fill if operation.opening == FILL else kernels.deliver
    cdef StepKernel own = kernels.own[operation.z >> KIND_BITS]
    return kernels.other if own == NULL else own


cdef Py_ssize_t block_size(Py_ssize_t doubles, int slots, int unit) noexcept nogil:
    """Split a column evenly into blocks that are as long as the cache allows, and a multiple of the unit."""
    cdef Py_ssize_t longest = min(max(SLOT_DOUBLES // max(slots, 1), SMALLEST_BLOCK), LARGEST_BLOCK) // unit * unit
    cdef Py_ssize_t blocks = (doubles + longest - 1) // longest
    return (doubles + blocks * unit - 1) // (blocks * unit) * unit


cdef int execute(Machine machine, int length, int slots, Sink sink) except -1 nogil:
    cdef Py_ssize_t block = block_size(machine.stride, slots, RUN // 2 if machine.single else LANES)
    cdef Py_ssize_t count, start = 0, rows = machine.data.rows
    cdef const Step* steps = <const Step*>machine.step_memory.start
    cdef const Step* step
    cdef double* bases[KINDS]
    cdef Py_ssize_t pitches[KINDS]
    bases[RESULT], pitches[RESULT] = <double*>reserve(&machine.slot_memory, slots * block * sizeof(double)), block
    bases[NUMBER], pitches[NUMBER] = &machine.forest.subtrees.value, sizeof(Subtree) // sizeof(double)
    bases[PRIMITIVE], pitches[PRIMITIVE] = <double*>active_kernels().primitive, sizeof(Primitive) // sizeof(double)
    pitches[COLUMN], pitches[SINK] = machine.stride, sink.pitch
    while start < rows:
        count = min(block << machine.single, rows - start)
        bases[COLUMN] = <double*>machine.columns + (start >> machine.single)
        bases[SINK] = sink.out + (start if sink.purpose == FOR_OUTPUTS else 0)
        step = steps
        while step < steps + length:
            step.kernel(
                address(bases, pitches, step.out),
                address(bases, pitches, step.x),
                address(bases, pitches, step.y),
                address(bases, pitches, step.z),
                count,
            )
            step += 1
        start += count
    return 0


cdef inline double* address(double** bases, const Py_ssize_t* pitches, Operand operand) noexcept nogil:
    return bases[operand & KIND_MASK] + (operand >> KIND_BITS) * pitches[operand & KIND_MASK]


cdef int count_steps(Machine machine, int length) except -1:
    cdef const Steps* kernels = <const Steps*>machine.kernels
    cdef const Step* step
    cdef dict names = {<uintptr_t>kernels.fill: "fill", <uintptr_t>kernels.deliver: "deliver"}
    cdef int i, j, op
    for i, opening in enumerate(["", "add", "sub", "mul", "div", "scale"]):
        for j, ending in enumerate(
            ["", "add", "sub", "mul", "div", "sub_from", "div_into", "aq_part", "squared_error", "moments"]
        ):
            names[<uintptr_t>kernels.fused[i][j]] = f"{opening} {ending}".strip()
    for i in range(length):
        step = <const Step*>machine.step_memory.start + i
        op = <int>(step.z >> KIND_BITS) if step.z & KIND_MASK == PRIMITIVE else -1
        name = names[<uintptr_t>step.kernel] if op < 0 else TOKENS[op]
        machine.tally[name] += 1
        machine.samples[name] = <uintptr_t>step.kernel, op
    return 0
