"""Levenberg-Marquardt against its limit: the kernels that it executes, each priced at its cost in the nearest cache.

The trees are weighted sums of small terms, as in the default search. An adjoint is priced as its function's value.
The limit leaves out solving for a step, and loading and storing a tree.
"""

from collections import Counter
from functools import cache, partial

import numpy as np

from benchmarks import limit
from benchmarks.measure import least_seconds, show
from gpbench.engine.data import Data
from gpbench.engine.forest import Forest
from gpbench.engine.kernels import ARITIES
from gpbench.engine.loss import RowLoss
from gpbench.engine.machine import Machine
from gpbench.engine.objective import Objective
from gpbench.engine.tree import Tree
from gpbench.engine.tuning.levenberg import LevenbergMarquardt, repeat_products
from gpbench.engine.tuning.tape import Tape
from gpbench.models.parser import parse

STEPS = 6
TERMS = ("{x}", "{x} * {y}", "sin({x}) / {y}", "sin({a} * {x} + {b})", "aq({x}, {a} * {y} + {x})")
SHAPES = ((32, 4, 500), (500, 4, 200), (10_000, 62, 2))  # rows, terms, trees
VARIABLES = "pqrs"


@cache
def price(kernel: str) -> float:
    """Seconds a row."""
    if kernel == "dot":
        return least_seconds(partial(repeat_products, 2000), 9) / repeat_products(2000)
    return limit.price(kernel)


def random_sum(rng: np.random.Generator, terms: int) -> Tree:
    parts = [str(rng.uniform(0.1, 2))]
    for term in rng.choice(TERMS, terms):
        (x, y), (a, b, c) = rng.choice(list(VARIABLES), 2), rng.uniform(0.1, 2, 3)
        parts.append(f"{c} * ({term.format(x=x, y=y, a=a, b=b)})")
    return parse(" + ".join(parts), VARIABLES)[0]


def kernels(tree: Tree, scaled: bool) -> tuple[Counter[str], Counter[str], Counter[str]]:
    """The kernels that a tree takes once, for each evaluation, and for each Jacobian."""
    once, evaluation, jacobian = Counter[str](), Counter[str](), Counter[str]()
    varies: list[bool] = []
    for token in tree.tokens():
        if isinstance(token, str):
            operands = [varies.pop() for _ in range(ARITIES[token])]
            (evaluation if any(operands) else once)[token] += 1
            jacobian[token] += 0 if token == "add" else sum(operands)
        varies.append(any(operands) if isinstance(token, str) else isinstance(token, float))
    count, leading = len(tree.constants), 3 if scaled else 1
    evaluation["moments" if scaled else "squared_error"] += 1
    jacobian.update({"mul": leading, "dot": count * leading + count * (count + 1) // 2})
    return once, evaluation, jacobian


def least_cost(objective: Objective, trees: list[Tree], scaled: bool) -> float:
    """Seconds a row. A step spends an evaluation on its trial, and one more if it takes a Jacobian."""
    tuners, cost = [LevenbergMarquardt(Tape(objective), steps) for steps in range(STEPS + 1)], 0.0
    for tree in trees:
        root = objective.machine.forest.add([tree])
        spent = np.diff([tuner.tune(root)[1] for tuner in tuners])
        for tally, times in zip(kernels(tree, scaled), (1, 1 + (spent > 0).sum(), (spent > 1).sum()), strict=True):
            cost += times * sum(count * price(kernel) for kernel, count in tally.items())
    return cost


def tuning_seconds(objective: Objective, trees: list[Tree]) -> float:
    """Once, as a tuner may remember its results. Other trees first bring the tape's memory in."""
    tuner, roots = LevenbergMarquardt(Tape(objective), STEPS), objective.machine.forest.add(trees)
    tuner.tune(objective.machine.forest.add(Tree([*tree.tokens(), 0, "add"]) for tree in trees))
    objective.score(roots)
    return least_seconds(partial(tuner.tune, roots), 1)


def main() -> None:
    table = []
    for rows, terms, count in SHAPES:
        rng = np.random.default_rng(0)
        X = rng.uniform(1, 3, (rows, len(VARIABLES)))
        data = Data(X, X[:, 0] * np.sin(X[:, 1] * X[:, 2]) + rng.normal(0, 0.1, rows))
        trees = [random_sum(rng, terms) for _ in range(count)]
        constants = np.mean([len(tree.constants) for tree in trees])
        for loss in ("plain", "weighted", "scaled"):
            by_row = RowLoss(data, "squared", rng.uniform(0.5, 2, rows)) if loss == "weighted" else None
            scaled = loss == "scaled"
            objectives = [Objective(Machine(Forest(data.width), data), "rmse", scaled, by_row=by_row) for _ in range(4)]
            least = rows * least_cost(objectives.pop(), trees, scaled)
            seconds = min(tuning_seconds(objective, trees) for objective in objectives)
            table.append([rows, constants, loss, 1e6 * least / count, 1e6 * seconds / count, seconds / least])
    show(["Rows", "Constants", "Loss", "Limit (µs a tree)", "Tuning (µs a tree)", "Tuning / limit"], table)
