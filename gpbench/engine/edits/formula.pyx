"""Keeps a formula free of needless nodes and numbers, and says how long its description is."""

from libc.math cimport NAN, copysign, isfinite
from libc.string cimport memmove

from gpbench.engine.kernels cimport apply

from gpbench.engine.kernels import OPCODES
from gpbench.engine.random import derive_seed

# The length of a description, in nats. Each price is about the logarithm of the number of choices that it settles.
cdef double TERM_NATS = 1, GROUP_NATS = 1, FUNCTION_NATS = 2.5
cdef double REPEAT_NATS = 2.5  # for a part that stands earlier in the formula, which need only be pointed to
cdef double FREE_EXPONENT_NATS = 3  # besides its number, since most laws have none
cdef double DIVISOR_NATS = 0.3, SQUARE_NATS = 1, ROOT_NATS = 1.5
cdef double POWER_NATS = 1.3, UNIT_OF_POWER_NATS = 0.3, HALF_NATS = 1  # for any other simple exponent
cdef double ABS_NATS = 4
cdef double UNIT_NATS = 2  # for an outermost coefficient of ±1, which fits by luck as often as a free number would
cdef double COEFFICIENT_NATS = 0.1  # only breaks a tie: c + x has two nodes fewer than 1 + c*x


# A hash of each op's name. Its number would depend on which primitives the process has defined before.
cdef uint64_t NAMES[OP_COUNT]
NAMES[TERM], NAMES[VARIABLE] = derive_seed("term"), derive_seed("variable")


cdef void name_functions(functions) except *:
    for function in functions:
        NAMES[<int>OPCODES[function]] = derive_seed(function)


name_functions(OPCODES)


cdef void link(Formula* formula) noexcept nogil:
    find_families(formula)
    find_hashes(formula)


cdef void find_families(Formula* formula) noexcept nogil:
    cdef short latest[CAPACITY]
    cdef Node* node
    cdef int i
    latest[0] = formula.nodes[0].parent = formula.nodes[0].children = 0
    formula.nodes[0].end = formula.size
    for i in range(1, formula.size):
        node = formula.nodes + i
        latest[node.depth] = i
        node.parent, node.end, node.children = latest[node.depth - 1], i + 1, 0
        formula.nodes[node.parent].children += 1
    for i in range(formula.size - 1, 0, -1):
        node = formula.nodes + formula.nodes[i].parent
        node.end = max(node.end, formula.nodes[i].end)


cdef void find_hashes(Formula* formula) noexcept nogil:
    """The order of terms and of factors changes none."""
    cdef Node* node
    cdef Node* above
    cdef uint64_t number
    cdef int i
    for i in range(formula.size):
        node = formula.nodes + i
        node.key = node.shape = NAMES[node.op] + <uint64_t>node.column * 0x9e3779b97f4a7c15ULL
    for i in range(formula.size - 1, 0, -1):
        node = formula.nodes + i
        above = formula.nodes + node.parent
        if is_pair(above):
            above.key, above.shape = mixed(above.key), mixed(above.shape)
        number = mixed(gp_bits(node.number))
        above.key += mixed(node.key + node.is_odd + number)
        above.shape += mixed(node.shape + node.is_odd + (0 if node.is_free else number))


cdef bint tidy(Formula* formula) noexcept nogil:
    """Fold constants, open needless groups and join like parts. Return whether it is a whole formula."""
    cdef int i
    if formula.size > CAPACITY:
        return False
    while apply_rule(formula) or join_twins(formula):
        pass
    for i in range(formula.size):
        if not isfinite(formula.nodes[i].number) or (is_pair(formula.nodes + i) and formula.nodes[i].children != 2):
            return False
    return formula.size > 1


cdef bint apply_rule(Formula* formula) noexcept nogil:
    """Apply one, if any fits. The innermost nodes come first."""
    cdef int i
    find_families(formula)
    for i in range(formula.size - 1, 0, -1):
        if tidy_term(formula, i) if formula.nodes[i].op == TERM else tidy_factor(formula, i):
            return True
    return False


cdef bint join_twins(Formula* formula) noexcept nogil:
    """Join two siblings that differ only in their own numbers, if there are any."""
    cdef Node* node
    cdef int i, k
    find_hashes(formula)
    for i in range(formula.size - 1, 0, -1):
        node, k = formula.nodes + i, twin(formula, i)
        if k and not is_pair(formula.nodes + node.parent):
            node.number += formula.nodes[k].number
            node.is_free |= formula.nodes[k].is_free | (node.op == TERM) | (not is_simple(node.number))
            node.is_odd ^= formula.nodes[k].is_odd
            remove(formula, k, formula.nodes[k].end)
            return True
    return False


cdef bint tidy_term(Formula* formula, int i) noexcept nogil:
    cdef Node* term = formula.nodes + i
    if is_pair(formula.nodes + term.parent):
        return False
    if term.number == 0:
        remove(formula, i, term.end)
        return True
    if term.children == 1 and term[1].op == GROUP and term[1].number == 1 and term[1].is_odd and not term[1].is_free:
        if not term.is_free or fixed_terms(formula, i + 1) < 2:  # or the terms would no longer share their number
            scale_terms(formula, i + 1, term.number, term.is_free)
            lift(formula, i, 2)
            return True
    return False


cdef bint tidy_factor(Formula* formula, int i) noexcept nogil:
    cdef Node* factor = formula.nodes + i
    if factor.number == 0 and not (factor.is_free or factor.is_odd):
        remove(formula, i, factor.end)
        return True
    if factor.op != VARIABLE and factor.end - i - 1 == factor.children:
        scale(formula.nodes + factor.parent, power_of(constant_base(factor), factor.number, factor.is_odd))
        remove(formula, i, factor.end)
        return True
    if factor.op == ABS:
        factor.op, factor.is_odd = GROUP, False
        return True
    if factor.op == GROUP and tidy_group(formula, i):
        return True
    return factor.op == EXP and tidy_exponential(formula, i)


cdef double constant_base(const Node* factor) noexcept nogil:
    """The base of a factor whose terms have no factors."""
    cdef double total = 0
    cdef int k
    if is_pair(factor) and factor.children == 2:
        return apply(factor.op, factor[1].number, factor[2].number)
    for k in range(factor.children):
        total += factor[1 + k].number
    if factor.op == GROUP:
        return total
    return apply(factor.op, fabs(total) if factor.op == LOG else total, total)


cdef bint tidy_group(Formula* formula, int i) noexcept nogil:
    cdef Node* group = formula.nodes + i
    cdef Node* inner
    cdef int k = i + 2
    # A group's scale belongs to the term around it, and would otherwise be one number too many.
    if not fixed_terms(formula, i) or (group.children == 1 and group[1].number != 1):
        rescale_group(formula, i, formula.nodes[constant_term(formula, i) or i + 1].number)
        return True
    # Opened, a product to a free power would leave each of its factors an exponent to be tuned apart.
    if group.children > 1 or (group.is_free and group[1].children > 1):
        return False
    while k < group.end:
        inner = formula.nodes + k
        inner.number *= group.number
        inner.is_free |= group.is_free | (not is_simple(inner.number))
        inner.is_odd &= group.is_odd
        k = inner.end
    lift(formula, i, 2)
    return True


cdef void rescale_group(Formula* formula, int group, double by) noexcept nogil:
    """Divide a group's terms by a number, and let the term around it make up for that."""
    cdef Node* node = formula.nodes + group
    cdef int k = group + 1
    scale(formula.nodes + node.parent, power_of(by, node.number, node.is_odd))
    while k < node.end:
        formula.nodes[k].number /= by
        formula.nodes[k].is_free = fabs(formula.nodes[k].number) != 1
        k = formula.nodes[k].end
    if not fixed_terms(formula, group):  # the number was 0 or not finite, so `tidy` must refuse the formula
        node.number = NAN
        node[1].number, node[1].is_free = 1, False


cdef bint tidy_exponential(Formula* formula, int i) noexcept nogil:
    cdef Node* factor = formula.nodes + i
    cdef Node* term = formula.nodes + factor.parent
    cdef int k = constant_term(formula, i)
    if factor.number != 1 or factor.is_free or not factor.is_odd:
        scale_terms(formula, i, factor.number, factor.is_free)
        factor.number, factor.is_free, factor.is_odd = 1, False, True
        return True
    if k:
        scale(term, gp_exp(formula.nodes[k].number))
        remove(formula, k, k + 1)
        return True
    if factor.children == factor[1].children == 1 and factor[2].op == LOG and factor[2].number == 1:
        if factor[2].is_odd and not factor[2].is_free:  # exp(c log u) is a power of u
            factor[2].op, factor[2].number, factor[2].is_odd = GROUP, factor[1].number, False
            factor[2].is_free = not is_simple(factor[1].number)
            lift(formula, i, 2)
            return True
    k = factor.end
    while k < term.end and formula.nodes[k].op != EXP:
        k = formula.nodes[k].end
    if k < term.end:
        join_exponentials(formula, i, k)
        return True
    return False


cdef void join_exponentials(Formula* formula, int first, int second) noexcept nogil:
    cdef Node held[CAPACITY]
    cdef int start = formula.nodes[first].end, count = formula.nodes[second].end - second - 1
    memcpy(held, formula.nodes + second + 1, count * sizeof(Node))
    memmove(formula.nodes + start + count, formula.nodes + start, (second + 1 - start) * sizeof(Node))
    memcpy(formula.nodes + start, held, count * sizeof(Node))
    remove(formula, second + count, second + count + 1)


cdef int twin(const Formula* formula, int i) noexcept nogil:
    """A later sibling that differs only in its own number, or 0."""
    cdef int k = formula.nodes[i].end, end = formula.nodes[formula.nodes[i].parent].end
    while k < end and formula.nodes[k].key != formula.nodes[i].key:
        k = formula.nodes[k].end
    return k if k < end else 0


cdef int constant_term(const Formula* formula, int i) noexcept nogil:
    cdef int k = i + 1
    while k < formula.nodes[i].end and formula.nodes[k].children:
        k = formula.nodes[k].end
    return k if k < formula.nodes[i].end else 0


cdef int fixed_terms(const Formula* formula, int i) noexcept nogil:
    cdef int count = 0, k = i + 1
    while k < formula.nodes[i].end:
        count += not formula.nodes[k].is_free
        k = formula.nodes[k].end
    return count


cdef void scale(Node* term, double by) noexcept nogil:
    term.number *= by
    term.is_free |= fabs(by) != 1


cdef void scale_terms(Formula* formula, int i, double by, bint frees) noexcept nogil:
    cdef int k = i + 1
    while k < formula.nodes[i].end:
        scale(formula.nodes + k, by)
        formula.nodes[k].is_free |= frees
        k = formula.nodes[k].end


cdef void remove(Formula* formula, int start, int end) noexcept nogil:
    memmove(formula.nodes + start, formula.nodes + end, (formula.size - end) * sizeof(Node))
    formula.size -= end - start


cdef void lift(Formula* formula, int i, int levels) noexcept nogil:
    """Put in a node's place what lies so many levels below it."""
    cdef int k
    for k in range(i + levels, formula.nodes[i].end):
        formula.nodes[k].depth -= levels
    remove(formula, i, i + levels)


cdef double power_of(double base, double exponent, bint is_odd) noexcept nogil:
    cdef double size = fabs(base)
    if exponent == -1:
        size = 1 / size
    elif exponent != 1 and size != 1:
        size = gp_exp(exponent * gp_log(size))
    return copysign(size, base) if is_odd else size


cdef bint measure(Formula* formula, const Grammar* grammar) noexcept nogil:
    """Count a linked formula's nats and free numbers, and say whether the grammar can write it."""
    cdef const Node* node
    cdef int i, repeated_until = 0
    cdef uint64_t seen = 0  # a bit for each shape so far, which spares most of the search for a repeat
    cdef int length = -1  # no tree of it is shorter: a leaf comes with the operator that joins it to the others
    formula.nats, formula.free = 0, 0
    if formula.nodes[0].children > 1 and not grammar.adds:
        return False
    for i in range(1, formula.size):
        node = formula.nodes + i
        formula.free += node.is_free
        if node.op == TERM:
            length += 2 * (node.children == 0 or fabs(node.number) != 1)
        elif not is_writable(node, grammar):
            return False
        elif node.op == VARIABLE:
            length += 2
        elif node.op != GROUP and not is_pair(node):
            length += 1
        if i >= repeated_until:
            formula.nats += own_nats(node, grammar)
            if node.op != TERM and node.depth > 2:
                formula.nats += nesting_nats(node, formula.nodes + formula.nodes[node.parent].parent, grammar)
            if node.end - i > 2:
                if seen >> (node.shape >> 58) & 1 and is_repeat(formula, i):
                    formula.nats += REPEAT_NATS
                    repeated_until = node.end
                seen |= 1ULL << (node.shape >> 58)
    return length <= grammar.longest


cdef bint is_writable(const Node* factor, const Grammar* grammar) noexcept nogil:
    if factor.children > 1 and is_sum(factor) and not grammar.adds:
        return False
    if factor.op != VARIABLE and factor.op != GROUP:
        if not (grammar.takes_logs if factor.op == LOG else grammar.has[factor.op]):
            return False
    if factor.is_free:
        return grammar.takes_powers
    return (factor.number >= 0 or grammar.divides) and (factor.number == floor(factor.number) or grammar.takes_roots)


cdef double own_nats(const Node* node, const Grammar* grammar) noexcept nogil:
    cdef double nats, size = fabs(node.number)
    if node.op == TERM:  # the first term of an inner sum comes with its factor
        nats = COEFFICIENT_NATS if node.is_free and node.children else 0
        if node.depth == 1 and not node.is_free:
            nats = UNIT_NATS
        return nats if node.depth > 1 and (node - 1).depth < node.depth else nats + TERM_NATS
    if node.op == VARIABLE:
        nats = grammar.variable_nats
    else:
        nats = GROUP_NATS if node.op == GROUP else FUNCTION_NATS + grammar.rarity[node.op]
    if node.is_free:
        return nats + FREE_EXPONENT_NATS + (ABS_NATS / 2 if node.is_odd else 0)
    if node.is_odd != is_odd_number(node.number):
        nats += ABS_NATS
    if node.number < 0:
        nats += DIVISOR_NATS
    if size == 1:
        return nats
    if size == 2 or size == 0.5:
        return nats + (SQUARE_NATS if size == 2 else ROOT_NATS)
    return nats + POWER_NATS + UNIT_OF_POWER_NATS * size + (HALF_NATS if size != floor(size) else 0)


cdef inline bint is_alone(const Node* factor) noexcept nogil:
    """Whether it is its term's only factor."""
    return (factor - 1).op == TERM and (factor - 1).children == 1


cdef double nesting_nats(const Node* factor, const Node* around, const Grammar* grammar) noexcept nogil:
    if factor.op == LOG and around.op == EXP:  # together, the two are one power
        return GROUP_NATS - FUNCTION_NATS
    if factor.number == around.number == -1 and around.op == GROUP and factor.op == VARIABLE and is_alone(factor):
        return grammar.variable_nats  # people write x/(x + c), and not 1/(1/x + c)
    return 0


cdef bint is_repeat(const Formula* formula, int i) noexcept nogil:
    cdef int k
    for k in range(1, i):
        if formula.nodes[k].shape == formula.nodes[i].shape:
            return True
    return False
