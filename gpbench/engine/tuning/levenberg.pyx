"""Levenberg-Marquardt, with the Jacobian from the tape.

Here every constant is free, and a step comes from the normal equations, which is the fastest way for a search.
parameters.pyx runs the same loop with steps that respect a curve's parameters and bear ill-conditioning.

Where the fitness looks past offset and scale, those two are projected out of the Jacobian
(variable projection, in Kaufman's form), so no step is spent on what scaling does for free.
"""

from libc.math cimport isfinite, sqrt
from libc.string cimport memcpy, memset

from gpbench.engine.buffer cimport release, reserve
from gpbench.engine.data cimport Moments, reduce
from gpbench.engine.kernels cimport LANES, Blend, Kernel, Kernels, OP_mul, active_kernels, padded
from gpbench.engine.tuning.tape cimport Tape
from gpbench.engine.tuning.tuner cimport Tuner, is_past

import numpy as np

from gpbench.engine.kernels import SIMD


cdef extern from "products.h" nogil:
    enum:
        TALL
    ctypedef void (*Products)(double*, Py_ssize_t, const double*, Py_ssize_t, int, int, Py_ssize_t) noexcept nogil
    Products gp_products_for(const char* simd)


cdef Products add_products = gp_products_for(SIMD.encode())
cdef const Kernels* kernels = active_kernels()
cdef Kernel multiply = kernels.primitive[OP_mul].vectors

cdef double FIRST_DAMPING = 1e-3
cdef double LEAST_DAMPING = 1e-12
cdef double MOST_DAMPING = 1e9  # past it, no step is short enough to help
cdef double LOOSENING = 0.1, TIGHTENING = 30  # of the damping, after a step that helped and one that did not
cdef double LEAST_GAIN = 1e-10
# Projection leaves only rounding noise of a constant that merely shifts or scales the output.
# Damping it by this share of its unprojected curvature keeps it still.
cdef double DAMPING_FLOOR = 1e-7
# A step costs the cube of the constants, so with thousands of them the clock is read within it, once in this many.
cdef int CLOCK_PERIOD = 32


cdef class LevenbergMarquardt(Tuner):
    """Tries up to `steps` steps. One that does not lower the fitness is undone, and the next is shorter.

    If the rows are only a sample, it stops once a step would merely fit their noise.
    """

    def __cinit__(self, Tape tape not None, int steps, *subclass_arguments, bint on_sample=False):
        self.tape, self.steps, self.needs_jacobian, self.on_sample = tape, steps, True, on_sample
        self.least_damping, self.least_gain = LEAST_DAMPING, LEAST_GAIN

    def __dealloc__(self):
        release(&self.memory)

    cdef long long optimize(self, long long budget) except -1 nogil:
        cdef double fitness, damping = FIRST_DAMPING
        cdef bint moved = True, converged = False
        cdef long long spent = 0
        self.begin()
        for _ in range(self.steps):
            if converged or damping > MOST_DAMPING or spent + moved + 1 > budget or is_past(self.deadline):
                break
            spent += moved + 1  # a Jacobian if the last step moved, and a trial
            if moved and not self.linearize():
                break
            moved = False
            if self.solve(damping):
                if self.on_sample and fits_only_noise(self):
                    spent -= 1  # the trial
                    break
                self.assign(self.trial)
                fitness = self.tape.evaluate()
                moved = fitness < self.tape.fitness
            if moved:
                converged = fitness >= (1 - self.least_gain) * self.tape.fitness
                self.tape.fitness = fitness
                memcpy(self.best, self.trial, self.count * sizeof(double))
                damping = max(damping * LOOSENING, self.least_damping)
            else:
                damping *= TIGHTENING
        self.assign(self.best)
        return spent

    cdef int begin(self) except -1 nogil:
        """Make room for the tree on the tape, and read its constants."""
        cdef Py_ssize_t k, n = self.tape.constant_count
        self.count = n
        self.leading = 3 if self.tape.objective.invariant else 1
        self.pitch = self.leading + n
        self.products = <double*>reserve(&self.memory, (self.pitch + n + 4) * n * sizeof(double))
        self.weights = self.products + n * self.pitch
        self.step, self.best, self.trial = self.weights + n, self.weights + 2 * n, self.weights + 3 * n
        self.factor = self.weights + 4 * n
        for k in range(n):
            self.best[k] = self.tape.nodes[self.tape.constants[k]].value
        return 0

    cdef void assign(self, const double* values) noexcept nogil:
        cdef int k
        for k in range(self.count):
            self.tape.assign(self.tape.constants[k], values[k])

    cdef bint linearize(self) except -1 nogil:
        """Form the normal equations at the tape's constants, and say whether there was time to.

        This follows the tape's evaluation, whose residuals a loss by row still has.
        """
        cdef Moments f = Moments(0, 0, 0)
        cdef double slope = 1, mass = self.tape.data.rows
        cdef Py_ssize_t start = 0
        if self.tape.objective.by_row is not None:
            self.tape.objective.by_row.emphasise()
            self.tape.objective.by_row.take_roots()
            if self.tape.objective.invariant:
                self.tape.objective.by_row.centre(self.tape.sums)
                slope, mass = self.tape.objective.by_row.line.slope, self.tape.objective.by_row.mass
                f.spread = self.tape.objective.by_row.spread
        elif self.tape.objective.invariant:
            f = self.tape.data.moments(self.tape.sums)
            slope = f.covariance / f.spread
        memset(self.products, 0, self.count * self.pitch * sizeof(double))
        self.slope, self.squares = slope, 0
        while start < self.tape.data.rows:
            self.tape.hold(start)
            if not add_tile(self, slope, f.mean):
                return False
            start += self.tape.tile
        project(self, slope, mass, f.spread)
        return True

    cdef bint solve(self, double damping) except -1 nogil:
        """Put the damped step's end in `trial`, and say whether that is finite and came in time."""
        cdef Py_ssize_t i, j, k, n = self.count
        cdef const double* curvature = self.products + self.leading
        cdef double* factor = self.factor
        cdef double* step = self.step
        cdef double value
        # By columns, so that a column's sums and divisions do not wait for one another.
        for j in range(n):
            if overdue(self, j):
                return False
            for i in range(j, n):
                value = curvature[i * self.pitch + j] + (damping * self.weights[i] if i == j else 0)
                for k in range(j):
                    value -= factor[i * n + k] * factor[j * n + k]
                factor[i * n + j] = sqrt(value) if i == j else value / factor[j * n + j]
            value = -self.products[j * self.pitch]
            for k in range(j):
                value -= factor[j * n + k] * step[k]
            step[j] = value / factor[j * n + j]
        for i in range(n - 1, -1, -1):
            value = step[i]
            for k in range(i + 1, n):
                value -= factor[k * n + i] * step[k]
            step[i] = value / factor[i * n + i]
            self.trial[i] = self.best[i] + step[i]
            if not isfinite(self.trial[i]):
                return False
        return True


cdef inline bint overdue(LevenbergMarquardt lm, int constant) noexcept nogil:
    return constant % CLOCK_PERIOD == CLOCK_PERIOD - 1 and is_past(lm.deadline)


cdef bint fits_only_noise(LevenbergMarquardt lm) noexcept nogil:
    """Whether the step promises no more than it would on pure noise, where each constant takes out one row's share."""
    cdef double promised = 0
    cdef int k
    for k in range(lm.count):
        promised -= lm.products[k * lm.pitch] * lm.step[k]
    return lm.slope * lm.slope * promised <= lm.squares * lm.count / lm.tape.data.rows


cdef void project(LevenbergMarquardt lm, double slope, double mass, double spread) noexcept nogil:
    """Take offset and scale out of the products if the fitness looks past them, and weight the damping."""
    cdef double* row
    cdef double* curvature
    cdef const double* other
    cdef int j, k
    for j in range(lm.count):
        row = lm.products + j * lm.pitch
        curvature = row + lm.leading
        lm.weights[j] = DAMPING_FLOOR * curvature[j]
        if lm.tape.objective.invariant:
            # Scaling multiplies J by the slope, which comes to dividing the step by it.
            row[0] /= slope
            for k in range(j + 1):
                other = lm.products + k * lm.pitch
                curvature[k] -= row[1] * other[1] / mass + row[2] * other[2] / spread
        # A constant with no effect gets any positive weight: its gradient is 0, so it stays.
        lm.weights[j] = lm.weights[j] + curvature[j] if lm.weights[j] > 0 else 1


cdef bint add_tile(LevenbergMarquardt lm, double slope, double mean) noexcept nogil:
    cdef Py_ssize_t tile = lm.tape.tile
    cdef double* columns = lm.tape.extra
    cdef int j, first = 0
    lead(lm, columns, slope, mean)
    if lm.on_sample:
        lm.squares += reduce(kernels.dot, columns, columns, lm.tape.rows)
    for j in range(lm.count):
        if overdue(lm, j):
            return False
        lm.tape.write_adjoint(lm.tape.constants[j], columns + (lm.leading + j) * tile)
        if j + 1 == first + TALL or j + 1 == lm.count:
            add_products(
                lm.products + first * lm.pitch, lm.pitch,
                columns, tile, lm.leading + first, lm.leading + j + 1, lm.tape.rows,
            )
            first = j + 1
    return True


cdef void lead(LevenbergMarquardt lm, double* residuals, double slope, double mean) noexcept nogil:
    """Fill the leading columns, and give the root its adjoint."""
    cdef Py_ssize_t rows = lm.tape.rows, start = lm.tape.start
    cdef const double* outputs = lm.tape.entries[lm.tape.size - 1].value
    cdef const double* targets = lm.tape.objective.column + start
    cdef bint invariant = lm.tape.objective.invariant
    cdef double* ones = residuals + lm.tape.tile if invariant else lm.tape.levels.memory
    cdef double* centred = ones + lm.tape.tile
    cdef double* roots
    cdef double one = 1
    if lm.tape.objective.by_row is None:
        kernels.combine(residuals, outputs, targets, Blend(slope, mean, -1, 0), rows)
        kernels.fill(ones, &one, NULL, rows)
        if invariant:
            kernels.combine(centred, outputs, targets, Blend(1, mean, 0, 0), rows)
    else:  # every vector, the Jacobian's columns among them, is multiplied by the root of the rows' emphasis
        roots = lm.tape.objective.by_row.roots + start
        multiply(residuals, roots, lm.tape.objective.by_row.residuals + start, rows)
        kernels.copy(ones, roots, NULL, padded(rows))
        if invariant:
            multiply(centred, roots, lm.tape.objective.by_row.centred + start, rows)
    lm.tape.levels.node, lm.tape.levels.adjoint = lm.tape.size - 1, ones


def repeat_products(Py_ssize_t repeats):
    """Take dot products of columns that stay in the nearest cache. Return their number times the rows."""
    cdef int count = 4 * TALL, rows = 256
    cdef double[::1] memory = np.ones(count * rows + LANES), sums = np.zeros(TALL * count)
    cdef double* columns = &memory[(-<size_t>&memory[0] % 64) // sizeof(double)]  # on a cache line
    for _ in range(repeats):
        add_products(&sums[0], count, columns, rows, count - TALL, count, rows)
    return repeats * rows * (TALL * count - 2)  # the last block has a row less
