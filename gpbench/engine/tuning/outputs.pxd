cimport cython

from gpbench.engine.buffer cimport Buffer
from gpbench.engine.data cimport Data
from gpbench.engine.forest cimport Forest


@cython.final
cdef class Outputs:
    cdef Forest forest
    cdef Data data
    cdef double** known     # each subtree's outputs, or NULL
    cdef int known_count    # the subtrees that `known` has a place for
    cdef int collections    # the forest's, when `known` was last cleared
    cdef double* tiles
    cdef int* owners        # of the tiles in use
    cdef Py_ssize_t used, room
    cdef Buffer known_memory, tile_memory, owner_memory

    cdef int make_room(self, int root) except -1 nogil
    cdef double* compute(self, int index) noexcept nogil

    cdef inline double* of(self, int index) noexcept nogil:
        return self.known[index] if self.known[index] != NULL else self.compute(index)
