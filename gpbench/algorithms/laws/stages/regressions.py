"""Stages that solve a sum or a product of any length at once, by regression. They have nothing to add after round 0."""

import numpy as np

from gpbench.algorithms.laws import relevance
from gpbench.algorithms.laws.archive import Archive
from gpbench.algorithms.laws.errors import relative
from gpbench.algorithms.laws.recipe import Recipe
from gpbench.search import Run, Trees, numeric
from gpbench.search.edits import scale_of
from gpbench.search.trees import Nodes

_NODES_A_TERM = 4
_MOST_TERMS = 250  # an episode holds no larger formula
_EVERY_STEP = 12  # after so many steps of forward selection, only some are proposed
_MOST_FACTORS = 16


def sums(run: Run, archive: Archive, recipe: Recipe) -> Trees:
    """Planes, by forward selection among the columns."""
    if run.generation:
        return run.space().build([])
    rows = archive.rows
    most = min(len(rows) - 2, (recipe.max_length - 1) // _NODES_A_TERM, _MOST_TERMS)
    chosen = relevance.forward(relevance.standardised(rows.X).vectors, rows.y, scale_of(rows), most)
    last = len(chosen)
    counts = [count for count in range(1, last + 1) if count < _EVERY_STEP or count % 4 == 0 or count > last - 4]
    # The archive solves for the coefficients.
    planes: list[Nodes] = [[1.0, *(node for column in chosen[:count] for node in (column, "add"))] for count in counts]
    return run.space().build(planes)


def products(run: Run, archive: Archive, recipe: Recipe) -> Trees:
    """Products of powers, by regressing log |y| on the logarithms of the columns."""
    if run.generation:
        return run.space().build([])
    rows = archive.rows
    logs, target = numeric.apply("plog", np.ascontiguousarray(rows.X.T)), numeric.apply("plog", rows.y)
    is_signed = (rows.X.min(axis=0) < 0).tolist()
    found: list[Nodes] = []
    # Under additive noise a small target's logarithm means little. Under any other, it means as much as a large one's.
    for weighted in (rows, relative(rows)):
        scale = np.abs(rows.y) * scale_of(weighted)
        chosen = relevance.forward(logs, target, scale, min(len(rows) - 2, _MOST_FACTORS))
        for count in range(1, len(chosen) + 1):
            terms = np.vstack([np.ones(len(rows)), logs[chosen[:count]]])
            exponents = numeric.regress(terms * scale, target * scale)[0][1:].clip(-20, 20).tolist()
            for powers in (exponents, [round(2 * exponent) / 2 for exponent in exponents]):
                found.append(_product([*zip(chosen, powers, strict=False)], is_signed))
    return run.space().build(found)


def _product(powers: list[tuple[int, float]], is_signed: list[bool]) -> Nodes:
    """Logarithms know nothing of signs, so a column keeps its own if its exponent is nearly odd."""
    nodes: Nodes = [1.0]
    for column, exponent in powers:
        if is_signed[column] and round(exponent) % 2:
            nodes += [column, "mul"]
            exponent -= 1
        nodes += [column, exponent, "pow", "mul"]
    return nodes
