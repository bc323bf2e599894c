"""The stage for columns with known units. It searches among the dimensionless groups, which are fewer."""

from dataclasses import replace

import numpy as np

from gpbench.algorithms.laws.archive import Archive
from gpbench.algorithms.laws.dimensions import Exponents, groups_of
from gpbench.algorithms.laws.recipe import Recipe
from gpbench.algorithms.laws.stages.episodes import Planner, proposed
from gpbench.search import Rows, Run, Trees
from gpbench.search.edits import scale_of
from gpbench.search.numeric import Floats
from gpbench.search.trees import Nodes


def groups(run: Run, archive: Archive, recipe: Recipe) -> Trees:
    """A product that has the target's unit, times functions of the groups."""
    space, found = run.space(), run.dimensions and groups_of(run.dimensions)
    if not found:
        return space.build([])
    scale, parts = _monomial(found.scale), space.build(map(_monomial, found.groups))
    planner, episodes = Planner(run, archive, recipe), []
    for _ in range(recipe.episodes):
        episode = planner.fresh()
        [sizes] = run.objective(episode.rows).outputs(space.build([scale]), paid=True)
        if rows := _divided(episode.rows, sizes):
            episodes.append(replace(episode, rows=rows, columns=[], parts=parts))
    trees = [tree for drafts in archive.edit(episodes) for tree in proposed(drafts)]
    return space.build([*scale, *tree.nodes, "mul"] for tree in trees)


def _divided(rows: Rows, sizes: Floats) -> Rows | None:
    """The rows with their targets divided by these, and weighted so that errors count as they did."""
    targets, scale = rows.y / sizes, np.abs(sizes) * scale_of(rows)
    usable = np.flatnonzero(np.isfinite(targets * scale) & (scale > 0))
    if not len(usable):
        return None
    return rows.take(usable).with_target(targets[usable]).with_weights(np.square(scale[usable] / scale[usable].max()))


def _monomial(exponents: Exponents) -> Nodes:
    nodes: Nodes = [1.0]
    for column, exponent in enumerate(exponents):
        if exponent:
            nodes += [column, exponent, "pow", "mul"]
    return nodes
