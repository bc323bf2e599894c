"""Standardising adds nothing to a simplified size."""

import pytest
from laws import problem

from gpbench.algorithms.gp.evolution import GP
from gpbench.judge.size import size_as_searched
from gpbench.models.model import Model, tree_of
from gpbench.search.internal.standardising import Standardiser

LAW = problem("x * y - 20", -3, 1)


def stored_size(formula, **settings):
    method, rows = GP.check(settings), LAW.sets(0, 0)["train"]
    line = None if method.scaling == "none" else (1.5, 0.25)
    tree = Standardiser(method, rows.X, rows.y).restore(tree_of(Model.parse(formula, LAW.variables)), line)
    return size_as_searched(Model(tree, LAW.variables), dict(method))


@pytest.mark.parametrize("formula", ["x / y + exp(z) * x", "(x - 0.5) / 3 * cos(y)", "2 * (x * z) + 1", "y"])
@pytest.mark.parametrize("scaling", ["none", "every"])
@pytest.mark.parametrize(("inputs", "target"), [(True, True), (True, False), (False, True)])
def test_one_tree_has_one_size(formula, scaling, inputs, target):
    plain = stored_size(formula, scaling=scaling)
    assert stored_size(formula, scaling=scaling, standardize=inputs, standardize_target=target) == plain


def test_shifts_and_lines_of_the_methods_own_count():
    assert stored_size("sin((x - 0.5) / 3)") == 6
    assert stored_size("sin(x)", scaling="every", standardize_target=True) == 6
