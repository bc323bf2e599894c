"""Runs as in whole_runs, but short, and with Levenberg-Marquardt on every tree of every generation.

Each variable has a weight, as in Operon, where the two count as one node and here as three.
"""

import sys
from collections.abc import Iterator

from benchmarks.whole_runs import Figures, compare, ours, peer
from gpbench.datasets.sample import Dataset

SEEDS = {"concrete": 2, "tower": 1}
GENERATIONS, STEPS = 5, 3


def main(other_pythons: list[str]) -> None:
    def runs(_: str, train: Dataset, seed: int) -> Iterator[Figures]:
        changes = {"generations": GENERATIONS, "weight_probability": 1, "max_length": 400, "max_depth": 11}
        changes |= {"tuning": {"optimizer": "lm", "steps": STEPS}, "initial_depth": [1, 3]}
        yield from (ours(train, seed, precision, **changes) for precision in ("float64", "float32"))
        for python in (*other_pythons, sys.executable):
            yield peer(python, "pyoperon", train, seed, GENERATIONS, STEPS)

    compare(SEEDS, runs)
