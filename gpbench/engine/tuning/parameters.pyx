"""Levenberg-Marquardt on a tree whose constants are free, fixed, tied to each other or bounded.

Steps come from a QR factorisation. The normal equations would square the condition number, and so lose a polynomial in
years. Linear parameters are solved for after each step, which straightens valleys like that of A*exp(-E/T).
"""

from libc.math cimport INFINITY, fabs, isfinite
from libc.string cimport memcpy, memset

from gpbench.engine.linear cimport least_squares
from gpbench.engine.loss cimport RowLoss
from gpbench.engine.tuning.levenberg cimport LevenbergMarquardt
from gpbench.engine.tuning.tape cimport Tape

import numpy as np

from gpbench.engine.linear import dot, regress, triangular

DEPENDENT = 1e-13  # a column with a smaller share outside the span of those before it has only rounding there
cdef double LEAST_DAMPING = 1e-26  # the square of that
cdef double LEAST_GAIN = 1e-15  # the rounding of the loss


cdef class ParameterFit(LevenbergMarquardt):
    """`owners` has, for each of the tree's constants, the parameter that it stands for, or -1 if it is fixed.

    `bounds` has each parameter's least and greatest value. The tree is linear in the first `linear`, which have none.
    """

    cdef RowLoss loss
    cdef const int[::1] owners
    cdef const double[:, ::1] bounds
    cdef int linear
    cdef double gain
    cdef object stop
    cdef object values, trials  # the arrays behind `best` and `trial`
    cdef object triangle        # the columns of the Jacobian and the residuals, made short by QR
    # Room for those columns at full length, and for what each was divided by. The linear parameters have their own.
    cdef double[:, ::1] columns, linear_columns
    cdef double[::1] sizes, linear_sizes

    def __cinit__(self, Tape tape not None, int steps, int root, owners, bounds, int linear):
        self.loss, self.owners, self.bounds, self.linear = tape.objective.by_row, owners, bounds, linear
        self.count = self.bounds.shape[0]
        self.least_damping, self.least_gain, self.deadline = LEAST_DAMPING, LEAST_GAIN, INFINITY
        tape.objective.forest.check(np.array([root], dtype=np.intc))
        tape.load(root, True)
        if self.loss is None or tape.objective.invariant:
            raise ValueError("the objective must have a loss by row, and no scaling")
        if len(owners) != tape.constant_count or max(owners) >= self.count or not 0 <= linear <= self.count:
            raise ValueError("the parameters are those of another tree")
        self.values, self.trials = np.zeros((2, self.count))
        cdef double[::1] best = self.values, trial = self.trials
        self.best, self.trial = &best[0], &trial[0]
        self.columns, self.sizes = np.zeros((self.count + 1, tape.data.stride)), np.zeros(self.count)
        self.linear_columns, self.linear_sizes = np.zeros((linear + 1, tape.data.stride)), np.zeros(linear)

    def refined(self, start, double gain, stop):
        """The best values near these. It ends when no step promises this share of the loss, or `stop` says so."""
        self.gain, self.stop = gain, stop
        self.values[:] = np.clip(start, *np.transpose(self.bounds))
        self.tape.fitness = self.loss_at(self.best)
        if isfinite(self.tape.fitness):
            self.optimize(2**62)
        return self.values.copy()

    def screened(self, guesses, int passes):
        """The guesses with their linear parameters solved for, in so many reweighted passes, and their losses."""
        cdef double[:, ::1] solved = np.ascontiguousarray(np.clip(guesses, *np.transpose(self.bounds)))
        cdef double[::1] losses = np.empty(solved.shape[0])
        cdef Py_ssize_t i
        for i in range(solved.shape[0]):
            self.loss.forget_emphasis()
            for _ in range(passes):
                self.loss.take_roots()
                self.solve_linear(&solved[i, 0])
                losses[i] = self.loss_at(&solved[i, 0])
                self.loss.emphasise()
        return solved.base, losses.base

    def jacobian(self, values):
        """The outputs' derivatives, as parameters by rows."""
        self.values[:] = values
        self.loss_at(self.best)
        self.write_columns(self.columns, self.sizes)
        return self.columns.base[:self.count, :self.tape.data.rows] * self.sizes.base[:, None]

    cdef double loss_at(self, const double* values) noexcept nogil:
        self.assign(values)
        return self.tape.evaluate()

    cdef int begin(self) except -1 nogil:
        """Solve for the linear parameters, since a factor that is far too small makes other steps far too long."""
        self.loss.emphasise()
        self.loss.take_roots()
        memcpy(self.trial, self.best, self.count * sizeof(double))
        with gil:
            self.solve_linear(self.trial)
        if self.loss_at(self.trial) < self.tape.fitness:
            memcpy(self.best, self.trial, self.count * sizeof(double))
        self.tape.fitness = self.loss_at(self.best)
        return 0

    cdef void assign(self, const double* values) noexcept nogil:
        cdef int k
        for k in range(self.tape.constant_count):
            if self.owners[k] >= 0:
                self.tape.assign(self.tape.constants[k], values[self.owners[k]])

    cdef bint linearize(self) except -1 nogil:
        """Say whether a step is worth trying."""
        cdef int k
        with gil:
            self.loss.emphasise()
            self.loss.take_roots()
            self.write_columns(self.columns, self.sizes)
            columns = self.columns.base[:, :self.tape.data.rows].copy()
            residuals = columns[self.count]
            for k in range(self.count):
                if self.best[k] == self.bounds[k, 0] and dot(columns[k], residuals) > 0:
                    columns[k] = 0  # the loss falls beyond the bound, so the parameter stays on it
                if self.best[k] == self.bounds[k, 1] and dot(columns[k], residuals) < 0:
                    columns[k] = 0
            self.triangle = triangular(columns, DEPENDENT)
            explained = self.triangle[self.count, :self.count]
            return dot(explained, explained) > self.gain * dot(residuals, residuals) and not self.stop()

    cdef bint solve(self, double damping) except -1 nogil:
        with gil:
            # Damping is a row more for each parameter, which pulls its step toward 0.
            pulls = np.sqrt(damping * np.square(self.triangle).sum(axis=1))
            pulls[:self.linear] = 0
            damped = np.hstack([self.triangle, np.diag(pulls)[:, :self.count]])
            step = -regress(damped[:self.count], damped[self.count], DEPENDENT)[0] / self.sizes.base
            self.trials[:] = np.clip(self.values + step, *np.transpose(self.bounds))
            self.solve_linear(self.trial)
            return np.isfinite(self.trials).all()

    cdef solve_linear(self, double* values):
        """Give the linear parameters their best values, under the emphasis that the rows have now."""
        cdef int k
        if not self.linear:
            return
        memset(values, 0, self.linear * sizeof(double))  # values that are far off would cancel, and leave only rounding
        self.loss_at(values)
        self.write_columns(self.linear_columns, self.linear_sizes)
        cdef double[::1] coefficients = least_squares(self.linear_columns, self.tape.data.rows, DEPENDENT)
        for k in range(self.linear):
            values[k] = -coefficients[k] / self.linear_sizes[k]

    cdef void write_columns(self, double[:, ::1] columns, double[::1] sizes) noexcept:
        """The first parameters' columns of the Jacobian and then the residuals, all under the rows' emphasis.

        Each of the former is divided by its size, as one may be 1e200 and the next 1e-200.
        """
        cdef Tape tape = self.tape
        cdef Py_ssize_t i, k, start = 0, count = sizes.shape[0], rows = tape.data.rows
        columns[:] = 0
        while start < rows:
            tape.hold(start)
            tape.levels.node, tape.levels.adjoint = tape.size - 1, self.loss.roots + start
            for k in range(tape.constant_count):
                if 0 <= self.owners[k] < count:
                    tape.write_adjoint(tape.constants[k], tape.extra)
                    for i in range(tape.rows):
                        columns[self.owners[k], start + i] += tape.extra[i]
            start += tape.tile
        for k in range(count):
            sizes[k] = normalise(&columns[k, 0], rows)
        for i in range(rows):
            columns[count, i] = self.loss.roots[i] * self.loss.residuals[i]


cdef double normalise(double* column, Py_ssize_t rows) noexcept nogil:
    """Divide a column by its largest entry, and return that."""
    cdef double largest = 0
    cdef Py_ssize_t i
    for i in range(rows):
        if not isfinite(column[i]):  # as the derivative of sqrt(a*x) where x is 0
            column[i] = 0
        largest = max(largest, fabs(column[i]))
    if largest == 0:
        return 1
    for i in range(rows):
        column[i] /= largest
    return largest
