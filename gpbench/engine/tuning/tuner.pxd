from libc.math cimport INFINITY
from posix.time cimport CLOCK_THREAD_CPUTIME_ID, clock_gettime, timespec

from gpbench.engine.buffer cimport Buffer
from gpbench.engine.tuning.tape cimport Tape


cdef enum:
    STEP_COST = 2  # evaluations: a derivative or a Jacobian, and a trial


cdef struct Lesson:
    int tree  # what tuning makes of a subtree, or -1 if that is not known
    long long cost
    double fitness


cdef class Tuner:
    cdef Tape tape
    cdef int steps
    cdef bint needs_jacobian
    cdef double deadline  # on the clock of time.thread_time
    cdef Buffer lesson_memory
    cdef int lesson_count
    cdef int collections  # the forest's, when the lessons were last brought up to date

    cdef long long optimize(self, long long budget) except -1 nogil
    cdef int work_on(self, int root, long long budget, double* rehearsed, Lesson* lesson) except -1 nogil


cdef inline bint is_past(double deadline) noexcept nogil:
    cdef timespec now
    if deadline == INFINITY:
        return False
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now)
    return now.tv_sec + 1e-9 * now.tv_nsec > deadline
