"""SRBench's rule, as its code has it: rounded, the model differs from the truth by a constant term or factor.

Only SymPy can say yes, since it misses much that is true. Most models are ruled out without it.
"""

import math
from functools import lru_cache

import numpy as np

from gpbench.datasets.problem import Problem
from gpbench.engine.arrays import Token
from gpbench.errors import GpbenchError
from gpbench.judge import sympy_process
from gpbench.judge.law import FEWEST_ROWS, Law, law_of, middle, outputs
from gpbench.judge.refit import approached, is_close
from gpbench.judge.verdict import NO, UNDECIDED, YES, tree_for
from gpbench.models.algebra.forms import Algebra, Form, simplified
from gpbench.models.algebra.writing import written
from gpbench.models.model import Model

_LEAST_R2 = 0.5
_DECIMALS = 3
_SLACK = 1e-3
_VARIES = 0.05  # relative; rounding to three decimals explains far less


def recovered_srbench(model: Model, problem: Problem, test_r2: float) -> str:
    """Return "yes", "no" or "undecided", or "" if the problem has no truth."""
    if problem.truth is None:
        return ""
    if not test_r2 > _LEAST_R2:
        return NO
    tree = tree_for(model, problem)
    with np.errstate(all="ignore"):
        law = law_of(problem)
        try:
            if _is_hopeless(*simplified(tree), law):
                return NO
        except GpbenchError:  # written out, it nests too deeply for the engine
            return UNDECIDED
    return {True: YES, False: NO, None: UNDECIDED}[sympy_process.is_solution(tree.tokens(), law.tokens)]


def _is_hopeless(algebra: Algebra, form: Form, law: Law) -> bool:
    model, rounded_law = _rounded(algebra, form), _rounded_law(law)
    if rounded_law is None or _is_void(model):
        return True
    truth = algebra.read(law.tokens)
    if any(_is_constant(algebra.apply(operation, model, truth)) for operation in ("sub", "div")):
        return False
    return _is_ruled_out(written(model), rounded_law)


def _rounded(algebra: Algebra, form: Form) -> Form:
    return algebra.read(round(token, _DECIMALS) if isinstance(token, float) else token for token in written(form))


@lru_cache(maxsize=1)
def _rounded_law(law: Law) -> Law | None:
    """None if rounding leaves nothing of the truth."""
    algebra = Algebra()
    truth = _rounded(algebra, algebra.read(law.tokens))
    return None if _is_void(truth) else Law.of(written(truth), law.inside.X, law.beyond.X, law.far.X)


def _is_constant(form: Form) -> bool:
    return form.kind == "number" and math.isfinite(form.number)


def _is_void(form: Form) -> bool:
    return form.kind == "number" and not (form.number and math.isfinite(form.number))


def _is_ruled_out(tokens: list[Token], law: Law) -> bool:
    """Whether the values show that no algebra could make the difference or the ratio constant."""
    if len(law.inside.y) < FEWEST_ROWS:
        return False
    values = outputs(tokens, law.inside.X)
    finite = np.isfinite(values)
    if finite.sum() < FEWEST_ROWS:
        return True
    points, values = law.inside.take(finite), values[finite]
    for operation, gaps, unit in (("add", points.y - values, points.scale), ("mul", points.y / values, None)):
        gap = middle(gaps)
        if not middle(np.abs(gaps - gap) / (abs(gap) if unit is None else unit)) <= _VARIES:
            continue
        # The rule forgives an error in a constant's last decimal, but no larger one, and no error of form.
        fitted = approached([*tokens, gap, operation], points)
        if fitted and is_close([*map(_forgiven, tokens, fitted), *fitted[-2:]], points):
            return False
    return True


def _forgiven(old: Token, new: Token) -> Token:
    if not (isinstance(old, float) and isinstance(new, float)):
        return old
    slack = _SLACK * (1 + abs(old))
    return min(max(new, old - slack), old + slack)
