"""Losses that need every row's residual: weighted, absolute and Huber's.

Each is minimised as a series of weighted least-squares problems, by linear scaling, tuning and regression alike.
"""

from libc.math cimport INFINITY, fabs, isfinite, sqrt
from libc.string cimport memcpy, memset

cimport cython

from gpbench.engine.buffer cimport release, reserve
from gpbench.engine.data cimport NOISE, reduce
from gpbench.engine.kernels cimport Blend, Kernel, Kernels, OP_mul, OP_sqrt, active_kernels
from gpbench.engine.linear cimport least_squares

import numpy as np

from gpbench.engine.kernels import SIMD


cdef extern from "products.h" nogil:
    ctypedef double (*WeightedError)(
        double*, const double*, const double*, const double*, double, double, Py_ssize_t
    ) noexcept nogil
    WeightedError gp_weighted_error_for(const char* simd)


cdef WeightedError weighted_error = gp_weighted_error_for(SIMD.encode())
cdef const Kernels* kernels = active_kernels()
cdef Kernel multiply = kernels.primitive[OP_mul].vectors

cdef int REWEIGHTINGS = 50
cdef double CONVERGED = 1e-5  # a smaller relative gain ends the reweighting
cdef double CORNER = 1e-4     # of the mean absolute residual; a row that is fitted exactly would take all the weight


@cython.final
cdef class RowLoss:
    """The mean over the rows of weight times penalty(residual)."""

    def __cinit__(self, Data data not None, penalty, const double[::1] weights not None, double delta=1):
        if weights.shape[0] != data.rows:
            raise ValueError("there must be a weight for each row")
        self.data, self.delta = data, delta
        self.penalty = {"squared": SQUARED, "absolute": ABSOLUTE, "huber": HUBER}[penalty]
        self.weights = <double*>reserve(&self.memory, 6 * data.stride * sizeof(double))
        memset(self.weights, 0, 6 * data.stride * sizeof(double))
        memcpy(self.weights, &weights[0], data.rows * sizeof(double))
        self.emphasis, self.residuals = self.weights + data.stride, self.weights + 2 * data.stride
        self.centred, self.scratch = self.weights + 3 * data.stride, self.weights + 4 * data.stride
        # Under the squared penalty, the emphasis stays the weights for good.
        memcpy(self.emphasis, self.weights, data.rows * sizeof(double))
        self.roots = self.weights + 5 * data.stride
        kernels.primitive[OP_sqrt].vectors(self.roots, self.weights, self.weights, data.rows)

    def __dealloc__(self):
        release(&self.memory)

    cdef double assess(self, const double* outputs, const Ridge* scaling) noexcept nogil:
        """The loss of these outputs, once scaled unless `scaling` is NULL. Their line and residuals stay behind."""
        if scaling == NULL:
            return self.place(outputs, Line(1, 0))
        if self.penalty != SQUARED:
            memcpy(self.emphasis, self.weights, self.data.rows * sizeof(double))
        cdef double loss = self.place(outputs, self.fit(outputs, scaling[0])), before
        cdef Line previous
        for _ in range(0 if self.penalty == SQUARED or not isfinite(loss) else REWEIGHTINGS):
            self.emphasise()
            before, previous = loss, self.line
            loss = self.place(outputs, self.fit(outputs, scaling[0]))
            if not loss < before:
                return self.place(outputs, previous)
            if loss > (1 - CONVERGED) * before:
                break
        return loss

    cdef double place(self, const double* outputs, Line line) noexcept nogil:
        """Take the residuals from this line, and return their loss."""
        cdef Py_ssize_t i, rows = self.data.rows
        cdef double size, inside
        self.line = line
        if self.penalty == SQUARED:
            return weighted_error(
                self.residuals, outputs, self.data.target, self.weights, line.slope, line.intercept, rows
            ) / rows
        kernels.combine(self.residuals, outputs, self.data.target, Blend(line.slope, 0, -1, line.intercept), rows)
        if self.penalty == ABSOLUTE:
            for i in range(rows):
                self.scratch[i] = fabs(self.residuals[i])
        else:
            for i in range(rows):
                size = fabs(self.residuals[i])
                inside = min(size, self.delta)
                self.scratch[i] = inside * (size - 0.5 * inside)
        return reduce(kernels.dot, self.weights, self.scratch, rows) / rows

    cdef void emphasise(self) noexcept nogil:
        """Weight each row by penalty'(residual) / (2 residual). This follows `place`."""
        cdef Py_ssize_t i, rows = self.data.rows
        cdef double corner = self.delta, height = 0.5 * self.delta
        if self.penalty == SQUARED:
            return
        if self.penalty == ABSOLUTE:
            corner, height = CORNER * reduce(kernels.sum, self.scratch, NULL, rows) / rows, 0.5
        if corner == 0:
            memcpy(self.emphasis, self.weights, rows * sizeof(double))
            return
        for i in range(rows):
            self.emphasis[i] = self.weights[i] * (height / max(fabs(self.residuals[i]), corner))

    cdef void take_roots(self) noexcept nogil:
        """Bring `roots` up to date with the emphasis."""
        if self.penalty != SQUARED:
            kernels.primitive[OP_sqrt].vectors(self.roots, self.emphasis, self.emphasis, self.data.rows)

    cdef double mean(self, const double* values) noexcept nogil:
        """Under the emphasis. It is measured from the first value, so that equal values are their own mean."""
        kernels.combine(self.scratch, values, self.weights, Blend(1, values[0], 0, 0), self.data.rows)
        return values[0] + reduce(kernels.dot, self.emphasis, self.scratch, self.data.rows) / self.mass

    cdef Moments centre(self, const double* outputs) noexcept nogil:
        """Set `mass`, `centred` and `spread`. The moments are those of an emphasis whose mean is 1."""
        cdef Py_ssize_t rows = self.data.rows
        self.mass = reduce(kernels.sum, self.emphasis, NULL, rows)
        cdef double mean = self.mean(outputs), noise = NOISE * mean
        kernels.combine(self.centred, outputs, self.weights, Blend(1, mean, 0, 0), rows)
        multiply(self.scratch, self.emphasis, self.centred, rows)
        self.spread = reduce(kernels.dot, self.scratch, self.centred, rows)
        if self.spread <= self.mass * noise * noise and isfinite(self.spread):
            self.spread = 0
            return Moments(mean, 0, 0)
        cdef double covariance = reduce(kernels.dot, self.scratch, self.data.centred, rows)
        return Moments(mean, self.spread / self.mass * rows, covariance / self.mass * rows)

    cdef Line fit(self, const double* outputs, Ridge ridge) noexcept nogil:
        cdef Moments moments = self.centre(outputs)
        if not isfinite(moments.spread):
            return Line(INFINITY, 0)
        return ridge_line(ridge, moments, self.mean(self.data.target))

    def regress(self, const double[:, ::1] columns not None):
        """Return the coefficients of the sum of these columns (each a row here) with the least loss, and that loss.

        A column that depends on those before it gets 0.
        """
        if columns.shape[1] != self.data.rows:
            raise ValueError("a column must have a value for each row")
        cdef double[:, ::1] basis = np.zeros((columns.shape[0] + 1, self.data.stride))
        cdef double[::1] outputs = np.zeros(self.data.stride), coefficients
        cdef double loss, least = INFINITY
        cdef Py_ssize_t i, j
        best = np.zeros(columns.shape[0])
        memcpy(self.emphasis, self.weights, self.data.rows * sizeof(double))
        for _ in range(1 if self.penalty == SQUARED else 1 + REWEIGHTINGS):
            for i in range(self.data.rows):
                self.scratch[i], outputs[i] = sqrt(self.emphasis[i]), 0
                basis[columns.shape[0], i] = self.scratch[i] * self.data.target[i]
            for j in range(columns.shape[0]):
                for i in range(self.data.rows):
                    basis[j, i] = self.scratch[i] * columns[j, i]
            coefficients = least_squares(basis, self.data.rows)
            for j in range(columns.shape[0]):
                for i in range(self.data.rows if coefficients[j] != 0 else 0):
                    outputs[i] += coefficients[j] * columns[j, i]
            loss = self.place(&outputs[0], Line(1, 0))
            if loss < least:
                best = coefficients.base
            if not loss < (1 - CONVERGED) * least:
                return best, min(least, loss) if isfinite(loss) else least
            least = loss
            self.emphasise()
        return best, least
