"""Edits that take a part or a free number from a formula, and those that only write it another way."""

from libc.math cimport M_PI, copysign, fabs, floor

from gpbench.engine.edits.blocks cimport draw
from gpbench.engine.edits.editor cimport (
    ANY_FACTOR, ANY_FREE, ANY_FUNCTION, ANY_GROUP, ANY_SUM, ANY_TERM, Edit, is_chosen,
)
from gpbench.engine.edits.table cimport CHANGES_SIGN
from gpbench.engine.edits.formula cimport (
    COS, GROUP, SIN, TERM, Node, append, extend, gp_exp, is_odd_number, is_simple, is_sum,
    power_of, rescale_group, scale,
)

cdef double ALIKE = 0.02  # two numbers that differ by a smaller share may well be one


# The edits, and how often each is tried.
cdef Edit[4] SHRINKING = [drop_term, drop_factor, fix_number, unwrap]
cdef int[4] SHRINKING_WEIGHTS = [4, 3, 3, 2]
cdef Edit[4] REARRANGING = [factor_out, multiply_out, move_factors, rescale]
cdef int[4] REARRANGING_WEIGHTS = [3, 2, 2, 1]


cdef bint shrink(Editor editor) noexcept nogil:
    return SHRINKING[draw(editor.random, SHRINKING_WEIGHTS, 4)](editor)


cdef bint rearrange(Editor editor) noexcept nogil:
    return REARRANGING[draw(editor.random, REARRANGING_WEIGHTS, 4)](editor)


cdef bint drop_term(Editor editor) noexcept nogil:
    """Drop a term, or leave a constant in its place."""
    cdef int site = editor.pick(ANY_TERM)
    cdef const Node* term = editor.nodes + site
    editor.copy(0, site)
    if term.children and editor.one_in(4):
        append(editor.child, term.depth, TERM, term.number * editor.value(site))
    return editor.finish(term.end)


cdef bint drop_factor(Editor editor) noexcept nogil:
    cdef int site = editor.pick(ANY_FACTOR)
    if site < 0:
        return False
    editor.copy(0, site)
    make_up(editor, editor.nodes[site].parent, editor.value(site))
    return editor.finish(editor.nodes[site].end)


cdef void make_up(Editor editor, int term, double loss) noexcept nogil:
    """Multiply a term that the child has by what an edit takes from it, unless it is left without a free number."""
    if loss and (editor.nodes[term].is_free or editor.one_in(2)):
        scale(editor.child.nodes + term, loss)


cdef bint unwrap(Editor editor) noexcept nogil:
    """Take a function off its argument, or leave only some part of that."""
    cdef int site = editor.pick(ANY_FUNCTION if editor.one_in(2) else ANY_SUM)
    if site <= 0 or not is_sum(editor.nodes + site):
        return False
    cdef const Node* old = editor.nodes + site
    cdef int part = site if old.op != GROUP and editor.one_in(2) else site + editor.random.below(old.end - site)
    cdef double base = editor.value(part) if part != site else 0
    editor.copy(0, site + 1).op = GROUP
    if part == site:
        if old.op == GROUP:
            return False
        base = editor.fitter.nodes[site].argument[editor.row]
        editor.copy(site + 1, old.end)
    else:
        append(editor.child, old.depth + 1, TERM, 1)
        if editor.nodes[part].op == TERM:
            editor.copy_children(part, ~0ULL, old.depth + 1 - editor.nodes[part].depth, 1)
        else:
            extend(editor.child, editor.nodes, part, editor.nodes[part].end, old.depth + 2 - editor.nodes[part].depth)
    make_up(editor, old.parent, editor.value(site) / power_of(base, old.number, old.is_odd))
    return editor.finish(old.end)


cdef bint fix_number(Editor editor) noexcept nogil:
    """Make a coefficient ±1, round an exponent, or take whole quarter turns for a phase."""
    cdef int site = editor.pick(ANY_FREE)
    if site < 0:
        return False
    cdef Node* node = editor.copy(0, site + 1)
    cdef Node* above = editor.child.nodes + node.parent
    cdef double quarters
    if node.op != TERM:
        fix_exponent(editor.child, editor.fitter, site, nearest(node.number, 1 if editor.one_in(2) else 0.5))
    elif node.children == 0 and (above.op == SIN or above.op == COS) and not editor.one_in(4):
        quarters = nearest(node.number / (M_PI / 2), 1) + (above.op == COS)
        above.op, node.number = COS if is_odd_number(quarters) else SIN, 0
        if above.is_odd and is_odd_number(floor(quarters / 2)):
            scale(editor.child.nodes + above.parent, -1)
    else:
        node.number, node.is_free = copysign(1, node.number), False
    return editor.finish(site + 1)


cdef inline double nearest(double number, double step) noexcept nogil:
    return step * floor(number / step + 0.5)


cdef void fix_exponent(Formula* formula, Fitter fitter, int i, double exponent) noexcept nogil:
    cdef Node* factor = formula.nodes + i
    if not is_simple(exponent):
        return
    if formula.nodes[factor.parent].is_free:
        scale(formula.nodes + factor.parent, gp_exp((factor.number - exponent) * fitter.nodes[i].centre))
    if fitter.sign(fitter.nodes[i].base) != CHANGES_SIGN:
        if fitter.nodes[i].base[0] < 0 and factor.is_odd != is_odd_number(exponent):
            scale(formula.nodes + factor.parent, -1)
        factor.is_odd = is_odd_number(exponent)
    factor.number, factor.is_free = exponent, False


cdef bint round_numbers(Formula* formula, Fitter fitter, double tolerance, bint outermost) noexcept nogil:
    """Fix each exponent this near to a whole one, or half as near to a half, and each coefficient far nearer to ±1.

    The fitter has just tuned the formula. Return whether anything changed.
    """
    cdef Node* node
    cdef bint changed = False
    cdef int i
    for i in range(formula.size - 1, 0, -1):
        node = formula.nodes + i
        if not node.is_free:
            continue
        if node.op == TERM:
            if fabs(fabs(node.number) - 1) < tolerance / 8 and (outermost or node.depth > 1):
                node.number, node.is_free = copysign(1, node.number), False
        elif fabs(node.number - nearest(node.number, 1)) <= tolerance:
            fix_exponent(formula, fitter, i, nearest(node.number, 1))
        elif fabs(node.number - nearest(node.number, 0.5)) <= tolerance / 2:
            fix_exponent(formula, fitter, i, nearest(node.number, 0.5))
        changed |= not node.is_free
    return changed


cdef bint factor_out(Editor editor) noexcept nogil:
    """Take out of some terms what they have in common: a factor, or a coefficient."""
    cdef int k, place, shared, site = editor.pick(ANY_TERM)
    cdef const Node* lead = editor.nodes + site
    cdef const Node* above = editor.nodes + lead.parent
    cdef unsigned long long chosen = 0
    if above.children < 2 or above.children > 64 or not is_sum(above):
        return False
    shared = 0 if not lead.children or editor.one_in(4) else child_of(editor, site)
    k = lead.parent + 1
    for place in range(above.children):
        if shared:
            chosen |= <unsigned long long>(held(editor, k, shared) != 0) << place
        else:
            chosen |= <unsigned long long>(fabs(fabs(editor.nodes[k].number / lead.number) - 1) < ALIKE) << place
        k = editor.nodes[k].end
    if not chosen & (chosen - 1):  # fewer than two
        return False
    editor.copy(0, lead.parent + 1)
    editor.copy_children(lead.parent, ~chosen, 0, 1)
    extend(editor.child, editor.nodes, site, site + 1, 0)
    copy_common(editor, site, chosen, 0, 1)
    append(editor.child, lead.depth + 1, GROUP, 1)
    k = lead.parent + 1
    for place in range(above.children):
        if is_chosen(chosen, place):
            copy_relative(editor, k, lead.number, 2)
            copy_common(editor, site, chosen, 2, -1)
        k = editor.nodes[k].end
    return editor.finish(above.end)


cdef int child_of(Editor editor, int node) noexcept nogil:
    cdef int k = node + 1
    for _ in range(editor.random.below(editor.nodes[node].children)):
        k = editor.nodes[k].end
    return k


cdef double held(Editor editor, int term, int factor) noexcept nogil:
    """The exponent of a factor's base in a term, if it is of the same sign, and otherwise 0."""
    cdef const Node* wanted = editor.nodes + factor
    cdef const Node* own = editor.nodes + term + 1
    while own < editor.nodes + editor.nodes[term].end:
        if own.key == wanted.key and own.number * wanted.number > 0:
            return own.number
        own = editor.nodes + own.end
    return 0


cdef void copy_common(Editor editor, int lead, unsigned long long chosen, int deeper, double power) noexcept nogil:
    """Give the child the factors that the chosen terms all hold, or their reciprocals."""
    cdef int term, place, k = lead + 1, above = editor.nodes[lead].parent
    cdef double exponent
    cdef Node* factor
    while k < editor.nodes[lead].end:
        exponent, term = editor.nodes[k].number, above + 1
        for place in range(editor.nodes[above].children):
            if is_chosen(chosen, place) and fabs(held(editor, term, k)) < fabs(exponent):
                exponent = held(editor, term, k)
            term = editor.nodes[term].end
        if exponent and is_simple(exponent):
            factor = extend(editor.child, editor.nodes, k, editor.nodes[k].end, deeper)
            factor.number, factor.is_free, factor.is_odd = power * exponent, False, is_odd_number(exponent)
        k = editor.nodes[k].end


cdef void copy_relative(Editor editor, int term, double unit, int deeper) noexcept nogil:
    """Give the child a term over a number. If it is nearly that number, it becomes ±1."""
    cdef Node* copy = extend(editor.child, editor.nodes, term, editor.nodes[term].end, deeper)
    copy.number /= unit
    copy.is_free = not fabs(fabs(copy.number) - 1) < ALIKE
    if not copy.is_free:
        copy.number = copysign(1, copy.number)


cdef bint multiply_out(Editor editor) noexcept nogil:
    """Multiply each term of a group by the rest of the term around it. A higher power loses one of its copies."""
    cdef int k, site = editor.pick(ANY_GROUP)
    if site < 0 or editor.nodes[site].is_free or editor.nodes[site].number < 1:
        return False
    cdef const Node* group = editor.nodes + site
    cdef const Node* term = editor.nodes + group.parent
    cdef Node* copy
    editor.copy(0, group.parent)
    k = site + 1
    while k < group.end:
        copy = extend(editor.child, editor.nodes, k, editor.nodes[k].end, -2)
        scale(copy, term.number)
        editor.copy(group.parent + 1, site)
        copy = extend(editor.child, editor.nodes, site, term.end, 0)
        copy.number, copy.is_odd = group.number - 1, not group.is_odd
        k = editor.nodes[k].end
    return editor.finish(term.end)


cdef bint move_factors(Editor editor) noexcept nogil:
    """Divide a group's terms by factors of one of them, or by a neighbour's reciprocal, and make up for it outside."""
    cdef int k, place, site = editor.pick(ANY_GROUP)
    if site < 0 or editor.nodes[site].is_free:
        return False
    cdef const Node* group = editor.nodes + site
    cdef bint inward = editor.one_in(3)
    cdef int source = group.parent if inward else child_of(editor, site)
    if editor.nodes[source].children == 0:
        return False
    cdef unsigned long long chosen = editor.subset(source, 1)
    cdef double power = -1 / group.number if inward else 1
    k = source + 1
    for place in range(editor.nodes[source].children):
        if k == site:
            chosen &= ~(1ULL << place % 64)
        k = editor.nodes[k].end
    editor.copy(0, site)
    copy_power(editor, source, chosen, group.depth, power * group.number)
    editor.copy(site, site + 1)
    k = site + 1
    while k < group.end:
        editor.copy(k, editor.nodes[k].end)
        copy_power(editor, source, chosen, group.depth + 2, -power)
        k = editor.nodes[k].end
    return editor.finish(group.end)


cdef void copy_power(Editor editor, int term, unsigned long long chosen, int depth, double exponent) noexcept nogil:
    append(editor.child, depth, GROUP, exponent)
    append(editor.child, depth + 1, TERM, 1)
    editor.copy_children(term, chosen, depth + 1 - editor.nodes[term].depth, 1)


cdef bint rescale(Editor editor) noexcept nogil:
    """Let another of a group's terms fix its scale."""
    cdef int site = editor.pick(ANY_GROUP)
    if site < 0:
        return False
    editor.finish(0)
    rescale_group(editor.child, site, fabs(editor.nodes[child_of(editor, site)].number))
    return True
