"""An operator of each kind, to copy from. own-operators.toml shows how a suite names them."""

import numpy as np

from gpbench import Population, Tree


def tournament(population: Population, count: int, rng: np.random.Generator, size: int = 7) -> np.ndarray:
    entrants = rng.integers(len(population), size=(count, size))
    return entrants[np.arange(count), population.fitness[entrants].argmin(axis=1)]


def subtree_crossover(mother: Tree, father: Tree, rng: np.random.Generator) -> Tree:
    """The root is the last node, and is spared unless it is the only one."""
    cut, donated = (rng.integers(max(1, len(tree) - 1)) for tree in (mother, father))
    return mother.replace(cut, father.subtree(donated))


def subtree_mutation(tree: Tree, rng: np.random.Generator, depth: int = 2) -> Tree:
    return tree.replace(rng.integers(len(tree)), tree.random(rng, depth))


def absolute_error(predictions: np.ndarray, targets: np.ndarray, tree: Tree, per_node: float = 0.0) -> float:
    return float(np.abs(predictions - targets).mean()) + per_node * len(tree)
