"""A formula as the tokens of the tree that a user reads, in the functions that are allowed."""

from libc.math cimport M_PI, floor, remainder

cimport cython

from gpbench.engine.edits.table cimport CHANGES_SIGN
from gpbench.engine.edits.formula cimport COS, EXP, GROUP, LOG, SIN, VARIABLE, Node, is_odd_number, is_pair, is_simple

from gpbench.engine.kernels import TOKENS

cdef dict STAND_INS = {"div": "pdiv", "sqrt": "psqrt", "log": "plog"}
cdef dict NAMED_POWERS = {2: "square", 3: "cube"}
cdef frozenset ODD = frozenset(["sin", "tan", "sinh", "tanh", "asin", "atan", "erf"]), EVEN = frozenset(["cos", "cosh"])


cdef list written(const Formula* formula, Fitter fitter, frozenset functions):
    """The fitter holds the formula's values. Where the functions do not suffice, the tokens have others."""
    cdef Writer writer = Writer.__new__(Writer)
    writer.nodes = (<Formula*>formula).nodes
    writer.fitter, writer.functions = fitter, functions
    return writer.sum(0, 1)


@cython.final
cdef class Writer:
    cdef const Node* nodes
    cdef Fitter fitter
    cdef frozenset functions

    cdef list children(self, int node):
        cdef int k = node + 1
        found = []
        while k < self.nodes[node].end:
            found.append(k)
            k = self.nodes[k].end
        return found

    cdef list sum(self, int node, double sign, double phase=0):
        """What is added comes before what is subtracted, and a constant comes last of its kind."""
        cdef int k
        terms = []
        for k in self.children(node):
            number, above, below = self.term(k, sign)
            if self.nodes[node].op in (SIN, COS) and not self.nodes[k].children:
                number = remainder(number + phase, 2 * M_PI)
            terms.append((number < 0, not self.nodes[k].children, self.order(k), number, above, below))
        terms.sort(key=lambda term: term[:3])
        tokens = self.ratio(*terms[0][3:])
        for _, _, _, number, above, below in terms[1:]:
            if "add" not in self.functions or (number < 0 and "sub" in self.functions):
                tokens += [*self.ratio(-number, above, below), "sub"]
            else:
                tokens += [*self.ratio(number, above, below), "add"]
        return tokens

    cdef tuple order(self, int node):
        """Plain parts first, and those in the order of their columns."""
        cdef int k
        columns = [self.nodes[k].column for k in range(node, self.nodes[node].end) if self.nodes[k].op == VARIABLE]
        return self.nodes[node].end - node, sorted(columns)

    cdef tuple term(self, int node, double sign, int without=0):
        """Its coefficient, and the tokens of its factors above the line and below."""
        cdef double number = sign * self.nodes[node].number, turn, exponent, phase
        cdef const Node* factor
        cdef int k
        shared = {1.0: ([], [])}  # factors with one exponent share it, as in sqrt(a * b / c)
        for _, k in sorted([(self.order(k), k) for k in self.children(node) if k != without]):
            factor, turn = self.nodes + k, self.turn(k, number)
            exponent = factor.number
            phase = M_PI if self.has_phase(k) and number * (turn if factor.op == SIN else 1) < 0 else 0
            if phase:  # half a turn takes the place of a minus sign
                number = -number
            base = self.base(k, turn, phase)
            if self.sign(k) == CHANGES_SIGN and factor.is_odd and not is_odd_number(exponent):
                shared[1.0][0].append(base)
                exponent -= 1
            if self.needs_size(k) and self.sign(k) == CHANGES_SIGN:
                base = [*base, "abs"]
            elif self.needs_size(k) and self.sign(k) < 0 and not self.is_mirrored(k):
                base = [-1.0, *base, "mul"]
            if factor.is_odd:
                number *= self.sign(k) if self.needs_size(k) and self.sign(k) else turn if self.is_mirrored(k) else 1
            is_below = exponent < 0 and is_simple(exponent)
            shared.setdefault(-exponent if is_below else exponent, ([], []))[is_below].append(base)
        above, below = shared.pop(1.0)
        for exponent, (top, bottom) in shared.items():
            if top:
                above.append(self.power(self.ratio(1.0, top, bottom), exponent))
            else:
                below.append(self.power(product(bottom), exponent))
        return number, above, below

    cdef int sign(self, int factor):
        return self.fitter.sign(self.fitter.nodes[factor].base)

    cdef bint has_phase(self, int factor):
        """Whether it is a plain wave whose argument has a free constant."""
        cdef const Node* node = self.nodes + factor
        cdef int k
        if node.op not in (SIN, COS) or node.number != 1 or not node.is_odd:
            return False
        return any([self.nodes[k].is_free and not self.nodes[k].children for k in self.children(factor)])

    cdef bint needs_size(self, int factor):
        """Whether its power is not simply that of its signed base."""
        cdef const Node* node = self.nodes + factor
        return node.number != floor(node.number) or node.is_odd != is_odd_number(node.number)

    cdef bint is_mirrored(self, int factor):
        """Whether its base changes sign with its terms."""
        return self.nodes[factor].op == GROUP or TOKENS.get(self.nodes[factor].op) in ODD

    cdef double turn(self, int factor, double number):
        """-1 if the factor reads better, or must be written, with its terms' signs changed. Otherwise 1."""
        cdef const Node* node = self.nodes + factor
        cdef int k
        if node.op == LOG:
            return self.fitter.sign(self.fitter.nodes[factor].argument) or 1
        if self.is_mirrored(factor) and self.needs_size(factor) and self.sign(factor):
            return self.sign(factor)
        if not (self.is_mirrored(factor) or TOKENS.get(node.op) in EVEN):
            return 1
        negatives = [self.nodes[k].number < 0 for k in self.children(factor)]
        if node.op == GROUP and node.is_odd and any(negatives) and not all(negatives):
            return -1 if number < 0 else 1  # b - a, and not -(a - b)
        varying = [self.nodes[k].number < 0 for k in self.children(factor) if self.nodes[k].children]
        return -1 if all(varying) else 1

    cdef list base(self, int factor, double turn, double phase):
        cdef const Node* node = self.nodes + factor
        if node.op == VARIABLE:
            return [node.column]
        if is_pair(node):
            return [*self.ratio(*self.term(factor + 1, 1)), *self.ratio(*self.term(node[1].end, 1)), TOKENS[node.op]]
        if node.op == EXP and node.children == 1 and "pow" in self.functions and (tokens := self.as_power(factor + 1)):
            return tokens
        tokens = self.sum(factor, turn, phase)
        if node.op == LOG and self.fitter.sign(self.fitter.nodes[factor].argument) == CHANGES_SIGN:
            return [*tokens, "plog"] if "plog" in self.functions else [*tokens, "abs", "log"]
        return tokens if node.op == GROUP else [*tokens, self.name(TOKENS[node.op])]

    cdef list as_power(self, int term):
        """exp(v log u) as u**v, or nothing if this term of an exponential has no such logarithm."""
        cdef int k
        for k in self.children(term):
            if self.nodes[k].op == LOG and self.nodes[k].number == 1 and self.nodes[k].is_odd:
                sign = self.fitter.sign(self.fitter.nodes[k].argument)
                if sign != CHANGES_SIGN:
                    return [*self.sum(k, sign), *self.ratio(*self.term(term, 1, k)), "pow"]
        return []

    def ratio(self, double number, list above, list below):
        if number != 1 or not above:
            above = [[number], *above]
        if not below:
            return product(above)
        if "inv" in self.functions and self.name("div") not in self.functions:
            return product([*above, [*product(below), "inv"]])
        return [*product(above), *product(below), self.name("div")]

    cdef list power(self, list base, double exponent):
        if exponent == 0.5 and self.name("sqrt") in self.functions:
            return [*base, self.name("sqrt")]
        if NAMED_POWERS.get(exponent) in self.functions:
            return [*base, NAMED_POWERS[exponent]]
        if "pow" in self.functions or not is_simple(exponent) or exponent <= 0:
            return [*base, exponent, "pow"]
        return product([base] * <int>exponent + ([[*base, self.name("sqrt")]] if exponent != <int>exponent else []))

    cdef str name(self, str function):
        return function if function in self.functions else STAND_INS.get(function, function)


cdef list product(list factors):
    tokens = list(factors[0])
    for factor in factors[1:]:
        tokens += [*factor, "mul"]
    return tokens
