from collections import Counter

import numpy as np
import pytest
from scipy.stats import chisquare, kstest

from gpbench.engine.forest import Forest
from gpbench.engine.kernels import ARITIES
from gpbench.engine.random import Random
from gpbench.engine.tree import Tree
from gpbench.engine.variation import Breeder


def breeding(width=3, **changes):
    settings = {
        "functions": ["add", "mul", "sin", "cos"],
        "max_depth": 6,
        "max_length": 1000,
        "constant_range": (-1, 1),
    }
    forest = Forest(width)
    return forest, Breeder(
        forest, Random(0), **settings | {"constant_probability": None, "function_bias": None} | changes
    )


def test_the_generator_is_splitmix64():
    # The reference implementation's first outputs for this seed.
    published = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    assert Random(1234567).uniform(0, 1, 3).tolist() == [(value >> 11) / 2**53 for value in published]


def test_distributions():
    random = Random(1)
    assert kstest(random.normal(5000), "norm").pvalue > 0.01
    assert (
        chisquare(list(Counter(tuple(random.permutation(4)) for _ in range(2400)).values()), [100] * 24).pvalue > 0.01
    )
    assert chisquare(random.multinomial(5000, [0.5, 0.3]), [2500, 1500, 1000]).pvalue > 0.01


@pytest.mark.parametrize(("depth", "length"), [(0, 100), (3, 100), (12, 1), (12, 2), (30, 17), (200, 300)])
@pytest.mark.parametrize("bias", [None, 0.9])
def test_limits_hold_from_the_first_generation(depth, length, bias):
    forest, breeder = breeding(max_depth=depth, max_length=length, function_bias=bias)
    trees = breeder.ramped(50, 2, 40)
    for _ in range(30):
        assert max(forest.tree(root).depth for root in trees) <= depth
        assert forest.sizes(trees).max() <= length
        trees = breeder.mutate(breeder.crossover(trees, trees[::-1].copy()), 0, 4, False)
        trees = forest.collect(breeder.mutate_constants(breeder.mutate_points(trees), 0.1))


def test_ramped_half_and_half_has_full_and_grown_trees_of_each_depth():
    forest, breeder = breeding(functions=["add"])
    trees = [forest.tree(root) for root in breeder.ramped(1000, 2, 5)]
    assert {tree.depth for tree in trees} == {2, 3, 4, 5}
    assert {len(tree) == 2 ** (tree.depth + 1) - 1 for tree in trees if tree.depth == 4} == {True, False}
    constants = np.concatenate([tree.constants for tree in trees])
    assert len(constants) / sum((len(tree) + 1) // 2 for tree in trees) == pytest.approx(0.25, abs=0.02)
    assert kstest(constants, "uniform", (-1, 2)).pvalue > 0.01


@pytest.mark.parametrize("bias", [None, 0.9])
def test_crossover_draws_its_points_as_documented(bias):
    forest, breeder = breeding(7, function_bias=bias)
    mother, father = Tree([0, 1, "add", 2, "sin", "mul"]), Tree([3, 4, 5, "add", "add"])

    def chances(tree):
        leaf = np.array([not isinstance(token, str) for token in tree.tokens()])
        if bias is None:
            return [1 / (len(tree) - 1)] * (len(tree) - 1)
        return np.where(leaf, (1 - bias) / leaf.sum(), bias / (~leaf).sum())

    expected = {
        tuple(mother.replace(i, father.subtree(j)).tokens()): p * q
        for i, p in enumerate(chances(mother))
        for j, q in enumerate(chances(father))
    }
    children = breeder.crossover(*(np.repeat(forest.add([tree]), 20_000) for tree in (mother, father)))
    found = Counter(tuple(forest.tree(root).tokens()) for root in children)
    assert found.keys() == expected.keys()
    assert chisquare([found[child] for child in expected], [20_000 * p for p in expected.values()]).pvalue > 0.001


def test_point_and_constant_mutation_change_one_node():
    forest, breeder = breeding()
    tokens = [0, 0.5, "add", "sin", -2.0, "mul"]
    parents = np.repeat(forest.add([Tree(tokens)]), 300)
    for children, places in (
        (breeder.mutate_points(parents), {*range(6)}),
        (breeder.mutate_constants(parents, 0.1), {1, 4}),
    ):
        changed = set()
        for child in (forest.tree(root).tokens() for root in children):
            assert [ARITIES.get(token, 0) for token in child] == [ARITIES.get(token, 0) for token in tokens]
            differing = [i for i in range(6) if child[i] != tokens[i]]
            assert len(differing) <= 1
            changed.update(differing)
        assert changed == places
