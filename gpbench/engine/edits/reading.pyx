"""A tree as a formula to edit. A protected function is read as the plain one."""

from gpbench.engine.edits.formula cimport ABS, CAPACITY, EXP, GROUP, LOG, TERM, VARIABLE, Node, append, tidy
from gpbench.engine.kernels cimport ARITY, OP_add, OP_constant, OP_div, OP_mul, OP_sub, OP_variable
from gpbench.engine.tree cimport left_child

from gpbench.engine.kernels import OPCODES

cdef int PDIV = OPCODES["pdiv"], PLOG = OPCODES["plog"], POW = OPCODES["pow"]
cdef dict POWERS = {OPCODES[name]: power for name, power in dict(square=2, cube=3, inv=-1, sqrt=0.5, psqrt=0.5).items()}


cdef bint read(Formula* formula, Tree tree) except -1:
    """Say whether it fits."""
    formula.size = 0
    append(formula, 0, GROUP, 1)
    read_terms(formula, tree, tree.size - 1, 1, 1)
    return tidy(formula)


cdef void read_terms(Formula* formula, Tree tree, int i, int depth, double sign) except *:
    cdef int op = tree.nodes[i].op
    if op == OP_add or op == OP_sub:
        read_terms(formula, tree, left_child(tree.nodes, i), depth, sign)
        read_terms(formula, tree, i - 1, depth, sign if op == OP_add else -sign)
    else:
        read_term(formula, tree, i, depth, sign)


cdef void read_term(Formula* formula, Tree tree, int i, int depth, double sign) except *:
    cdef Node* term = append(formula, depth, TERM, sign)
    read_factors(formula, tree, i, term, 1)
    term.is_free = abs(term.number) != 1


cdef void read_factors(Formula* formula, Tree tree, int i, Node* term, double exponent) except *:
    """The exponent is 1 or -1."""
    cdef int op = tree.nodes[i].op, depth = term.depth + 1
    if formula.size > CAPACITY:
        return
    if op == OP_constant:
        term.number = term.number * tree.nodes[i].value if exponent > 0 else term.number / tree.nodes[i].value
    elif op == OP_variable:
        append(formula, depth, VARIABLE, exponent).column = tree.nodes[i].variable
    elif op == OP_mul or op == OP_div or op == PDIV:
        read_factors(formula, tree, left_child(tree.nodes, i), term, exponent)
        read_factors(formula, tree, i - 1, term, exponent if op == OP_mul else -exponent)
    elif op == OP_add or op == OP_sub:
        append(formula, depth, GROUP, exponent)
        read_terms(formula, tree, i, depth + 1, 1)
    elif op == ABS or op in POWERS:
        append(formula, depth, GROUP, exponent * POWERS.get(op, 1)).is_odd &= op != ABS
        read_terms(formula, tree, i - 1, depth + 1, 1)
    elif op == POW:
        read_power(formula, tree, i, depth, exponent)
    else:
        append(formula, depth, LOG if op == PLOG else op, exponent)
        if ARITY[op] == 1:
            read_terms(formula, tree, i - 1, depth + 1, 1)
        else:
            read_term(formula, tree, left_child(tree.nodes, i), depth + 1, 1)
            read_term(formula, tree, i - 1, depth + 1, 1)


cdef void read_power(Formula* formula, Tree tree, int i, int depth, double exponent) except *:
    """u**v is exp(v log u), unless v is a number."""
    if tree.nodes[i - 1].op == OP_constant:
        append(formula, depth, GROUP, exponent * tree.nodes[i - 1].value)
    else:
        append(formula, depth, EXP, exponent)
        read_term(formula, tree, i - 1, depth + 1, 1)
        depth += 2
        append(formula, depth, LOG, 1)
    read_terms(formula, tree, left_child(tree.nodes, i), depth + 1, 1)
