import numpy as np
import oracle
import pytest

from gpbench.engine.data import Data
from gpbench.engine.forest import Forest
from gpbench.engine.kernels import ARITIES
from gpbench.engine.machine import Machine
from gpbench.engine.objective import Objective
from gpbench.engine.random import Random
from gpbench.engine.tree import Tree
from gpbench.engine.variation import Breeder


def test_the_oracle_knows_every_primitive():
    assert oracle.FUNCTIONS.keys() == ARITIES.keys()


@pytest.mark.parametrize("rows", oracle.ROW_COUNTS)
def test_outputs_have_numpys_bits(rows):
    rng = np.random.default_rng(rows)
    X = rng.integers(-3, 4, (rows, 3)) * rng.choice([1.0, 0.37], (rows, 3))
    trees = [oracle.random_tokens(rng, oracle.EXACT) for _ in range(150)]
    machine = oracle.machine(X)
    outputs = machine.outputs(machine.forest.add(map(Tree, trees)))
    np.testing.assert_array_equal(outputs, [oracle.evaluate(tokens, X) for tokens in trees])


def test_outputs_with_elementary_functions_are_close_to_numpys():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (70, 3))
    trees = [oracle.random_tokens(rng, [*oracle.SMOOTH, "exp", "plog", "log"], depth=3) for _ in range(300)]
    machine = oracle.machine(X)
    outputs = machine.outputs(machine.forest.add(map(Tree, trees)))
    np.testing.assert_allclose(outputs, [oracle.evaluate(tokens, X) for tokens in trees], rtol=1e-9, atol=1e-11)


@pytest.mark.parametrize("rows", [5, 64, 300, 1100])
@pytest.mark.parametrize("loss", ["mse", "correlation"])
@pytest.mark.parametrize("single", [False, True])
def test_sharing_gives_the_bits_of_each_tree_alone(rows, loss, single):
    rng = np.random.default_rng(rows)
    X, y = rng.normal(size=(rows, 3)), rng.normal(size=rows)
    shared = Objective(oracle.machine(X, y, single), loss)
    forest = shared.machine.forest
    breeder = Breeder(
        forest,
        Random(rows),
        functions=ARITIES if rows % 5 else ["add", "sub", "mul", "div", "aq"],
        max_depth=8,
        max_length=500,
        constant_range=(-2, 2),
        constant_probability=None,
        function_bias=None,
    )
    trees = breeder.ramped(60, 1, 5)
    for _ in range(8):
        parents = rng.choice(trees[:20], 120)
        trees = forest.collect(breeder.crossover(parents[:60], parents[60:]))
        fitness, outputs = shared.score(trees), shared.machine.outputs(trees)
        for root, together, row in zip(trees, fitness, outputs, strict=True):
            alone = Objective(oracle.machine(X, y, single), loss)
            roots = alone.machine.forest.add([forest.tree(root)])
            assert alone.score(roots)[0] == together
            np.testing.assert_array_equal(alone.machine.outputs(roots)[0], row)


def test_a_shared_subtree_is_computed_once():
    machine = oracle.machine(np.ones((4, 2)))
    tally = machine.count_operations()
    machine.outputs(machine.forest.add(Tree([0, 1, "mul", 1, "aq", float(k), 1.0, "add", "sub"]) for k in range(5)))
    assert tally == {"aq_part": 1, "mul div": 1, "fill": 5, "sub": 5, "deliver": 5}


def test_collecting_keeps_trees_and_forgets_the_rest():
    rng = np.random.default_rng(1)
    forest = Forest(3)
    trees = [oracle.random_tokens(rng, oracle.EXACT) for _ in range(200)]
    roots = forest.add(map(Tree, trees))
    before, kept = len(forest), forest.collect(roots[::10].copy())
    assert len(forest) < before / 4
    assert [forest.tree(root).tokens() for root in kept] == trees[::10]
    np.testing.assert_array_equal(forest.add(map(Tree, trees[::10])), kept)


@pytest.mark.parametrize("tokens", [[], ["add"], [0, "add"], [0, 1], [-1], [None], ["nope"], [0, *["sin"] * 1001]])
def test_what_is_no_tree_is_refused(tokens):
    with pytest.raises(ValueError, match=r"formula|operand|trees|no constant"):
        Tree(tokens)


def test_indices_from_outside_are_checked():
    machine = oracle.machine(np.ones((3, 1)))
    with pytest.raises(IndexError):
        machine.outputs(np.array([0], np.intc))
    with pytest.raises(ValueError, match="2 variables"):
        machine.forest.add([Tree([1])])
    with pytest.raises(ValueError, match="5 variables"):
        Machine(Forest(5), Data(np.ones((3, 1))))
    with pytest.raises(IndexError):
        Tree([0]).subtree(1)
