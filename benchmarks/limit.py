"""A run against its limit: the steps that it executed, each priced at its cost in the nearest cache."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from benchmarks.measure import gecco, gecco_method, last_generation, least_seconds, show
from gpbench.algorithms.gp.evolution import GP
from gpbench.datasets.sample import Dataset
from gpbench.engine.kernels import repeat_kernel
from gpbench.engine.machine import Machine
from gpbench.search import Objective, Trees

REPEATS = 5000


def price(kernel: str, repeat: Callable[[str, int], int] = repeat_kernel) -> float:
    """Seconds a row."""
    return least_seconds(partial(repeat, kernel, REPEATS), 5) / (REPEATS * repeat(kernel, 1))


def operations(method: GP, train: Dataset) -> tuple[Machine, Counter[str], int]:
    """A run's machine, the steps that it executes, and the function nodes of all the trees that it scores."""
    counted, nodes = [], []

    def watch(trees: Trees, objective: Objective) -> None:
        if not counted:
            machine = objective._scorers.own.engine.machine
            counted.append((machine, machine.count_operations()))
        nodes.append(int((trees.sizes // 2).sum()))

    last_generation(method, train, 0, watch)
    return *counted[0], sum(nodes)


def main() -> None:
    rows = []
    for problem in ("yacht", "concrete", "tower", "calhouse"):
        train = gecco(problem)["train"]
        for precision in ("float64", "float32"):
            method = gecco_method("GPCorLLS", precision=precision, standardize=True, standardize_target=True)
            machine, tally, equivalent = operations(method, train)
            seconds = min(method.solve(train.X, train.y, train.variables, 0).seconds for _ in range(2))
            costs = {step: count * len(train.y) * price(step, machine.repeat) for step, count in tally.items()}
            limit = sum(costs.values())
            divider = sum(cost for step, cost in costs.items() if "aq" in step or "div" in step) / limit
            rows.append(
                [problem, precision, tally.total(), equivalent, limit, f"{divider:.0%}", seconds, seconds / limit]
            )
    show(["Dataset", "Precision", "Steps", "Equivalent", "Limit (s)", "Of it, aq", "Run (s)", "Run / limit"], rows)
