"""The evaluator: one straight-line program for any number of trees, run over blocks of rows.

Each distinct subtree becomes one step, however many trees hold it. A step's result lives in a slot
that is reused after its last read, so for a single tree the slots are a stack machine's stack.
"""

from libc.stdint cimport uintptr_t
from libc.string cimport memset

cimport cython

from gpbench.engine.buffer cimport release, reserve
from gpbench.engine.forest cimport Subtree
from gpbench.engine.kernels cimport (
    LANES,
    OP_COUNT,
    Kernels,
    OP_aq,
    OP_div,
    OP_variable,
    Primitive,
    active_kernels,
    padded,
)

from collections import Counter

import numpy as np

from gpbench.engine.kernels import OPCODES
from gpbench.errors import GpbenchError


cdef enum:
    FIXED = -1   # an operand that is a column, or a sink's output
    SCALAR = -2  # an operand that is one number for all rows

# Whole runs took the same time, within noise, with blocks of 128 to 1024 rows, and longer with 64.
cdef int SLOT_BYTES = 1 << 20
cdef int SMALLEST_BLOCK = 64
cdef int LARGEST_BLOCK = 256

cdef const Kernels* kernels = active_kernels()


@cython.final
cdef class Machine:
    """Evaluates a forest's trees on one set of data."""

    def __cinit__(self, Forest forest not None, Data data not None):
        if forest.width > data.width:
            raise GpbenchError(f"the trees read {forest.width} variables, but the data has {data.width}")
        self.forest, self.data = forest, data

    def __dealloc__(self):
        release(&self.step_memory)
        release(&self.result_memory)
        release(&self.key_memory)
        release(&self.slot_memory)
        release(&self.free_memory)

    cdef int run(self, const int* roots, int count, Sink sink) except -1 nogil:
        """Pass every tree's outputs to the sink."""
        compile_program(self, roots, count, sink)
        cdef int slots = assign_slots(self)
        cdef Py_ssize_t block = block_rows(self.data.rows, slots)
        link(self, <double*>reserve(&self.slot_memory, slots * block * sizeof(double)), block)
        execute(self.steps, self.length, self.data.rows, block)
        if self.tally is not None:
            with gil:
                count_steps(self)
        return 0

    def outputs(self, const int[::1] roots not None):
        """Return the trees' outputs, as trees by rows."""
        self.forest.check(roots)
        cdef double[:, ::1] outputs = np.empty((roots.shape[0], self.data.rows))
        if roots.shape[0]:
            with nogil:
                self.run(
                    &roots[0], roots.shape[0],
                    Sink(kernels.copy, self.data.target, &outputs[0, 0], self.data.rows, True),
                )
        return outputs.base

    def count_operations(self):
        """Return a Counter that from now on counts the steps executed, by kernel."""
        self.tally = Counter()
        return self.tally


cdef inline int emit(Machine machine, Kernel kernel, Operand a, Operand b, int key) noexcept nogil:
    cdef int step = machine.length
    machine.steps[step] = Step(kernel, Operand(NULL, step, 0), a, b)
    machine.results[step] = Result(key, step, -1)
    if a.step >= 0:
        machine.results[a.step].last_read = step
    if b.step >= 0:
        machine.results[b.step].last_read = step
    if key >= 0:
        machine.step_of[key] = step
    machine.length += 1
    return step


cdef inline Operand operand(Machine machine, int index) noexcept nogil:
    cdef Subtree* subtree = machine.forest.subtrees + index
    if subtree.folded:
        return Operand(&subtree.value, SCALAR, 0)
    if subtree.op == OP_variable:
        return Operand(machine.data.columns + subtree.left * machine.data.stride, FIXED, -1)
    if machine.step_of[2 * index] < 0:
        emit_subtree(machine, index)
    return Operand(NULL, machine.step_of[2 * index], 0)


cdef int emit_subtree(Machine machine, int index) noexcept nogil:
    cdef const Subtree* subtree = machine.forest.subtrees + index
    cdef const Primitive* primitive = &kernels.primitive[subtree.op]
    cdef Operand a = operand(machine, subtree.left), b = a
    cdef int key = 2 * subtree.right + 1
    if subtree.op == OP_aq and not machine.forest.subtrees[subtree.right].folded:
        # sqrt(1 + b^2) is two thirds of aq's cost, and trees that differ in a often share b.
        if machine.step_of[key] < 0:
            b = operand(machine, subtree.right)
            emit(machine, kernels.aq_divisor, b, b, key)
        primitive = &kernels.primitive[OP_div]
        b = Operand(NULL, machine.step_of[key], 0)
    elif subtree.right >= 0:
        b = operand(machine, subtree.right)
    if a.step == SCALAR:
        return emit(machine, primitive.scalar_left, a, b, 2 * index)
    return emit(machine, primitive.scalar_right if b.step == SCALAR else primitive.vectors, a, b, 2 * index)


cdef int compile_program(Machine machine, const int* roots, int count, Sink sink) except -1 nogil:
    cdef Py_ssize_t i, keys = 2 * <Py_ssize_t>machine.forest.count
    cdef Operand outputs
    cdef int step
    for i in range(machine.length):
        if machine.results[i].key >= 0:
            machine.step_of[machine.results[i].key] = -1
    machine.length = 0
    # At most one step a key, and a fill and a sink for each tree.
    machine.steps = <Step*>reserve(&machine.step_memory, (keys + 2 * count) * sizeof(Step))
    machine.results = <Result*>reserve(&machine.result_memory, (keys + 2 * count) * sizeof(Result))
    if keys > machine.keys:
        machine.step_of = <int*>reserve(&machine.key_memory, keys * sizeof(int))
        memset(machine.step_of + machine.keys, 0xff, (keys - machine.keys) * sizeof(int))
        machine.keys = keys
    for i in range(count):
        outputs = operand(machine, roots[i])
        if outputs.step == SCALAR:
            outputs = Operand(NULL, emit(machine, kernels.fill, outputs, outputs, -1), 0)
        step = emit(machine, sink.kernel, outputs, Operand(<double*>sink.column, FIXED, -1), -1)
        machine.steps[step].out = Operand(sink.out + i * sink.pitch, FIXED, -sink.advances)
    return 0


cdef int assign_slots(Machine machine) except -1 nogil:
    """Give each result the slot that was freed last, which is still in the nearest cache."""
    cdef int* freed = <int*>reserve(&machine.free_memory, machine.length * sizeof(int))
    cdef Result* results = machine.results
    cdef const Step* step
    cdef int i, spare = 0, slots = 0
    for i in range(machine.length):
        step = machine.steps + i
        if step.a.step >= 0 and results[step.a.step].last_read == i:
            freed[spare] = results[step.a.step].slot
            spare += 1
        if step.b.step >= 0 and step.b.step != step.a.step and results[step.b.step].last_read == i:
            freed[spare] = results[step.b.step].slot
            spare += 1
        if step.out.step == FIXED:
            continue
        if spare:
            spare -= 1
            results[i].slot = freed[spare]
        else:
            results[i].slot = slots
            slots += 1
    return slots


cdef Py_ssize_t block_rows(Py_ssize_t rows, int slots) noexcept nogil:
    """Split the rows evenly into blocks that are as long as the cache allows."""
    cdef Py_ssize_t longest = SLOT_BYTES // (sizeof(double) * max(slots, 1)) // LANES * LANES
    longest = min(max(longest, SMALLEST_BLOCK), LARGEST_BLOCK)
    cdef Py_ssize_t blocks = (rows + longest - 1) // longest
    return padded((rows + blocks - 1) // blocks)


cdef void link(Machine machine, double* slots, Py_ssize_t block) noexcept nogil:
    cdef Step* step
    cdef int i
    for i in range(machine.length):
        step = machine.steps + i
        if step.out.step >= 0:
            step.out.address = slots + machine.results[i].slot * block
        if step.a.step >= 0:
            step.a.address = machine.steps[step.a.step].out.address
        if step.b.step >= 0:
            step.b.address = machine.steps[step.b.step].out.address


cdef void execute(const Step* steps, int length, Py_ssize_t rows, Py_ssize_t block) noexcept nogil:
    cdef Py_ssize_t start = 0, count
    cdef const Step* step
    while start < rows:
        count = min(block, rows - start)
        step = steps
        while step < steps + length:
            step.kernel(
                step.out.address + (start & step.out.advances),
                step.a.address + (start & step.a.advances),
                step.b.address + (start & step.b.advances),
                count,
            )
            step += 1
        start += block


cdef dict kernel_names():
    cdef dict names = {
        <uintptr_t>kernels.aq_divisor: "aq_divisor",
        <uintptr_t>kernels.fill: "fill",
        <uintptr_t>kernels.copy: "copy",
        <uintptr_t>kernels.dot: "dot",
        <uintptr_t>kernels.squared_error: "squared_error",
        <uintptr_t>kernels.moments: "moments",
    }
    cdef int op
    for name, op in OPCODES.items():
        assert op < OP_COUNT
        names[<uintptr_t>kernels.primitive[op].vectors] = name
        if kernels.primitive[op].scalar_left != NULL:
            names[<uintptr_t>kernels.primitive[op].scalar_left] = name + "_scalar_left"
            names[<uintptr_t>kernels.primitive[op].scalar_right] = name + "_scalar_right"
    return names


cdef int count_steps(Machine machine) except -1:
    cdef dict names = kernel_names()
    machine.tally.update([names[<uintptr_t>machine.steps[i].kernel] for i in range(machine.length)])
    return 0


def repeat_kernel(name, Py_ssize_t repeats):
    """Run one kernel on a block that stays in the nearest cache. Return the number of rows it covered."""
    cdef Kernel kernel = <Kernel><uintptr_t>{label: at for at, label in kernel_names().items()}[name]
    cdef Data block = Data(np.linspace(1, 2, 3 * LARGEST_BLOCK).reshape(LARGEST_BLOCK, 3))
    cdef double* x = block.columns
    for _ in range(repeats):
        kernel(x, x + block.stride, x + 2 * block.stride, LARGEST_BLOCK)
    return repeats * LARGEST_BLOCK
