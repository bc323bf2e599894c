"""Rows of data, laid out for the kernels: by column, aligned and padded."""

from libc.math cimport isfinite, ldexp, sqrt

cimport cython

from gpbench.engine.kernels cimport LANES, Blend, active_kernels, padded, total

import numpy as np

from gpbench.errors import GpbenchError

# Outputs that vary by less than this share of their mean differ only by accumulated rounding.
NOISE = 1e-13
# Below this, squares lose digits to underflow and a correlation means nothing.
cdef double SMALLEST_SPREAD = 1e-280


cdef void copy_column(double* column, const double[:] values) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        column[i] = values[i]
    # Padding repeats a real row, so it meets no slow path that the data does not.
    for i in range(values.shape[0], padded(values.shape[0])):
        column[i] = values[0]


@cython.final
cdef class Data:
    """Inputs (rows by variables) and, unless the data is only for predicting, their targets."""

    def __cinit__(self, const double[:, :] inputs not None, const double[:] targets=None):
        cdef int j
        self.rows, self.width = inputs.shape[0], inputs.shape[1]
        if self.rows == 0:
            raise GpbenchError("the data has no rows")
        if targets is not None and targets.shape[0] != self.rows:
            raise GpbenchError(f"there are {self.rows} rows but {targets.shape[0]} targets")
        self.stride = padded(self.rows)
        cdef Py_ssize_t cells = (self.width + 2) * self.stride
        cdef double[::1] memory = np.empty(cells + LANES)
        cdef Py_ssize_t start = (-<size_t>&memory[0] % 64) // sizeof(double)  # on a cache line
        self.columns = &memory[start]
        table = memory.base[start:start + cells].reshape(self.width + 2, self.stride)[:, :self.rows]
        table.flags.writeable = False
        self.inputs, self.targets = table[:self.width].T, table[self.width]
        self.target = self.columns + self.width * self.stride
        self.centred = self.target + self.stride
        for j in range(self.width):
            copy_column(self.columns + j * self.stride, inputs[:, j])
        copy_column(self.target, np.zeros(self.rows) if targets is None else targets)
        centre(self)

    cdef const double* narrowed(self, Py_ssize_t* stride) except NULL:
        """The columns, the target and the centred target in float32, and how many doubles' room each takes."""
        cdef Py_ssize_t i, j
        cdef bint is_new = self.singles is None
        stride[0] = padded((self.rows + 1) // 2)
        if is_new:
            self.singles = np.empty((self.width + 2) * stride[0] + LANES)
        cdef double[::1] memory = self.singles
        cdef double* start = &memory[0] + (-<size_t>&memory[0] % 64) // sizeof(double)
        for j in range(self.width + 2 if is_new else 0):
            for i in range(2 * stride[0]):
                (<float*>start)[2 * j * stride[0] + i] = self.columns[j * self.stride + (i if i < self.rows else 0)]
        return start

    cdef Moments moments(self, const double* sums, double noise=0) noexcept nogil:
        """Finish what the `moments` kernel accumulated against the centred target. `noise` can raise NOISE."""
        cdef double first = total(sums), shift = first / self.rows
        cdef Moments result = Moments(
            mean=sums[3 * LANES] + shift,
            spread=total(sums + LANES) - shift * first,
            covariance=total(sums + 2 * LANES) - shift * self.drift,
        )
        noise = max(noise, NOISE) * result.mean
        if isfinite(result.spread) and result.spread <= max(SMALLEST_SPREAD, self.rows * noise * noise):
            result.spread = result.covariance = 0
        return result


cdef void centre(Data data) noexcept nogil:
    cdef double sums[SUMS]
    clear_sums(sums)
    active_kernels().moments(sums, data.target, data.target, data.rows)
    # Measured from the first target, so that the mean of equal targets is exactly their value.
    data.mean = data.target[0] + total(sums) / data.rows
    active_kernels().combine(data.centred, data.target, data.target, Blend(1, data.mean, 0, 0), data.rows)
    clear_sums(sums)
    active_kernels().sum(sums, data.centred, NULL, data.rows)
    active_kernels().dot(sums + LANES, data.centred, data.centred, data.rows)
    data.drift, data.spread = total(sums), total(sums + LANES)


def mean_and_deviation(values):
    """The mean and the population standard deviation, summed in the engine's fixed order."""
    # In a unit near the largest value no square leaves float64's range, and a power of two changes no rounding.
    cdef int exponent = np.frexp(np.abs(values).max(initial=0))[1]
    cdef Data data = Data(np.empty((len(values), 0)), np.ldexp(values, -exponent))
    return ldexp(data.mean, exponent), ldexp(sqrt(data.spread / data.rows), exponent)
