"""The best of what an algorithm has offered."""

import numpy as np

from gpbench.engine.selection import best_by_size, fittest
from gpbench.search.internal.arrays import Floats
from gpbench.search.objective import Objective
from gpbench.search.rows import Rows
from gpbench.search.trees import Tree, Trees, concatenate

_WAITING = 64  # trees; on a few rows, sifting each small offer at once took a fifth of a generation


class Archive:
    """The best tree of each size that beats all smaller ones, and the best of the generation under way."""

    def __init__(self, nothing: Trees, rows: Rows) -> None:
        self.referee: Objective | None = None  # whose fitness this holds
        self._batches, self._fitness, self._waiting = [nothing], [np.empty(0)], 0
        self._rows = rows
        self._champion: Tree | None = None
        self._champion_fitness = np.inf

    @property
    def trees(self) -> Trees:
        self._sift()
        return self._batches[0]

    def offer(self, trees: Trees, fitness: Floats, objective: Objective) -> None:
        self.referee = self.referee or objective
        if objective is not self.referee:
            referee = self._referee_on_all_rows(self.referee)
            trees = trees[best_by_size(fitness, trees.sizes.astype(np.intc))]
            fitness = referee(trees, paid=True)
        if not len(fitness):
            return
        best = fittest(fitness, 1).item() if len(fitness) > 1 else 0
        if self._champion is None or fitness.item(best) < self._champion_fitness:
            self._champion, self._champion_fitness = trees[best], min(np.inf, fitness.item(best))
        self._batches.append(trees)
        self._fitness.append(fitness.copy())
        self._waiting += len(fitness)
        if self._waiting > _WAITING:
            self._sift()

    def take_champion(self) -> Tree | None:
        champion, self._champion = self._champion, None
        return champion

    def _referee_on_all_rows(self, referee: Objective) -> Objective:
        """Two objectives' numbers cannot be compared, so their finalists meet on all the training rows."""
        if referee.rows is not self._rows:
            self.referee = referee = referee._on(self._rows)
            self._fitness, self._waiting = [referee(self.trees, paid=True)], 1
            if self._champion is not None:
                self._champion_fitness = referee(self._champion, paid=True)[0]
        return referee

    def _sift(self) -> None:
        if self._waiting:
            trees, fitness = concatenate(self._batches), np.concatenate(self._fitness)
            kept = best_by_size(fitness, trees.sizes.astype(np.intc))
            self._batches, self._fitness, self._waiting = [trees[kept]], [fitness[kept]], 0
