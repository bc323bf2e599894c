import numpy as np
import pytest

from gpbench.engine.forest import Forest
from gpbench.engine.sharing import deal
from gpbench.engine.tree import Tree


def families(count, children):
    """Trees that each put one operation on their family's large subtree. The families are mixed at random."""
    trees = []
    for family in range(count):
        shared = [family, *[token for k in range(30) for token in (k + 0.5, "mul", family, "add")]]
        trees += [Tree([*shared, child + 0.25, "sub"]) for child in range(children)]
    forest = Forest(count)
    return forest, np.random.default_rng(0).permutation(forest.add(trees))


@pytest.mark.parametrize("threads", [1, 2, 3, 4])
def test_each_tree_is_dealt_once_with_its_family_and_the_shares_are_even(threads):
    forest, roots = families(12, 10)
    shares = deal(forest, roots, threads)
    assert sorted(np.concatenate(shares)) == list(range(120))
    operations = [(forest.sizes(np.unique(forest.subtrees_of(roots[share]))) > 1).sum() for share in shares]
    assert sum(operations) == 12 * (60 + 10)
    assert max(operations) <= (12 / threads + 1) * (60 + 10)


def test_one_family_is_still_shared_out():
    forest, roots = families(1, 2000)
    assert min(map(len, deal(forest, roots, 2))) > 900
