"""Runs as in whole_runs, but short, and with Levenberg-Marquardt on every tree of every generation.

Each variable has a weight, as in Operon, where the two count as one node and here as three.
"""

import sys
from collections.abc import Iterator

from benchmarks.whole_runs import Figures, Sets, compare, ours, peer

SEEDS = {"concrete": 10, "tower": 3}
GENERATIONS, STEPS = 5, 3
SAMPLE = 128  # rows
SETTINGS = {"generations": GENERATIONS, "weight_probability": 1, "max_length": 400, "max_depth": 11}


def main(other_pythons: list[str]) -> None:
    def runs(_: str, sets: Sets, seed: int) -> Iterator[Figures]:
        for label, rows in (("", "none"), (f", on {SAMPLE} rows", SAMPLE)):
            tuning = {"optimizer": "lm", "steps": STEPS, "rows": rows}
            for precision in ("float64", "float32"):
                yield ours(sets, seed, precision, label, tuning=tuning, initial_depth=[1, 3], **SETTINGS)
        for python in (*other_pythons, sys.executable):
            yield peer(python, "pyoperon", sets, seed, GENERATIONS, STEPS)

    compare(SEEDS, runs)
