"""Edits that add to a formula, or change a part of it. A docstring says what the part u becomes, with g a block."""

from libc.math cimport copysign, fabs, floor, isfinite, sqrt

from gpbench.engine.edits.blocks cimport ONE, Choice, draw
from gpbench.engine.edits.editor cimport (
    ANY_FACTOR, ANY_FUNCTION, ANY_SUM, ANY_TERM, VARYING_TERM, Edit, is_chosen,
)
from gpbench.engine.edits.table cimport CHANGES_SIGN, Table
from gpbench.engine.edits.formula cimport (
    COS, EXP, GROUP, LOG, TERM, VARIABLE, Node, append, extend, gp_exp, gp_log, is_odd_number, is_simple, power_of,
    scale,
)
from gpbench.engine.kernels cimport ARITY, apply


# The share of a screened block's estimated number that it starts with. The estimate is right only once all the other
# numbers have moved, which is left to tuning.
cdef double START = 0.3
cdef double NEAR_ONE = 3  # the factor by which a first-order estimate may well be off
cdef double STEEPEST = 4  # of the exponents that a block comes in with
cdef double NEARLY_ZERO = 1e-9  # a free exponent that changes nothing yet
cdef double NUDGE = 0.01  # of an argument, for finite differences
cdef int MOST_RELAXED = 10  # columns that get a free exponent in one term
cdef double[8] GROUP_EXPONENTS = [1, 1, -1, -1, -1, -0.5, 0.5, -2]


# The edits, and how often each is tried. Those of a term come first, and only they are tried on the editor's focus.
cdef Edit[6] SCREENED = [
    multiply_by_best_power, multiply_by_best_change, multiply_by_best_bend, add_best, shift_by_best, raise_to_best,
]
cdef int[6] SCREENED_WEIGHTS = [2, 4, 2, 3, 1, 1]
cdef Edit[6] BLIND = [wrap, attach, swap_function, replace_factor, change_exponent, change_number]
cdef int[6] BLIND_WEIGHTS = [7, 2, 2, 2, 2, 1]


cdef bint insert_best(Editor editor) noexcept nogil:
    """Put in, at a random place, the block that screening finds best there."""
    return SCREENED[draw(editor.random, SCREENED_WEIGHTS, 3 if editor.focus else 6)](editor)


cdef bint change_blindly(Editor editor) noexcept nogil:
    return BLIND[draw(editor.random, BLIND_WEIGHTS, 2 if editor.focus else 6)](editor)


cdef bint add_best(Editor editor) noexcept nogil:
    """u + c g"""
    cdef int site = editor.pick(ANY_SUM)
    cdef Choice choice = editor.blocks.best(editor.fitter, editor.fitter.nodes[site + 1].slope, False)
    if choice.block < 0:
        return False
    editor.copy(0, site + 1)
    add_term(editor, editor.nodes[site].depth + 1, choice)
    return editor.finish(site + 1)


cdef void add_term(Editor editor, int depth, Choice choice) noexcept nogil:
    append(editor.child, depth, TERM, first_value(editor, choice.coefficient, START * choice.coefficient))
    editor.blocks.write(editor.child, depth + 1, choice.block, 1)


cdef double first_value(Editor editor, double estimate, double start) noexcept nogil:
    """For a new coefficient. One that is estimated near ±1 may well be that, and then costs no free number."""
    if 1 / NEAR_ONE < fabs(estimate) < NEAR_ONE and editor.random.unit() < editor.blocks.natural / 2:
        return copysign(1, estimate)
    return start


cdef Choice best_beside(Editor editor, int term, bint in_logs) noexcept nogil:
    """The best block to change a term in proportion to."""
    cdef Table* table = editor.fitter.table
    table.loops.product(
        &editor.scratch[0], editor.fitter.nodes[term].slope, editor.fitter.nodes[term].value,
        editor.nodes[term].number, table.rows,
    )
    return editor.blocks.best(editor.fitter, &editor.scratch[0], in_logs)


cdef bint multiply_by_best_power(Editor editor) noexcept nogil:
    """u g**c"""
    cdef int site = editor.pick(ANY_TERM)
    cdef Choice choice = best_beside(editor, site, True)
    cdef double exponent = min(max(choice.coefficient, -STEEPEST), STEEPEST)
    if choice.block < 0:
        return False
    if editor.one_in(3):
        exponent *= editor.random.unit()
    elif editor.one_in(2):
        exponent = floor(2 * exponent + 0.5) / 2 or copysign(0.5, exponent)
    else:
        exponent = floor(exponent + 0.5) or copysign(1, exponent)
    keep_size(editor, editor.copy(0, site + 1), gp_exp(exponent * editor.blocks.blocks[choice.block].centre))
    editor.blocks.write(editor.child, editor.nodes[site].depth + 1, choice.block, exponent)
    return editor.finish(site + 1)


cdef void keep_size(Editor editor, Node* term, double growth) noexcept nogil:
    """Undo what an edit multiplies a term by, unless the term is left without a free number."""
    if isfinite(growth) and growth and (term.is_free or editor.random.unit() > editor.blocks.natural):
        scale(term, 1 / growth)


cdef bint multiply_by_best_change(Editor editor) noexcept nogil:
    """u g, u exp(c g), or u (1 + c g) to a simple power"""
    cdef int site = editor.pick(VARYING_TERM), kind = editor.random.below(6)
    if site < 0:
        return False
    cdef Choice choice = best_beside(editor, site, False)
    cdef int depth = editor.nodes[site].depth
    cdef double exponent = 1 if kind == 1 else GROUP_EXPONENTS[editor.random.below(8)]
    cdef Node* term = editor.copy(0, site + 1)
    if choice.block < 0:
        return False
    if kind == 0:
        keep_size(editor, term, editor.blocks.value(choice.block, editor.row))
        editor.blocks.write(editor.child, depth + 1, choice.block, 1)
        return editor.finish(site + 1)
    append(editor.child, depth + 1, EXP if kind == 1 else GROUP, exponent)
    if kind != 1:
        append(editor.child, depth + 2, TERM, 1)
    add_term(editor, depth + 2, Choice(choice.block, choice.coefficient / exponent))
    return editor.finish(site + 1)


cdef struct Bend:
    # Near its origin, a function f gives (f(origin + v) - offset) / (slope v) = 1 + curvature v**(1 / root).
    # An even one has no slope, and gives f(v) = 1 + curvature v**2.
    double origin, offset, slope, curvature, root


cdef Bend bend_of(int op) noexcept nogil:
    """By finite differences, so that it holds for a user's function too."""
    cdef double origin = 1 if op == LOG else 0, value = apply(op, origin, 0)
    cdef double ahead = (apply(op, origin + NUDGE, 0) - value) / NUDGE
    cdef double behind = (value - apply(op, origin - NUDGE, 0)) / NUDGE
    cdef double slope = (apply(op, origin + NUDGE * NUDGE, 0) - value) / (NUDGE * NUDGE)
    if fabs(ahead + behind) < NEARLY_ZERO:
        return Bend(origin, 0, 0, ahead / (value * NUDGE), 0.5)
    if fabs(ahead - behind) < NEARLY_ZERO:  # it is odd
        return Bend(origin, value, slope, (ahead / slope - 1) / (NUDGE * NUDGE), 0.5)
    return Bend(origin, value, slope, (ahead - behind) / (2 * NUDGE * slope), 1)


cdef bint multiply_by_best_bend(Editor editor) noexcept nogil:
    """u ((f(v) - f(0)) / v)**e, with v a multiple of g or of its root. For a small v, each f gives u (1 + c g)."""
    cdef int site = editor.pick(VARYING_TERM), op = editor.blocks.any_function()
    if site < 0 or ARITY[op] != 1:
        return False
    cdef Choice choice = best_beside(editor, site, False)
    if choice.block <= ONE:
        return False
    cdef int depth = editor.nodes[site].depth
    cdef Bend bend = bend_of(op)
    cdef double exponent = 2 if editor.one_in(6) else 1
    cdef double weight = START * choice.coefficient / (exponent * bend.curvature)
    if bend.root == 1 and editor.one_in(2):
        exponent, weight = -exponent, -weight
    elif bend.root != 1:  # a square has one sign, so the exponent must give the change its own
        exponent = copysign(exponent, weight * editor.blocks.value(choice.block, editor.row))
        weight = sqrt(fabs(weight))
    weight = first_value(editor, weight, weight)
    cdef Node* term = editor.copy(0, site + 1)
    if bend.slope:
        scale(term, power_of(weight * bend.slope, -exponent, is_odd_number(exponent)))
        editor.blocks.write(editor.child, depth + 1, choice.block, -bend.root * exponent)
    append(editor.child, depth + 1, GROUP, exponent)
    append(editor.child, depth + 2, TERM, -bend.offset)
    append(editor.child, depth + 2, TERM, 1)
    append(editor.child, depth + 3, op, 1)
    append(editor.child, depth + 4, TERM, bend.origin)
    append(editor.child, depth + 4, TERM, weight)
    editor.blocks.write(editor.child, depth + 5, choice.block, bend.root)
    return editor.finish(site + 1)


cdef bint raise_to_best(Editor editor) noexcept nogil:
    """b**(e + c g) or b**(c g) for a factor b**e, which is written with exp and log"""
    cdef int site = editor.pick(ANY_FACTOR)
    if site < 0 or editor.nodes[site].op == EXP:
        return False
    cdef const Node* factor = editor.nodes + site
    cdef Table* table = editor.fitter.table
    cdef double* slope = &editor.scratch[0]
    cdef bint stays = editor.one_in(2)
    table.take_log_of_size(slope, editor.fitter.nodes[site].base, slope, table.rows)
    table.loops.product(slope, slope, editor.fitter.nodes[site].base, 1, table.rows)
    table.loops.product(slope, slope, editor.fitter.nodes[site].slope, 1 / factor.number, table.rows)
    cdef Choice choice = editor.blocks.best(editor.fitter, slope, False)
    if choice.block <= ONE:
        return False
    if not stays:
        choice.coefficient = factor.number / editor.blocks.value(choice.block, editor.row) / START
    editor.copy(0, factor.end if stays else site)
    append(editor.child, factor.depth, EXP, 1)
    add_term(editor, factor.depth + 1, choice)
    append(editor.child, factor.depth + 2, LOG, 1)
    append(editor.child, factor.depth + 3, TERM, 1)
    cdef Node* base = extend(editor.child, editor.nodes, site, factor.end, 4)
    base.number, base.is_free, base.is_odd = 1, False, True
    return editor.finish(factor.end)


cdef bint shift_by_best(Editor editor) noexcept nogil:
    """(b + c g) for a factor's base b, in one place or in all where it stands"""
    cdef int i, done = 0, site = editor.pick(ANY_FACTOR)
    cdef Table* table = editor.fitter.table
    cdef double* slope = &editor.scratch[0]
    cdef bint everywhere = editor.one_in(2)
    cdef Node* base
    if site < 0 or editor.nodes[site].op == GROUP:
        return False
    table.loops.sum(slope, table.zeros, table.zeros, 0, table.rows)
    for i in range(editor.parent.size):
        if i == site or (everywhere and editor.nodes[i].key == editor.nodes[site].key):
            table.loops.sum(slope, slope, editor.fitter.nodes[i].slope, 1, table.rows)
    cdef Choice choice = editor.blocks.best(editor.fitter, slope, False)
    if choice.block < 0:
        return False
    for i in range(editor.parent.size):
        if i >= done and (i == site or (everywhere and editor.nodes[i].key == editor.nodes[site].key)):
            base = editor.copy(done, i + 1)
            base.op, base.column, done = GROUP, 0, editor.nodes[i].end
            append(editor.child, base.depth + 1, TERM, 1)
            base = extend(editor.child, editor.nodes, i, done, 2)
            base.number, base.is_free, base.is_odd = 1, False, True
            add_term(editor, editor.nodes[i].depth + 1, choice)
    return editor.finish(done)


cdef struct Wrapping:
    # u becomes (op(weight u**inner + inside) + outside)**outer.
    int op
    double weight, inner, inside, outside, outer


cdef bint wrap(Editor editor) noexcept nogil:
    """Put a function around some of a term's factors. They may also stay beside it."""
    cdef int place, site = editor.pick(VARYING_TERM)
    if site < 0:
        return False
    cdef int k = site + 1, depth = editor.nodes[site].depth
    cdef unsigned long long chosen = editor.subset(site, 1)
    cdef bint stays = editor.one_in(5)
    cdef double product = 1
    for place in range(editor.nodes[site].children):
        if is_chosen(chosen, place):
            product *= editor.value(k)
        k = editor.nodes[k].end
    cdef Wrapping wrapping = any_wrapping(editor, product, stays)
    keep_size(editor, editor.copy(0, site + 1), wrapped(&wrapping, product) / (1 if stays else product))
    editor.copy_children(site, ~0ULL if stays else ~chosen, 0, 1)
    append(editor.child, depth + 1, GROUP, wrapping.outer)
    append(editor.child, depth + 2, TERM, wrapping.outside)
    append(editor.child, depth + 2, TERM, 1)
    append(editor.child, depth + 3, wrapping.op, 1)
    append(editor.child, depth + 4, TERM, wrapping.weight)
    append(editor.child, depth + 5, GROUP, wrapping.inner)
    append(editor.child, depth + 6, TERM, 1)
    editor.copy_children(site, chosen, 6, 1)
    append(editor.child, depth + 4, TERM, wrapping.inside)
    return editor.finish(editor.nodes[site].end)


cdef Wrapping any_wrapping(Editor editor, double value, bint stays) noexcept nogil:
    """For a part that has this value on the editor's row."""
    cdef int op = GROUP if editor.one_in(4) else editor.blocks.any_function()
    cdef double exponent = editor.blocks.any_exponent() if editor.one_in(3) else 1
    cdef Wrapping wrapping = Wrapping(op, 1 if editor.one_in(2) else -1, 1 / exponent, 0, 0, exponent)
    cdef double size = power_of(value, wrapping.inner, False)
    if not editor.blocks.takes_as_it_is(gp_log(size)):
        wrapping.weight = editor.blocks.any_scale(op) / size
    if ARITY[op] == 2 or (op == LOG and not editor.one_in(3)):  # a GROUP is among the first
        wrapping.inside = 1
    elif op != EXP and editor.one_in(5):
        wrapping.inside = editor.blocks.any_scale(GROUP)
    if op == GROUP and (stays or editor.one_in(2)):
        wrapping.outer = GROUP_EXPONENTS[editor.random.below(8)]
    if (op == EXP or op == COS) and editor.one_in(2):  # with -1, the function starts at 0
        wrapping.outside = 1 if editor.one_in(3) else -1
    return wrapping


cdef double wrapped(const Wrapping* wrapping, double value) noexcept nogil:
    value = wrapping.weight * power_of(value, wrapping.inner, is_odd_number(wrapping.inner))
    if ARITY[wrapping.op] == 1:
        value += wrapping.inside
    value = apply(wrapping.op, value, wrapping.inside) + wrapping.outside
    return power_of(value, wrapping.outer, is_odd_number(wrapping.outer))


cdef bint swap_function(Editor editor) noexcept nogil:
    cdef int site = editor.pick(ANY_FUNCTION if editor.one_in(2) else ANY_SUM), op = editor.blocks.any_function()
    if site <= 0 or op == editor.nodes[site].op:
        return False
    editor.copy(0, site + 1).op = op
    return editor.finish(site + 1)


cdef bint replace_factor(Editor editor) noexcept nogil:
    """Put a random block in a base's place, and perhaps in every later place where that stands."""
    cdef int i, site = editor.pick(ANY_FACTOR), block = editor.blocks.any_cheap()
    if site < 0:
        return False
    cdef const Node* old = editor.nodes + site
    cdef double growth = power_of(editor.blocks.value(block, editor.row), old.number, old.is_odd) / editor.value(site)
    cdef int done = site
    editor.copy(0, site)
    keep_size(editor, editor.child.nodes + old.parent, growth)
    for i in range(site, editor.parent.size if editor.one_in(2) else site + 1):
        if i >= done and editor.nodes[i].key == old.key:
            editor.copy(done, i)
            editor.blocks.write(editor.child, editor.nodes[i].depth, block, editor.nodes[i].number)
            done = editor.nodes[i].end
    return editor.finish(done)


cdef bint change_number(Editor editor) noexcept nogil:
    """Free a coefficient, turn its sign, or move it further than tuning would."""
    cdef int site = editor.pick(ANY_TERM)
    cdef Node* term = editor.copy(0, site + 1)
    if term.depth == 1:
        return False
    if not term.is_free and editor.one_in(2):
        term.is_free = True
    else:
        scale(term, -1 if editor.one_in(3) else editor.blocks.any_scale(GROUP))
    return editor.finish(site + 1)


cdef bint change_exponent(Editor editor) noexcept nogil:
    cdef int site = editor.pick(ANY_FACTOR)
    if site < 0:
        return False
    cdef Node* factor = editor.copy(0, site + 1)
    if not factor.is_free and editor.one_in(2):
        free_exponent(editor, factor, site)
        return editor.finish(site + 1)
    factor.number = editor.blocks.any_exponent() * (factor.number if editor.one_in(2) else 1)
    if editor.one_in(4):
        factor.number = copysign(1, editor.nodes[site].number)
    factor.is_free = not is_simple(factor.number)
    factor.is_odd = is_odd_number(factor.number) and not (editor.blocks.grammar.has_abs and editor.one_in(4))
    keep_size(
        editor, editor.child.nodes + factor.parent,
        power_of(editor.fitter.nodes[site].base[editor.row], factor.number, factor.is_odd) / editor.value(site),
    )
    return editor.finish(site + 1)


cdef void free_exponent(Editor editor, Node* factor, int site) noexcept nogil:
    factor.is_free = factor.op != EXP
    if factor.is_free and factor.is_odd and editor.fitter.sign(editor.fitter.nodes[site].base) > CHANGES_SIGN:
        factor.is_odd = False


cdef bint attach(Editor editor) noexcept nogil:
    """Multiply a term by a random block, divide it by one, or add one to a sum."""
    cdef int block = editor.blocks.any_cheap(), site = editor.pick(ANY_SUM if editor.one_in(3) else ANY_TERM)
    cdef double sign = copysign(1, editor.random.unit() - 0.5)
    cdef Node* node = editor.copy(0, site + 1)
    if node.op == TERM:
        keep_size(editor, node, power_of(editor.blocks.value(block, editor.row), sign, True))
        editor.blocks.write(editor.child, node.depth + 1, block, sign)
    else:
        append(editor.child, node.depth + 1, TERM, sign)
        editor.blocks.write(editor.child, node.depth + 2, ONE if editor.one_in(3) else block, 1)
    return editor.finish(site + 1)


cdef int bracket(Editor editor) noexcept nogil:
    """Make one term of some of a sum's, so that edits of a term reach them together. Return it, or 0."""
    cdef int site = editor.pick(ANY_SUM), depth = editor.nodes[site].depth
    if editor.nodes[site].children < 2:
        return 0
    cdef unsigned long long chosen = editor.subset(site, 2)
    editor.copy(0, site + 1)
    append(editor.child, depth + 1, TERM, 1).is_free = site == 0
    append(editor.child, depth + 2, GROUP, 1)
    editor.copy_children(site, chosen, 2, 1)
    editor.copy_children(site, ~chosen, 0, 1)
    editor.finish(editor.nodes[site].end)
    return site + 1


cdef void relax(Editor editor) noexcept nogil:
    """Give one term, or each, a free power of every column. A long product is then found by tuning alone."""
    cdef int i, site = editor.pick(ANY_TERM) if editor.one_in(2) else 0
    cdef const Node* node
    for i in range(editor.parent.size):
        node = editor.nodes + i
        editor.copy(i, i + 1)
        if node.op == TERM and is_relaxed(editor, i, site):
            editor.last().is_free = True
            add_free_powers(editor, i)
        elif i and node.op != TERM and is_relaxed(editor, node.parent, site):
            free_exponent(editor, editor.last(), i)


cdef bint is_relaxed(Editor editor, int term, int site) noexcept nogil:
    cdef const Node* node = editor.nodes + term
    if site:
        return term == site
    # The term that fixes a group's scale stays, or the group and the term around it would trade factors.
    return node.children > 0 and (node.is_free or editor.nodes[node.parent].op != GROUP)


cdef void add_free_powers(Editor editor, int term) noexcept nogil:
    cdef int block, k, column, count = editor.blocks.leaves - 1
    cdef int first = editor.random.below(count) if count else 0
    for block in range(min(count, MOST_RELAXED)):
        column, k = editor.blocks.blocks[1 + (first + block) % count].left, term + 1
        while k < editor.nodes[term].end and not (editor.nodes[k].op == VARIABLE and editor.nodes[k].column == column):
            k = editor.nodes[k].end
        if k == editor.nodes[term].end and not editor.fitter.table.has_zero[column]:
            append(editor.child, editor.nodes[term].depth + 1, VARIABLE, NEARLY_ZERO).column = column
