"""Levenberg-Marquardt on all of a tree's constants at once, with the Jacobian from the tape.

Where the fitness looks past offset and scale, those two are projected out of the Jacobian
(variable projection, in Kaufman's form), so no step is spent on what scaling does for free.
"""

from libc.math cimport isfinite, sqrt
from libc.string cimport memset

cimport cython

from gpbench.engine.buffer cimport Buffer, release, reserve
from gpbench.engine.data cimport Moments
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
cdef double CONVERGED = 1e-10  # a smaller relative gain ends the tuning
# Projection leaves only rounding noise of a constant that merely shifts or scales the output.
# Damping it by this share of its unprojected curvature keeps it still.
cdef double DAMPING_FLOOR = 1e-7
# A step costs the cube of the constants, so with thousands of them the clock is read within it, once in this many.
cdef int CLOCK_PERIOD = 32


@cython.final
cdef class LevenbergMarquardt(Tuner):
    """Tries up to `steps` steps. One that does not lower the fitness is undone, and the next is shorter."""

    cdef int count          # constants
    # A row for each constant. It has J'r, under scaling also J'1 and J'(f - mean f), and then J'J up to the diagonal.
    cdef double* products
    cdef int leading        # products that come before J'J
    cdef Py_ssize_t pitch   # of the rows of `products`
    cdef double* factor     # Cholesky factor of the damped J'J
    cdef double* weights    # of the damping
    cdef double* step
    cdef double* best       # constants
    cdef Buffer memory

    def __cinit__(self, Tape tape not None, int steps):
        self.tape, self.steps, self.needs_jacobian = tape, steps, True

    def __dealloc__(self):
        release(&self.memory)

    cdef int allocate(self) except -1 nogil:
        cdef Py_ssize_t n = self.tape.constant_count
        self.count = n
        self.leading = 3 if self.tape.objective.invariant else 1
        self.pitch = self.leading + n
        self.products = <double*>reserve(&self.memory, (self.pitch + n + 3) * n * sizeof(double))
        self.weights = self.products + n * self.pitch
        self.step, self.best, self.factor = self.weights + n, self.weights + 2 * n, self.weights + 3 * n
        return 0

    cdef bint overdue(self, int constant) noexcept nogil:
        return constant % CLOCK_PERIOD == CLOCK_PERIOD - 1 and is_past(self.deadline)

    cdef bint linearize(self) noexcept nogil:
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
        while start < self.tape.data.rows:
            self.tape.hold(start)
            if not self.add_tile(slope, f.mean):
                return False
            start += self.tape.tile
        self.project(slope, mass, f.spread)
        return True

    cdef void project(self, double slope, double mass, double spread) noexcept nogil:
        """Take offset and scale out of the products if the fitness looks past them, and weight the damping."""
        cdef double* row
        cdef double* curvature
        cdef const double* other
        cdef int j, k
        for j in range(self.count):
            row = self.products + j * self.pitch
            curvature = row + self.leading
            self.weights[j] = DAMPING_FLOOR * curvature[j]
            if self.tape.objective.invariant:
                # Scaling multiplies J by the slope, which comes to dividing the step by it.
                row[0] /= slope
                for k in range(j + 1):
                    other = self.products + k * self.pitch
                    curvature[k] -= row[1] * other[1] / mass + row[2] * other[2] / spread
            # A constant with no effect gets any positive weight: its gradient is 0, so it stays.
            self.weights[j] = self.weights[j] + curvature[j] if self.weights[j] > 0 else 1

    cdef bint add_tile(self, double slope, double mean) noexcept nogil:
        cdef Py_ssize_t tile = self.tape.tile
        cdef double* columns = self.tape.extra
        cdef int j, first = 0
        self.lead(columns, slope, mean)
        for j in range(self.count):
            if self.overdue(j):
                return False
            self.tape.write_adjoint(self.tape.constants[j], columns + (self.leading + j) * tile)
            if j + 1 == first + TALL or j + 1 == self.count:
                add_products(
                    self.products + first * self.pitch, self.pitch,
                    columns, tile, self.leading + first, self.leading + j + 1, self.tape.rows,
                )
                first = j + 1
        return True

    cdef void lead(self, double* residuals, double slope, double mean) noexcept nogil:
        """Fill the leading columns, and give the root its adjoint."""
        cdef Py_ssize_t rows = self.tape.rows, start = self.tape.start
        cdef const double* outputs = self.tape.entries[self.tape.size - 1].value
        cdef const double* targets = self.tape.objective.column + start
        cdef bint invariant = self.tape.objective.invariant
        cdef double* ones = residuals + self.tape.tile if invariant else self.tape.levels.memory
        cdef double* centred = ones + self.tape.tile
        cdef double* roots
        cdef double one = 1
        if self.tape.objective.by_row is None:
            kernels.combine(residuals, outputs, targets, Blend(slope, mean, -1, 0), rows)
            kernels.fill(ones, &one, NULL, rows)
            if invariant:
                kernels.combine(centred, outputs, targets, Blend(1, mean, 0, 0), rows)
        else:  # every vector, the Jacobian's columns among them, is multiplied by the root of the rows' emphasis
            roots = self.tape.objective.by_row.roots + start
            multiply(residuals, roots, self.tape.objective.by_row.residuals + start, rows)
            kernels.copy(ones, roots, NULL, padded(rows))
            if invariant:
                multiply(centred, roots, self.tape.objective.by_row.centred + start, rows)
        self.tape.levels.node, self.tape.levels.adjoint = self.tape.size - 1, ones

    cdef bint solve(self, double damping) noexcept nogil:
        """Find the damped step, and say whether it is finite and came in time."""
        cdef Py_ssize_t i, j, k, n = self.count
        cdef const double* curvature = self.products + self.leading
        cdef double* factor = self.factor
        cdef double* step = self.step
        cdef double value
        # By columns, so that a column's sums and divisions do not wait for one another.
        for j in range(n):
            if self.overdue(j):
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
            if not isfinite(self.best[i] + step[i]):
                return False
        return True

    cdef long long optimize(self, long long budget) except -1 nogil:
        cdef double fitness, damping = FIRST_DAMPING
        cdef bint moved = True, converged = False
        cdef long long spent = 0
        cdef int k
        self.allocate()
        for k in range(self.count):
            self.best[k] = self.tape.nodes[self.tape.constants[k]].value
        for _ in range(self.steps):
            if converged or damping > MOST_DAMPING or spent + moved + 1 > budget or is_past(self.deadline):
                break
            spent += moved + 1
            if moved and not self.linearize():
                break
            moved = False
            if self.solve(damping):
                for k in range(self.count):
                    self.tape.assign(self.tape.constants[k], self.best[k] + self.step[k])
                fitness = self.tape.evaluate()
                moved = fitness < self.tape.fitness
            if moved:
                converged = fitness >= (1 - CONVERGED) * self.tape.fitness
                self.tape.fitness = fitness
                for k in range(self.count):
                    self.best[k] += self.step[k]
            damping = max(damping * 0.1, LEAST_DAMPING) if moved else damping * 30
        for k in range(self.count):
            self.tape.assign(self.tape.constants[k], self.best[k])
        return spent


def repeat_products(Py_ssize_t repeats):
    """Take dot products of columns that stay in the nearest cache. Return their number times the rows."""
    cdef int count = 4 * TALL, rows = 256
    cdef double[::1] memory = np.ones(count * rows + LANES), sums = np.zeros(TALL * count)
    cdef double* columns = &memory[(-<size_t>&memory[0] % 64) // sizeof(double)]  # on a cache line
    for _ in range(repeats):
        add_products(&sums[0], count, columns, rows, count - TALL, count, rows)
    return repeats * rows * (TALL * count - 2)  # the last block has a row less
