"""The rows of one episode, and the count of the work that is done on them."""

from libc.stdlib cimport calloc, free

cimport cython

from gpbench.engine.kernels cimport LANES, active_kernels, padded

import numpy as np

from gpbench.engine.kernels import OPCODES, SIMD
from gpbench.engine.random import Random


cdef extern from "edit_loops.h" nogil:
    const EditLoops* gp_edit_loops_for(const char* simd)


cdef enum:
    SCALE, TARGET, ONES, ZEROS, MARKS, FIRST_COLUMN


@cython.final
cdef class TableMemory:
    """Some of a table's columns. They are padded with copies of the first row, which have no weight."""

    def __cinit__(self, inputs, targets, scale, columns):
        cdef Table* table = &self.table
        cdef Py_ssize_t count = len(targets), rows = padded(count), size = (FIRST_COLUMN + len(columns)) * rows
        table.loops, table.count, table.rows = gp_edit_loops_for(SIMD.encode()), count, rows
        table.take_size = active_kernels().primitive[<int>OPCODES["abs"]].vectors
        table.take_log_of_size = active_kernels().primitive[<int>OPCODES["plog"]].vectors
        self.vectors = np.zeros(size + LANES)
        cdef Py_ssize_t start = (-<size_t>&self.vectors[0] % 64) // sizeof(double)  # of a cache line
        vectors = self.vectors.base[start:start + size].reshape(-1, rows)
        vectors[SCALE, :count] = scale
        vectors[TARGET, :count] = targets * scale
        vectors[ONES] = 1
        vectors[MARKS] = Random(0).uniform(1, 2, rows)
        vectors[FIRST_COLUMN:, :count] = inputs[:, columns].T
        vectors[FIRST_COLUMN:, count:] = inputs[:1, columns].T
        cdef const double* first = &self.vectors[start]
        table.scale, table.target, table.marks = first + SCALE * rows, first + TARGET * rows, first + MARKS * rows
        table.ones, table.zeros = first + ONES * rows, first + ZEROS * rows
        self.facts = np.zeros((2, inputs.shape[1] + 1), np.uint8)
        self.facts.base[0, columns] = (vectors[FIRST_COLUMN:] == 0).any(axis=1)
        self.facts.base[1, columns] = (vectors[FIRST_COLUMN:] < 0).any(axis=1)
        table.has_zero, table.has_negative = &self.facts[0, 0], &self.facts[1, 0]
        table.columns = <const double**>calloc(inputs.shape[1] + 1, sizeof(double*))
        if table.columns == NULL:
            raise MemoryError
        for place, column in enumerate(columns):
            table.columns[<int>column] = first + <Py_ssize_t>(FIRST_COLUMN + place) * rows

    def __dealloc__(self):
        free(self.table.columns)
