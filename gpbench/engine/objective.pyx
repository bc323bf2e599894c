"""Fitness, linear scaling and the reported metrics, all from sums that the machine accumulates."""

from libc.math cimport INFINITY, NAN, isfinite, isnan, sqrt

cimport cython

from gpbench.engine.buffer cimport release, reserve
from gpbench.engine.data cimport SUMS, clear_sums
from gpbench.engine.kernels cimport Kernels, active_kernels, total
from gpbench.engine.machine cimport Sink

import numpy as np

METRICS = ("mse", "rmse", "r2", "pearson_r2")

cdef const Kernels* kernels = active_kernels()


cdef inline double squared_correlation(Moments outputs, Data data) noexcept nogil:
    if outputs.spread == 0 or data.spread == 0:
        return 0
    cdef double r2 = (outputs.covariance / outputs.spread) * (outputs.covariance / data.spread)
    return 1 if r2 > 1 else r2


cdef Ridge ridge_for(str fit, double penalty, double rows) except *:
    if fit == "least_squares":
        return Ridge(1, 0, 0, 0)
    if fit == "ridge":
        return Ridge(rows / (rows + penalty), 0, 0, 0)
    if fit == "raw_ridge":
        return Ridge(1, rows * penalty / (rows + penalty), penalty, penalty / (rows + penalty))
    raise ValueError(f"unknown fit {fit!r}")


@cython.final
cdef class Objective:
    """Scores a forest's trees on the training data. Lower is better, and what is not finite gets infinity."""

    def __cinit__(
        self, Machine machine not None, loss="mse", bint scaled=False, fit="least_squares", double penalty=1
    ):
        self.machine, self.forest, self.data = machine, machine.forest, machine.data
        self.loss = {"mse": MSE, "rmse": RMSE, "correlation": CORRELATION}[loss]
        self.invariant = scaled or self.loss == CORRELATION
        self.ridge = ridge_for(fit, penalty, self.data.rows)
        self.reduction = kernels.moments if self.invariant else kernels.squared_error
        self.column = self.data.centred if self.invariant else self.data.target
        self.token = object()

    def __dealloc__(self):
        release(&self.pending_memory)
        release(&self.sum_memory)

    cdef double slope(self, Moments outputs) noexcept nogil:
        cdef double pull = self.ridge.pull * outputs.mean
        cdef double divisor = outputs.spread + pull * outputs.mean + self.ridge.penalty
        if divisor == 0:
            return 0
        return (self.ridge.shrink * outputs.covariance + pull * self.data.mean) / divisor

    cdef double scaled_error(self, Moments outputs) noexcept nogil:
        """The sum of squared errors after linear scaling."""
        cdef double slope = self.slope(outputs)
        cdef double bias = self.ridge.leak * (slope * outputs.mean - self.data.mean)
        cdef double error = self.data.spread - slope * (2 * outputs.covariance - slope * outputs.spread)
        error += self.data.rows * bias * bias
        return 0 if error < 0 else error

    cdef double fitness(self, const double* sums) noexcept nogil:
        cdef Moments outputs
        cdef double value
        if not self.invariant:
            value = total(sums) / self.data.rows
        else:
            outputs = self.data.moments(sums)
            if not isfinite(outputs.spread):
                return INFINITY
            if self.loss == CORRELATION:
                value = 1 - squared_correlation(outputs, self.data)
            else:
                value = self.scaled_error(outputs) / self.data.rows
        if not isfinite(value):
            return INFINITY
        return sqrt(value) if self.loss == RMSE else value

    cdef Seed seed(self, const double* sums) noexcept nogil:
        """Where reverse-mode differentiation starts: d fitness / d output, row by row."""
        cdef double rows = self.data.rows, scale = 2 / rows
        if self.loss == RMSE:
            scale = 0 if self.fitness(sums) == 0 else 1 / (rows * self.fitness(sums))
        if not self.invariant:
            return Seed(Blend(1, 0, -1, 0), scale)

        cdef Moments f = self.data.moments(sums)
        if f.spread == 0 or (self.loss == CORRELATION and self.data.spread == 0):
            return Seed(Blend(0, 0, 0, 0), 0)
        cdef double slope = f.covariance / f.spread
        if self.loss == CORRELATION:
            return Seed(Blend(slope, f.mean, -1, 0), 2 * slope / self.data.spread)

        # A ridge's slope does not minimise the error, so its own dependence on the outputs counts too.
        slope = self.slope(f)
        cdef Ridge ridge = self.ridge
        cdef double bias = ridge.leak * ridge.leak * (slope * f.mean - self.data.mean)
        cdef double by_slope = (slope * f.spread - f.covariance + rows * bias * f.mean) / (
            f.spread + ridge.pull * f.mean * f.mean + ridge.penalty
        )
        return Seed(
            Blend(
                output=slope * (slope - 2 * by_slope),
                centre=f.mean,
                target=ridge.shrink * by_slope - slope,
                offset=bias * slope + by_slope * ridge.pull * (self.data.mean - 2 * slope * f.mean) / rows,
            ),
            scale,
        )

    cdef void claim(self) noexcept:
        """Drop the fitnesses that another objective left in the forest."""
        cdef int i
        if self.forest.judge is not self.token:
            self.forest.judge = self.token
            for i in range(self.forest.count):
                self.forest.subtrees[i].fitness = NAN

    def score(self, const int[::1] roots not None):
        """Return each tree's fitness. A tree that the forest remembers is not evaluated again."""
        self.forest.check(roots)
        self.claim()
        cdef double[::1] fitness = np.empty(roots.shape[0])
        cdef int* pending = <int*>reserve(&self.pending_memory, roots.shape[0] * sizeof(int))
        cdef double* sums = <double*>reserve(&self.sum_memory, roots.shape[0] * SUMS * sizeof(double))
        cdef int i, count = 0
        with nogil:
            for i in range(roots.shape[0]):
                if isnan(self.forest.subtrees[roots[i]].fitness):
                    self.forest.subtrees[roots[i]].fitness = INFINITY  # so that its copies are not queued
                    pending[count] = roots[i]
                    clear_sums(sums + count * SUMS)
                    count += 1
            self.machine.run(pending, count, Sink(self.reduction, self.column, sums, SUMS, False))
            for i in range(count):
                self.forest.subtrees[pending[i]].fitness = self.fitness(sums + i * SUMS)
            for i in range(roots.shape[0]):
                fitness[i] = self.forest.subtrees[roots[i]].fitness
        return fitness.base

    def scalings(self, const int[::1] roots not None):
        """Return the slope and intercept that fit each tree's outputs to the targets."""
        cdef double[:, ::1] sums = accumulate(self.machine, roots, kernels.moments, self.data.centred)
        cdef list lines = []
        cdef Moments outputs
        cdef double slope
        cdef Py_ssize_t i
        for i in range(roots.shape[0]):
            outputs = self.data.moments(&sums[i, 0])
            slope = self.slope(outputs)
            lines.append((slope, (1 - self.ridge.leak) * (self.data.mean - slope * outputs.mean)))
        return lines


cdef double[:, ::1] accumulate(Machine machine, const int[::1] roots, Kernel kernel, const double* column):
    machine.forest.check(roots)
    cdef double[:, ::1] sums = np.empty((roots.shape[0], SUMS))
    cdef Py_ssize_t i
    with nogil:
        for i in range(roots.shape[0]):
            clear_sums(&sums[i, 0])
        if roots.shape[0]:
            machine.run(&roots[0], roots.shape[0], Sink(kernel, column, &sums[0, 0], SUMS, False))
    return sums


def measure(trees, Data data not None):
    """Return the METRICS of flat trees, a row a tree.

    An output that is not finite makes the error infinite. Both kinds of R² are NaN for a constant target.
    """
    cdef Machine machine = Machine(Forest(data.width), data)
    roots = machine.forest.add(trees)
    cdef double[:, ::1] errors = accumulate(machine, roots, kernels.squared_error, data.target)
    cdef double[:, ::1] sums = accumulate(machine, roots, kernels.moments, data.centred)
    cdef double[:, ::1] metrics = np.full((len(roots), len(METRICS)), NAN)
    cdef Moments outputs
    cdef double error
    cdef Py_ssize_t i
    for i in range(metrics.shape[0]):
        error = total(&errors[i, 0])
        if isnan(error):
            error = INFINITY
        metrics[i, 0] = error / data.rows
        metrics[i, 1] = sqrt(metrics[i, 0])
        if data.spread > 0:
            metrics[i, 2] = 1 - error / data.spread
            outputs = data.moments(&sums[i, 0])
            metrics[i, 3] = squared_correlation(outputs, data) if isfinite(outputs.spread) else 0
    return metrics.base
