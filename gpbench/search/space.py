"""Making and varying trees."""

from collections.abc import Iterable
from typing import overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from gpbench.engine import tree as flat
from gpbench.engine.arrays import Roots, Token
from gpbench.engine.definitions import written_within
from gpbench.engine.kernels import ARITIES, arity
from gpbench.engine.variation import LENGTH_LIMIT
from gpbench.errors import GpbenchError, lookup
from gpbench.models.parser import parse
from gpbench.search.internal.arrays import as_count, as_indices, as_vector
from gpbench.search.internal.grove import Grove
from gpbench.search.random import Random, engine_of
from gpbench.search.run_settings import SpaceSettings
from gpbench.search.trees import PATIENCE, Batch, Tree, Trees, as_batch, roots_for_step, roots_of

_WRITTEN_DEPTH = flat.MAX_DEPTH - 10  # scaling and standardising come on top


class Space:
    """The trees that a set of functions and limits allows. A child past a limit gives way to its first parent."""

    def __init__(self, grove: Grove, settings: SpaceSettings, random: Random) -> None:
        self._grove, self._settings = grove, settings
        self._breeder = grove.breeder(settings, engine_of(random))

    @property
    def functions(self) -> tuple[str, ...]:
        return self._settings.functions

    @property
    def max_depth(self) -> int:
        return self._settings.max_depth

    @property
    def max_length(self) -> int:
        return self._settings.max_length

    def ramped(self, count: int) -> Trees:
        """Random trees, by ramped half-and-half."""
        self._grove.collect_if_crowded(PATIENCE)
        trees = self._breeder.ramped(as_count(count, "count"), *self._settings.initial_depth)
        if len(refused := np.flatnonzero(~self._writable(trees))):
            trees[refused] = self._breeder.ramped(len(refused), 0, 0)
        return self._batch(trees)

    def crossover(self, mothers: Batch, fathers: Batch) -> Trees:
        """A child for each pair: the mother, with one of her subtrees replaced by one of the father's."""
        stocks, donors = self._roots(mothers, fathers)
        return self._children(self._breeder.crossover(stocks, donors), stocks)

    def mutate(self, parents: Batch) -> Trees:
        """Each parent, with one subtree replaced by a random one."""
        depths, shape = self._settings.mutation_depth, self._settings.mutation_shape
        roots = roots_for_step(parents, self._grove)
        return self._children(self._breeder.mutate(roots, *depths, shape == "full"), roots)

    def mutate_points(self, parents: Batch) -> Trees:
        """Each parent, with one node replaced by a random leaf or another function of its arity."""
        roots = roots_for_step(parents, self._grove)
        return self._children(self._breeder.mutate_points(roots), roots)

    def mutate_constants(self, parents: Batch) -> Trees:
        """Each parent, with Gaussian noise on one constant if it has any."""
        deviation = self._settings.constant_mutation_deviation
        return self._batch(self._breeder.mutate_constants(roots_for_step(parents, self._grove), deviation))

    def replace(self, parents: Batch, nodes: ArrayLike, subtrees: Batch) -> Trees:
        """Each parent, with the matching subtree at the matching node. Nodes are numbered in postfix order."""
        places = as_indices(nodes, "nodes")
        stocks, scions = self._roots(parents, subtrees)
        return self._children(self._breeder.replace(stocks, places, scions), stocks)

    def neighbours(self, trees: Batch) -> Trees:
        """All the other trees within the limits that one edit makes of these.

        An edit turns a subtree into a leaf or one of its operands, swaps operands, changes a function, or puts one
        above a subtree, with a leaf as any second operand. A new leaf is a variable or the constant 1.
        """
        roots = roots_for_step(trees, self._grove)
        found = np.concatenate([roots, *map(self._breeder.neighbours, roots.tolist())])
        first = np.sort(np.unique(found, return_index=True)[1])
        found = found[first[first >= len(roots)]]
        return self._batch(found[self._writable(found)])

    def apply(self, function: str, *operands: Batch) -> Trees:
        """Trees with this function at the root, over one batch or two. A lone tree goes with each of the other batch.

        The limits are not applied; `allows` tells which trees keep them.
        """
        name = lookup(str(function), [*self._grove.defined, *ARITIES], "function")
        token = self._grove.defined.get(name, name)
        if len(operands) != arity(token):
            raise GpbenchError(f"{name} takes {arity(token)} operands, not {len(operands)}")
        left, *right = map(np.ascontiguousarray, np.broadcast_arrays(*self._roots(*operands)))
        return self._batch(self._grove.forest.apply(token, left, right[0] if right else None))

    def allows(self, trees: Batch) -> np.ndarray:
        """A mask of the trees that keep the limits of depth and length."""
        batch = as_batch(trees, self._grove)
        within = (batch.depths <= self.max_depth) & (batch.sizes <= self.max_length)
        return within & self._writable(roots_of(batch, self._grove))

    def variables(self) -> Trees:
        """A tree for each column of the inputs."""
        return self._leaves(range(len(self._grove.variables)))

    def constants(self, values: ArrayLike) -> Trees:
        """A tree for each of these numbers."""
        return self._leaves(as_vector(values, "constants").tolist())

    @overload
    def parse(self, formulas: str) -> Tree: ...  # type: ignore[overload-overlap]
    @overload
    def parse(self, formulas: Iterable[str]) -> Trees: ...
    def parse(self, formulas: str | Iterable[str]) -> Tree | Trees:
        """A tree from a formula over the run's variables, or a batch from a list of them."""
        if isinstance(formulas, str):
            return Tree(parse(formulas, self._grove.variables, self._grove.defined)[0], self._grove)
        return self.batch([self.parse(formula) for formula in formulas])

    def build(self, trees: Iterable[Iterable[Token]]) -> Trees:
        """A batch from lists of nodes, as `Tree.nodes` gives them."""
        if defined := self._grove.defined:
            trees = ([defined.get(node, node) if isinstance(node, str) else node for node in nodes] for nodes in trees)
        built = [flat.Tree(nodes) for nodes in trees]
        self._grove.collect_if_crowded(PATIENCE)
        return self._batch(self._grove.forest.add(built))

    def batch(self, trees: Batch) -> Trees:
        """These trees as a batch."""
        return as_batch(trees, self._grove)

    def _writable(self, roots: Roots) -> NDArray[np.bool_]:
        """A defined primitive that repeats an argument multiplies the size of the model, once for each level."""
        if not self._grove.defined:
            return np.ones(len(roots), bool)
        return written_within(self._grove.forest, roots, LENGTH_LIMIT, _WRITTEN_DEPTH)

    def _children(self, children: Roots, parents: Roots) -> Trees:
        if self._grove.defined:
            children = np.where(self._writable(children), children, parents)
        return Trees(self._grove, children)

    def _leaves(self, tokens: Iterable[Token]) -> Trees:
        return self._batch(self._grove.forest.add([flat.Tree([token]) for token in tokens]))

    def _roots(self, *batches: Batch) -> list[Roots]:
        held = [as_batch(batch, self._grove) for batch in batches]
        self._grove.collect_if_crowded(PATIENCE)
        return [batch._roots for batch in held]

    def _batch(self, roots: Roots) -> Trees:
        return Trees(self._grove, roots)
