"""The simplified size, against SymPy."""

import random

import numpy as np
import pytest
import sympy

from gpbench import Model
from gpbench.engine.kernels import ARITIES
from gpbench.engine.tree import Tree
from gpbench.judge.law import outputs
from gpbench.judge.sympy_rule import expression
from gpbench.models.algebra.forms import Algebra, simplified_size
from gpbench.models.algebra.writing import written


def grown(draw, functions, depth):
    if depth == 0 or draw.random() < 0.15:
        return [draw.randrange(3) if draw.random() < 0.7 else draw.uniform(0.1, 3)]
    name = draw.choice(functions)
    return [token for _ in range(ARITIES[name]) for token in grown(draw, functions, depth - 1)] + [name]


def sizes(functions, count):
    draw = random.Random(1)
    for tokens in (grown(draw, functions, 4) for _ in range(count)):
        theirs = expression(tokens)
        if not theirs.has(sympy.nan, sympy.oo, -sympy.oo, sympy.zoo, sympy.I):  # these have no real value
            yield Algebra().read(tokens).size, len(list(sympy.preorder_traversal(theirs)))


@pytest.mark.parametrize(
    ("formula", "size"),
    [
        ("x * x * x", 3),
        ("2.5 * (x + y) + 1", 8),
        ("x + x - 2 * x + sin(1) * 3", 1),
        ("pdiv(x * y, x)", 1),
        ("plog(x) + psqrt(y)", 6),
        ("aq(x, y)", 9),
        ("0.5 * ((x - 3) / 2) + 7", 5),
        ("x / (y - y)", 3),
        ("(1e200 * x)**2 - (1e200 * x)**2", 5),
    ],
)
def test_known_sizes(formula, size):
    assert simplified_size(Model.parse(formula)) == size


def test_arithmetic_is_counted_as_by_sympy():
    ours, theirs = np.array(list(sizes(["add", "sub", "mul", "div"], 250))).T
    assert np.mean(ours == theirs) >= 0.97


def test_all_primitives_are_counted_nearly_as_by_sympy():
    functions = [name for name in ARITIES if name != "log10"]  # which SymPy writes as a quotient of logarithms
    ours, theirs = np.array(list(sizes(["add", "sub", "mul"] * 3 + functions, 250))).T
    assert np.mean(ours == theirs) >= 0.9
    assert ours.sum() == pytest.approx(theirs.sum(), rel=0.02)


def test_the_faithful_form_has_the_same_values():
    draw, X = random.Random(2), np.random.default_rng(2).uniform(-2, 2, (20, 3))
    for tokens in (grown(draw, ["add", "sub", "mul"] * 3 + list(ARITIES), 3) for _ in range(1000)):
        before, after = outputs(tokens, X), outputs(written(Algebra(faithful=True).read(tokens)), X)
        both = np.isfinite(before) & np.isfinite(after)
        assert after[both] == pytest.approx(before[both], rel=1e-6, abs=1e-6), tokens


def test_the_deepest_formula_is_sized():
    assert simplified_size(Model(Tree([0, *["sin"] * 1000]), ["x"])) == 1001
