"""The stages. In each round, each is given the run, the archive and the recipe, and proposes trees."""

from collections.abc import Callable

from gpbench.algorithms.laws.archive import Archive
from gpbench.algorithms.laws.recipe import Recipe
from gpbench.algorithms.laws.stages.episodes import edits
from gpbench.algorithms.laws.stages.groups import groups
from gpbench.algorithms.laws.stages.regressions import products, sums
from gpbench.search import Run
from gpbench.search.trees import Batch

Stage = Callable[[Run, Archive, Recipe], Batch]

STAGES: tuple[Stage, ...] = (sums, products, groups, edits)
