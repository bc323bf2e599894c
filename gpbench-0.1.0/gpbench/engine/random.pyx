"""The engine's own random numbers, which no upgrade of NumPy can change."""

from libc.math cimport sqrt

cimport cython

from hashlib import sha256

import numpy as np


cdef extern from "elementary.h" nogil:
    double gp_log(double x)


def derive_seed(*labels):
    """Return a 64-bit seed that depends on the labels alone."""
    text = "\0".join([str(label) for label in labels])
    return int.from_bytes(sha256(text.encode()).digest()[:8], "little")


@cython.final
cdef class Random:
    """SplitMix64 (Steele, Lea and Flood, 2014)."""

    def __cinit__(self, uint64_t seed):
        self.state = seed

    def reseed(self, uint64_t seed):
        self.state = seed

    def uniform(self, double low, double high, Py_ssize_t count):
        cdef double[::1] values = np.empty(count)
        cdef Py_ssize_t i
        for i in range(count):
            values[i] = low + (high - low) * self.unit()
        return values.base

    def below_each(self, const Py_ssize_t[::1] limits not None):
        """For each limit, a whole number from 0 up to but not including it."""
        cdef Py_ssize_t[::1] values = np.empty(limits.shape[0], dtype=np.intp)
        cdef Py_ssize_t i
        for i in range(limits.shape[0]):
            if not 0 < limits[i] < 2**31:
                raise ValueError(f"a range of whole numbers must hold 1 to 2**31 - 1 of them, not {limits[i]}")
            values[i] = self.below(limits[i])
        return values.base

    def normal(self, Py_ssize_t count):
        """Standard normal values, by Marsaglia's polar method."""
        cdef double[::1] values = np.empty(count)
        cdef double u, v, radius
        cdef Py_ssize_t i = 0
        while i < count:
            u = 2 * self.unit() - 1
            v = 2 * self.unit() - 1
            radius = u * u + v * v
            if 0 < radius < 1:
                values[i] = u * sqrt(-2 * gp_log(radius) / radius)
                i += 1
        return values.base

    def permutation(self, int count):
        cdef int[::1] order = np.arange(count, dtype=np.intc)
        cdef int i, j
        for i in range(count - 1, 0, -1):
            j = self.below(i + 1)
            order[i], order[j] = order[j], order[i]
        return order.base

    def multinomial(self, int count, probabilities):
        """Deal `count` draws among the probabilities; a last entry counts the draws that none took."""
        cdef double[::1] shares = np.array(probabilities, dtype=float)
        cdef int[::1] counts = np.zeros(shares.shape[0] + 1, dtype=np.intc)
        cdef double draw
        cdef Py_ssize_t i, kind
        for _ in range(count):
            draw = self.unit()
            kind = 0
            for i in range(shares.shape[0]):  # to the end, as no CPU could predict where to stop
                kind += (kind == i) & (draw >= shares[i])
                draw -= shares[i]
            counts[kind] += 1
        return counts.base.tolist()
