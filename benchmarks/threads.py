"""One search on 10,000 rows of CalHouse, on one thread and on two. Seconds are on the clock, the least of two runs."""

import time

from benchmarks.measure import gecco, gecco_method, show
from gpbench.fitting.method import method_of

ROWS = 10_000


def main() -> None:
    train, rows = gecco("calhouse")["train"], []
    methods = {
        "GPCorLLS": gecco_method("GPCorLLS"),
        "GPCorLLS in float32": gecco_method("GPCorLLS", precision="float32"),
        "nsga2": method_of({"population": 500, "max_evaluations": 50_000}),
        "default": method_of({}),
    }
    for name, method in methods.items():
        seconds, outcomes = {1: [], 2: []}, {}
        for threads in (1, 2, 1, 2):
            started = time.perf_counter()
            outcomes[threads] = method.solve(train.X[:ROWS], train.y[:ROWS], train.variables, 0, threads)
            seconds[threads].append(time.perf_counter() - started)
        one, two = map(min, seconds.values())
        is_same = outcomes[1].best.model.tokens() == outcomes[2].best.model.tokens()
        rows.append([name, one, two, one / two, outcomes[2].seconds, is_same])
    show(["Method", "One thread", "Two", "Ratio", "CPU seconds of two", "Same model"], rows)
