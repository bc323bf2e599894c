"""The default search's algebra, against the plain evaluation of random forms."""

import numpy as np
import pytest

from gpbench import Model
from gpbench.algorithms.laws import forms, tuning, writing
from gpbench.algorithms.laws.forms import GROUP, VARIABLE, Factor, Term
from gpbench.algorithms.laws.method import Laws
from gpbench.algorithms.laws.stages import growth, pruning
from gpbench.algorithms.laws.stages.blocks import Blocks
from gpbench.engine.tree import Tree
from gpbench.search import Random

X = np.random.default_rng(0).uniform(0.5, 2, (20, 3))
FUNCTIONS = {GROUP: lambda a: a, "log": lambda a: np.log(abs(a)), "abs": abs, "asin": np.arcsin}
ALL = Laws().functions


def value(form):
    total = np.zeros(len(X))
    for factors, coefficient in form:
        for function, column, argument, exponent in factors:
            base = (FUNCTIONS.get(function) or getattr(np, function))(value(argument)) if function else X[:, column]
            coefficient = coefficient * (abs(base) if exponent % 1 else base) ** exponent
        total += coefficient
    return total


def computed(nodes):
    return Model(Tree(nodes), "abc").predict(X)


def random_form(rng, depth=2):
    def factor():
        exponent = float(rng.choice([1, 1, 1, -1, 2, -2, 0.5, 3, 5, 0.37]))
        if depth == 0 or rng.random() < 0.6:
            return Factor(VARIABLE, int(rng.integers(3)), (), exponent)
        function = str(rng.choice([GROUP, GROUP, "tanh", "exp"]))
        argument = random_form(rng, depth - 1)
        return Factor(function, 0, forms.call("tanh", argument) if function == "exp" else argument, exponent)

    return tuple(
        Term(tuple(factor() for _ in range(rng.integers(4))), float(rng.choice([1, 1, 1.7, 1.7, 0.3])))
        for _ in range(rng.integers(1, 4))
    )


@pytest.mark.parametrize("seed", range(4))
def test_rewriting_and_writing_keep_a_forms_values(seed):
    rng, shortened = np.random.default_rng(seed), 0
    for _ in range(40):
        raw = forms.scaled(random_form(rng), float(rng.choice([1, -1])))
        form, expected = forms.normal(raw), value(raw)
        short = pruning.rearranged(pruning.expanded(form), 2.0)
        shortened += forms.length(short, 2.0) < forms.length(pruning.expanded(form), 2.0)
        nodes = tuning.tunable(form)
        same = [value(form), value(short), value(forms.normal(tuning.with_numbers(form, iter(tuning.numbers(nodes)))))]
        same += [computed(nodes), computed(tuning.probed(form)[0])]
        same += [computed(writing.Writer(ALL, lambda _: 0).sum(form))]
        np.testing.assert_allclose(same, [expected] * 6, rtol=1e-9, err_msg=str(raw))
        loose = [growth.relaxed(form, [0, 1, 2], [False] * 3), growth.rescalable(form)]
        np.testing.assert_allclose([*map(value, loose)], [expected] * 2, rtol=1e-4)
        assert len(tuning.numbers(nodes)) == forms.length(form, 0)[1]
    assert shortened


def test_an_evolved_tree_is_read_as_the_same_function():
    model = Model.parse("aq(a - 0.3, 2 * b) * sin(a * c + 1) - 1.5 * (b + c)", list("abc"))
    leaves = [forms.variable(j) for j in range(3)]
    np.testing.assert_allclose(value(writing.read(model._tree.tokens(), leaves)), model.predict(X))


def test_blocks_are_distinct_cheapest_first_and_what_their_forms_say():
    with np.errstate(all="ignore"):
        blocks = Blocks([forms.variable(j) for j in range(3)], X.T.copy(), ALL, (800, 800), Random(0))
    assert (np.diff(blocks.costs) >= 0).all()
    assert len(np.unique(blocks.values, axis=0)) == len(blocks.values) > 1200
    np.testing.assert_allclose([value(blocks.form(i)) for i in range(len(blocks.values))], blocks.values, atol=1e-9)
