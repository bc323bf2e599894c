"""The default search. docs/default-method.md explains it, and search.py is the place to start reading."""

from gpbench.algorithms.laws.archive import Archive
from gpbench.algorithms.laws.recipe import Recipe
from gpbench.algorithms.laws.search import find_law
from gpbench.algorithms.laws.stages import STAGES

__all__ = ["STAGES", "Archive", "Recipe", "find_law"]
