"""A run against its limit: the steps that it executed, each priced at its cost in the nearest cache."""

from functools import partial

from benchmarks.measure import gecco, gecco_method, least_seconds, show
from gpbench.engine.machine import repeat_kernel
from gpbench.methods.evolution import evolve, generations
from gpbench.methods.search import Search

REPEATS = 20_000


def price(kernel: str) -> float:
    """Seconds a row."""
    return least_seconds(partial(repeat_kernel, kernel, REPEATS), 9) / (REPEATS * repeat_kernel(kernel, 1))


def main() -> None:
    rows = []
    for problem in ("yacht", "concrete", "tower", "calhouse"):
        train = gecco(problem)["train"]
        for name in ("GP", "GPCorLLS"):
            arguments = gecco_method(name), train.X, train.y, train.variables, 0
            search = Search(*arguments)
            tally = search.machine.count_operations()
            equivalent = sum(int((search.forest.sizes(trees) // 2).sum()) for trees, _ in generations(search))
            seconds = min(evolve(*arguments).seconds for _ in range(2))
            costs = {kernel: count * len(train.y) * price(kernel) for kernel, count in tally.items()}
            limit, divider = (
                sum(costs.values()),
                sum(cost for kernel, cost in costs.items() if kernel.startswith(("aq", "div"))),
            )
            rows.append(
                [problem, name, tally.total(), equivalent, limit, f"{divider / limit:.0%}", seconds, seconds / limit]
            )
    show(["Dataset", "Method", "Executed", "Equivalent", "Limit (s)", "Of it, aq", "Run (s)", "Run / limit"], rows)
