"""One search on one thread and on two. Seconds are on the clock, the least of two runs.

The table is 10,000 rows of CalHouse, or for the last line 512 exact rows of a nested law that takes some seconds.
"""

import time

from benchmarks.laws import NESTED, problems_of
from benchmarks.measure import gecco, gecco_method, show
from gpbench.fitting.method import method_of

ROWS = 10_000


def main() -> None:
    houses, rows = gecco("calhouse")["train"], []
    law = next(problem for problem in problems_of(NESTED) if "tyre" in problem.name).sets(0, 0)["train"]
    methods = {
        "GPCorLLS": gecco_method("GPCorLLS"),
        "GPCorLLS in float32": gecco_method("GPCorLLS", precision="float32"),
        "nsga2": method_of({"population": 500, "max_evaluations": 50_000}),
        "default": method_of({}),
        "default, on a law": method_of({}),
    }
    for name, method in methods.items():
        train = law if name.endswith("law") else houses
        seconds, outcomes = {1: [], 2: []}, {}
        for threads in (1, 2, 1, 2):
            started = time.perf_counter()
            outcomes[threads] = method.solve(train.X[:ROWS], train.y[:ROWS], train.variables, 0, threads)
            seconds[threads].append(time.perf_counter() - started)
        one, two = map(min, seconds.values())
        is_same = outcomes[1].best.model.tokens() == outcomes[2].best.model.tokens()
        rows.append([name, one, two, one / two, outcomes[2].seconds, is_same])
    show(["Method", "One thread", "Two", "Ratio", "CPU seconds of two", "Same model"], rows)
