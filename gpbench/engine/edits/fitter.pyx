"""Evaluates one formula after another on a few rows, and tunes their free numbers.

The outermost coefficients are solved for at every trial, and Levenberg-Marquardt moves the rest (variable projection).
Unlike engine/tuning, it gives up as soon as a step's first factorisation shows that the formula cannot beat a rival.
"""

from libc.math cimport INFINITY, fabs, isfinite, sqrt
from libc.string cimport memcpy

cimport cython

from gpbench.engine.buffer cimport release, reserve
from gpbench.engine.edits.formula cimport GROUP, LOG, TERM, VARIABLE, Node, gp_exp, is_pair
from gpbench.engine.edits.table cimport CHANGES_SIGN, TableMemory, dot
from gpbench.engine.kernels cimport Kernels, active_kernels

cdef const Kernels* kernels = active_kernels()

cdef double ROUNDING = 1e-31  # an error that no step can lower
cdef double NEARLY_EXACT = 1e-14  # below this error, the normal equations' own rounding is worth a second pass
cdef double DEPENDENT = 1e-15  # a vector with a smaller squared share outside the span of those before it gets no step
cdef double NO_DIRECTION = 1e-22  # the same for an orthonormal basis, which rounds far less
cdef double FIRST_DAMPING = 1e-5, LOOSENING = 0.02, TIGHTENING = 50
cdef int ATTEMPTS = 3  # at one step
# A formula that is not yet as good as its rival goes on only while each step leaves at most this share of the error.
cdef double PROMISING = 0.8

# Vectors that each node has room for.
cdef enum:
    VALUE, BASE, ARGUMENT, LOGS, SLOPE, INNER_SLOPE, KINDS


@cython.final
cdef class Fitter:
    """It takes formulas of up to `room` nodes. A tame one refuses those with a pole or a cusp between the rows."""

    def __cinit__(self, TableMemory memory not None, int room, bint is_tame):
        cdef Table* table = &memory.table
        self.table, self.room, self.is_tame = table, room, is_tame
        self.most_free = min(room, MOST_FREE)
        cdef Py_ssize_t vectors = KINDS * room + 1 + self.most_free, whole = triangle(self.most_free)
        self.vectors = <double*>reserve(&self.buffer, (vectors * table.rows + 3 * whole) * sizeof(double))
        self.residuals = self.vectors + KINDS * room * table.rows
        self.jacobian = self.residuals + table.rows
        self.gram = self.jacobian + self.most_free * table.rows
        self.outer_gram, self.factor = self.gram + whole, self.gram + 2 * whole

    def __dealloc__(self):
        release(&self.buffer)

    cdef int sign(self, const double* values) noexcept nogil:
        return self.table.loops.sign(values, self.table.rows)

    cdef bint is_finite_throughout(self, const Formula* formula) noexcept nogil:
        """After `fit`: whether no part is infinite, which a spreadsheet could not compute on with."""
        cdef int i
        for i in range(1, formula.size):
            if dot(self.table, self.nodes[i].value, self.table.zeros) != 0:
                return False
        return True

    cdef bint fit(self, Formula* formula) noexcept nogil:
        """Evaluate a linked formula, solve for its outermost coefficients, and say whether its error is finite."""
        formula.error = INFINITY
        if formula.size > self.room or not find_free(self, formula):
            return False
        return trial(self, formula, True)

    cdef void tune(self, Formula* formula, double rival, int steps) noexcept nogil:
        """Lower the formula's error, for as long as it may yet fall below the rival's.

        Afterwards the fitter may hold the values of a step that failed, which are near enough to round numbers by.
        """
        cdef double before, damping = FIRST_DAMPING
        if not self.fit(formula) or self.count == self.linear:
            return
        for _ in range(steps):
            before = formula.error
            if before < ROUNDING or not take_step(self, formula, rival, &damping):
                return
            if formula.error > max(rival, PROMISING * before):
                return

    cdef bint linearise(self, const Formula* formula) noexcept nogil:
        """After `fit`: find every node's slope, and make the Jacobian's first `directions` vectors orthonormal."""
        cdef double along[MOST_FREE]
        cdef Py_ssize_t rows = self.table.rows
        cdef double* vector
        cdef double* direction
        cdef double whole, left
        cdef int j, k
        if not differentiate(self, formula, True):
            return False
        self.directions = 0
        for k in range(self.count):
            vector = self.jacobian + k * rows
            whole = dot(self.table, vector, vector)
            for _ in range(2):  # twice is enough (Giraud and others, 2005)
                self.table.loops.dots(along, vector, self.jacobian, self.directions, rows)
                for j in range(self.directions):
                    self.table.loops.sum(vector, vector, self.jacobian + j * rows, -along[j], rows)
            left = dot(self.table, vector, vector)
            if INFINITY > left > NO_DIRECTION * whole:
                direction = self.jacobian + self.directions * rows
                self.table.loops.sum(direction, self.table.zeros, vector, 1 / sqrt(left), rows)
                self.directions += 1
        self.table.work += self.count * self.count * (6 + 0.15 * rows)
        return True

    cdef double left_out_error(self, const Formula* formula) noexcept nogil:
        """After `fit`: the error had each row been left out of the tuning, to first order."""
        cdef const double* scale = self.table.scale
        cdef double target, leverage, residual, total = 0, low = INFINITY, high = -INFINITY
        cdef Py_ssize_t row, j
        if not self.linearise(formula):
            return INFINITY
        for row in range(self.table.count):
            if scale[row]:
                target = self.table.target[row] / scale[row]
                low, high = min(low, target), max(high, target)
        for row in range(self.table.count):
            leverage = 0
            for j in range(self.directions):
                leverage += self.jacobian[j * self.table.rows + row] * self.jacobian[j * self.table.rows + row]
            residual = fabs(self.residuals[row]) + 1e-16
            # Beside a sharp step the first order says far too much.
            residual = min(residual / max(1 - leverage, 1e-9), residual + (high - low) * scale[row])
            total += residual * residual
        return total / self.table.count


cdef inline Py_ssize_t triangle(Py_ssize_t count) noexcept nogil:
    return count * (count + 1) // 2


cdef inline double* room_for(Fitter fitter, int node, int kind) noexcept nogil:
    return fitter.vectors + (node * KINDS + kind) * fitter.table.rows


cdef bint take_step(Fitter fitter, Formula* formula, double rival, double* damping) noexcept nogil:
    """Say whether one of a few ever shorter steps lowered the error. If none did, the formula is as it was."""
    cdef double numbers[MOST_FREE]
    cdef double gradient[MOST_FREE]
    cdef double step[MOST_FREE]
    cdef double promised, before = formula.error
    cdef int k, attempt
    if not differentiate(fitter, formula, False):
        return False
    memcpy(fitter.gram, fitter.outer_gram, triangle(fitter.linear) * sizeof(double))
    multiply_out(fitter, fitter.gram, fitter.linear, fitter.count, gradient)
    for k in range(fitter.count):
        numbers[k] = formula.nodes[fitter.free[k]].number
    for attempt in range(ATTEMPTS):
        promised = solve(fitter, fitter.gram, fitter.count, damping[0], gradient, step) / fitter.table.count
        if not promised > fitter.settled * before / fitter.table.count:
            return False
        if attempt == 0 and before - promised > max(rival, PROMISING * PROMISING * before):
            return False
        move(fitter, formula, step)
        if trial(fitter, formula, False) and formula.error < before:
            damping[0] *= LOOSENING
            return True
        damping[0] = damping[0] * TIGHTENING + FIRST_DAMPING / TIGHTENING
        formula.error = before
        for k in range(fitter.count):
            formula.nodes[fitter.free[k]].number = numbers[k]
    return False


cdef bint find_free(Fitter fitter, const Formula* formula) noexcept nogil:
    """List the free numbers, the outermost first, and mark the nodes whose values depend on one."""
    cdef const Node* node
    cdef int i, count = 0
    for i in range(1, formula.size):
        fitter.nodes[i].varies = False
        count += formula.nodes[i].is_free
    if count > fitter.most_free:
        return False
    fitter.linear, fitter.count = 0, count
    for i in range(formula.size - 1, 0, -1):
        node = formula.nodes + i
        if node.is_free and node.depth == 1:
            fitter.free[fitter.linear] = i
            fitter.linear += 1
        elif node.is_free:
            count -= 1
            fitter.free[count] = i
        if node.is_free or fitter.nodes[i].varies:
            fitter.nodes[node.parent].varies = True
    return True


cdef bint trial(Fitter fitter, Formula* formula, bint is_first) noexcept nogil:
    """Work out the error. Unless it is the formula's first trial, only what a free number changes is computed."""
    cdef Table* table = fitter.table
    cdef const Node* node
    cdef int i
    if table.passes >= table.most_passes:
        return False
    table.passes += 1
    for i in range(formula.size - 1, 0, -1):
        node = formula.nodes + i
        if node.op == TERM:
            if is_first or fitter.nodes[i].varies:
                multiply_factors(fitter, formula, i)
            continue
        if (is_first or fitter.nodes[i].varies) and not find_base(fitter, formula, i):
            return False
        if is_first or fitter.nodes[i].varies or node.is_free:
            raise_base(fitter, node, i)
    table.work += formula.size * (8 + 0.08 * table.rows)
    solve_outermost(fitter, formula)
    return isfinite(formula.error)


cdef void multiply_factors(Fitter fitter, const Formula* formula, int i) noexcept nogil:
    cdef const double* product = fitter.table.ones
    cdef int k = i + 1
    while k < formula.nodes[i].end:
        if k == i + 1:
            product = fitter.nodes[k].value
        else:
            fitter.table.loops.product(room_for(fitter, i, VALUE), product, fitter.nodes[k].value, 1, fitter.table.rows)
            product = room_for(fitter, i, VALUE)
        k = formula.nodes[k].end
    fitter.nodes[i].value = product


cdef const double* add_terms(Fitter fitter, const Formula* formula, int start, int end, double* out) noexcept nogil:
    cdef const double* total = fitter.table.zeros
    if formula.nodes[start].end == end and formula.nodes[start].number == 1:
        return fitter.nodes[start].value
    while start < end:
        fitter.table.loops.sum(out, total, fitter.nodes[start].value, formula.nodes[start].number, fitter.table.rows)
        total, start = out, formula.nodes[start].end
    return total


cdef bint find_base(Fitter fitter, const Formula* formula, int i) noexcept nogil:
    cdef const Node* node = formula.nodes + i
    cdef Values* own = fitter.nodes + i
    cdef Py_ssize_t rows = fitter.table.rows
    cdef double* base = room_for(fitter, i, BASE)
    cdef int second
    if node.op == VARIABLE:
        own.base = fitter.table.columns[node.column]
        if node.number < 0 and fitter.table.has_zero[node.column]:
            return False
    elif node.op == GROUP:
        own.base = add_terms(fitter, formula, i + 1, node.end, base)
    else:
        own.base = base
        fitter.table.work += 10 + 1.2 * rows
        if is_pair(node):
            second = node[1].end
            own.argument = add_terms(fitter, formula, i + 1, second, room_for(fitter, i, ARGUMENT))
            fitter.nodes[second].argument = add_terms(
                fitter, formula, second, node.end, room_for(fitter, second, ARGUMENT)
            )
            kernels.primitive[node.op].vectors(base, own.argument, fitter.nodes[second].argument, rows)
        else:
            own.argument = add_terms(fitter, formula, i + 1, node.end, room_for(fitter, i, ARGUMENT))
            if node.op == LOG:
                fitter.table.take_size(base, own.argument, own.argument, rows)
                kernels.primitive[LOG].vectors(base, base, base, rows)
            else:
                kernels.primitive[node.op].vectors(base, own.argument, own.argument, rows)
    if node.is_free:
        fitter.table.take_log_of_size(room_for(fitter, i, LOGS), own.base, own.base, rows)
        own.centre = dot(fitter.table, room_for(fitter, i, LOGS), fitter.table.ones) / rows
        fitter.table.work += 10 + rows
    if fitter.is_tame and node.op == LOG and fitter.sign(own.argument) == CHANGES_SIGN:
        return False
    return not (fitter.is_tame and (node.is_free or node.number < 1) and fitter.sign(own.base) == CHANGES_SIGN)


cdef void raise_base(Fitter fitter, const Node* node, int i) noexcept nogil:
    cdef Values* own = fitter.nodes + i
    cdef double* power = room_for(fitter, i, VALUE)
    own.value = power
    if node.is_free:
        fitter.table.loops.any_power(
            power, own.base, room_for(fitter, i, LOGS), node.number, node.is_odd, fitter.table.rows
        )
        fitter.table.work += 0.8 * fitter.table.rows
    elif node.number == 1 and node.is_odd:
        own.value = own.base
    else:
        fitter.table.loops.simple_power(power, own.base, <int>(2 * node.number), node.is_odd, fitter.table.rows)


cdef void solve_outermost(Fitter fitter, Formula* formula) noexcept nogil:
    cdef double gradient[MOST_FREE]
    cdef double step[MOST_FREE]
    cdef Table* table = fitter.table
    cdef Py_ssize_t rows = table.rows
    cdef double* residuals = fitter.residuals
    cdef int k, i = 1
    memcpy(residuals, table.target, rows * sizeof(double))
    while i < formula.size:
        if formula.nodes[i].is_free:
            formula.nodes[i].number = 0
        else:
            table.loops.product(fitter.jacobian, table.scale, fitter.nodes[i].value, formula.nodes[i].number, rows)
            table.loops.sum(residuals, residuals, fitter.jacobian, -1, rows)
        i = formula.nodes[i].end
    for k in range(fitter.linear):
        table.loops.product(fitter.jacobian + k * rows, table.scale, fitter.nodes[fitter.free[k]].value, 1, rows)
    for attempt in range(2):
        multiply_out(fitter, fitter.outer_gram, fitter.linear if attempt else 0, fitter.linear, gradient)
        solve(fitter, fitter.outer_gram, fitter.linear, 0, gradient, step)
        for k in range(fitter.linear):
            formula.nodes[fitter.free[k]].number += step[k]
            table.loops.sum(residuals, residuals, fitter.jacobian + k * rows, -step[k], rows)
        formula.error = dot(table, residuals, residuals) / table.count
        if not formula.error < NEARLY_EXACT:
            return


cdef void multiply_out(Fitter fitter, double* gram, int first, int count, double* gradient) noexcept nogil:
    """Fill the normal equations of so many vectors. The products of those before `first` are there already."""
    cdef Py_ssize_t rows = fitter.table.rows
    cdef int k
    for k in range(first, count):
        fitter.table.loops.dots(gram + triangle(k), fitter.jacobian + k * rows, fitter.jacobian, k + 1, rows)
    fitter.table.loops.dots(gradient, fitter.residuals, fitter.jacobian, count, rows)
    fitter.table.work += (count * (count + 3) - first * first) * (1 + 0.02 * rows)


cdef double solve(
    Fitter fitter, const double* products, int count, double damping, const double* gradient, double* step
) noexcept nogil:
    """The damped step, by Cholesky's factorisation without roots. Return the squared error that it should take away."""
    cdef double unscaled[MOST_FREE]  # the row's entries, times their pivots
    cdef double inverses[MOST_FREE]  # of the pivots; 0 for a vector that the earlier ones express
    cdef double* row = fitter.factor
    cdef const double* other
    cdef double value, pivot, promised = 0
    cdef int i, j, k
    for i in range(count):
        other, pivot, step[i] = fitter.factor, products[i] * (1 if i < fitter.linear else 1 + damping), gradient[i]
        for j in range(i):
            value = products[j]
            for k in range(j):
                value -= unscaled[k] * other[k]
            unscaled[j], row[j] = value, value * inverses[j]
            pivot -= value * row[j]
            step[i] -= row[j] * step[j]
            other += j
        inverses[i] = 1 / pivot if pivot > DEPENDENT * products[i] else 0
        promised += step[i] * inverses[i] * step[i]
        row, products = row + i, products + i + 1
    for i in range(count):
        step[i] *= inverses[i]
    for i in range(count - 1, 0, -1):
        row -= i
        for k in range(i):
            step[k] -= row[k] * step[i]
    fitter.table.work += count * (20 + 0.15 * count * count)
    return promised


cdef void move(Fitter fitter, Formula* formula, const double* step) noexcept nogil:
    """Take a step. A term keeps its typical size when an exponent changes, so that units do not bend the valley."""
    cdef Node* node
    cdef int k
    for k in range(fitter.linear, fitter.count):
        formula.nodes[fitter.free[k]].number += step[k]
    for k in range(fitter.linear, fitter.count):
        node = formula.nodes + fitter.free[k]
        if node.op != TERM and node.depth > 2 and formula.nodes[node.parent].is_free:
            formula.nodes[node.parent].number *= gp_exp(-step[k] * fitter.nodes[fitter.free[k]].centre)


cdef bint differentiate(Fitter fitter, const Formula* formula, bint everywhere) noexcept nogil:
    """Find the slopes from the root down, and the Jacobian's vectors past the outermost terms'."""
    cdef Table* table = fitter.table
    cdef const Node* node
    cdef const Values* term
    cdef double* vector
    cdef int i, k
    if table.passes >= table.most_passes:
        return False
    table.passes += 1
    for i in range(1, formula.size):
        node = formula.nodes + i
        if node.depth == 1:
            fitter.nodes[i].slope = table.scale
        elif node.op != TERM and (everywhere or fitter.nodes[i].varies):
            find_slopes(fitter, formula, i)
    for k in range(fitter.linear, fitter.count):
        i, vector = fitter.free[k], fitter.jacobian + k * table.rows
        node = formula.nodes + i
        if node.op == TERM:
            table.loops.product(vector, fitter.nodes[i].slope, fitter.nodes[i].value, 1, table.rows)
            continue
        term = fitter.nodes + node.parent
        table.loops.sum(
            vector, room_for(fitter, i, LOGS), table.ones,
            -fitter.nodes[i].centre if formula.nodes[node.parent].is_free else 0, table.rows,
        )
        table.loops.product(vector, vector, term.value, formula.nodes[node.parent].number, table.rows)
        table.loops.product(vector, vector, term.slope, 1, table.rows)
    table.work += formula.size * (8 + 0.15 * table.rows)
    return True


cdef void find_slopes(Fitter fitter, const Formula* formula, int i) noexcept nogil:
    """Those of a factor's base, and of its terms."""
    cdef const Node* node = formula.nodes + i
    cdef const Node* term = formula.nodes + node.parent
    cdef Values* own = fitter.nodes + i
    cdef Py_ssize_t rows = fitter.table.rows
    cdef double* slope = room_for(fitter, i, SLOPE)
    cdef double* inner = slope
    cdef const double* other = own.argument
    cdef int k = node.parent + 1
    fitter.table.loops.sum(slope, fitter.table.zeros, fitter.nodes[node.parent].slope, term.number, rows)
    while k < term.end:
        if k != i:
            fitter.table.loops.product(slope, slope, fitter.nodes[k].value, 1, rows)
        k = formula.nodes[k].end
    if own.value != own.base:
        fitter.table.loops.base_adjoint(slope, slope, own.value, own.base, node.number, rows)
    own.slope = slope
    if node.op != VARIABLE and node.op != GROUP:
        inner = room_for(fitter, i, INNER_SLOPE)
        if is_pair(node):
            other = fitter.nodes[node[1].end].argument
        kernels.primitive[node.op].adjoint[0](inner, slope, own.argument, other, own.base, rows)
        fitter.table.work += 0.8 * rows
    k = i + 1
    while k < node.end:
        fitter.nodes[k].slope = inner
        k = formula.nodes[k].end
    if is_pair(node):
        inner = room_for(fitter, node[1].end, INNER_SLOPE)
        kernels.primitive[node.op].adjoint[1](inner, slope, own.argument, other, own.base, rows)
        fitter.nodes[node[1].end].slope = inner
