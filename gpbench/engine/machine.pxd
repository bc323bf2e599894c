cimport cython

from gpbench.engine.buffer cimport Buffer
from gpbench.engine.data cimport Data
from gpbench.engine.forest cimport Forest
from gpbench.engine.kernels cimport Kernel


cdef struct Operand:
    double* address
    int step       # the step that computes it, or one of the kinds in machine.pyx
    int advances   # all ones if the address moves on with the block of rows, else 0


cdef struct Step:
    Kernel kernel
    Operand out, a, b


cdef struct Result:
    int key        # its entry in Machine.step_of, or -1
    int last_read
    int slot


cdef struct Sink:
    Kernel kernel         # takes a tree's outputs, a block at a time
    const double* column  # its second operand
    double* out           # for the first tree
    Py_ssize_t pitch      # from one tree's `out` to the next one's
    bint advances         # `out` has an entry for each row


@cython.final
cdef class Machine:
    cdef readonly Forest forest
    cdef readonly Data data
    cdef Step* steps
    cdef Result* results  # one for each step
    cdef int length
    cdef int* step_of     # two entries a subtree, for its output and for aq's divisor; -1 if not yet emitted
    cdef Py_ssize_t keys
    cdef object tally
    cdef Buffer step_memory, result_memory, key_memory, slot_memory, free_memory

    cdef int run(self, const int* roots, int count, Sink sink) except -1 nogil
