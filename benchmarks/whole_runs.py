"""Whole runs with the GECCO 2023 settings and correlation fitness, timed in turn, in CPU seconds on one thread.

Size is the last population's mean. RMSE is on the training rows, after least-squares scaling.
"""

import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from benchmarks.measure import gecco, gecco_method, last_generation, show
from gpbench.datasets.sample import Dataset

SEEDS = {"yacht": 5, "concrete": 5, "tower": 3, "calhouse": 1}
SLOW_PEERS = {"yacht": ("pyoperon", "deap", "gplearn"), "concrete": ("pyoperon",)}  # this Python's, on the first seed

Figures = tuple[str, float, float, float]


def ours(train: Dataset, seed: int, precision: str, **changes: Any) -> Figures:
    method = gecco_method("GPCorLLS", **{"max_length": 200, "precision": precision} | changes)
    started = time.process_time()
    last, objective = last_generation(method, train, seed)
    seconds = time.process_time() - started
    return precision, seconds, last.sizes.mean(), np.sqrt(objective(last, paid=True).min()) * train.y.std()


def peer(python: str, name: str, train: Dataset, *numbers: int) -> Figures:
    with TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "data.npz"), X=train.X, y=train.y)
        arguments = [python, "-P", Path(__file__).with_name("peers.py"), name, path, *map(str, numbers)]
        return tuple(json.loads(subprocess.check_output(arguments, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})))


def compare(seeds: dict[str, int], runs: Callable[[str, Dataset, int], Iterator[Figures]]) -> None:
    rows = []
    for problem, count in seeds.items():
        found = defaultdict(list)
        for seed in range(count):
            train = gecco(problem, seed)["train"]
            for engine, *figures in runs(problem, train, seed):
                found[engine].append(figures)
        for engine, figures in found.items():
            seconds, size, rmse = np.mean(figures, axis=0)
            ratios = [seconds / np.mean(found[own][: len(figures)], axis=0)[0] for own in ("float64", "float32")]
            rows.append([f"{problem} ({len(train.y):,} rows)", engine, len(figures), seconds, *ratios, size, rmse])
    show(["Dataset", "Engine", "Runs", "Seconds", "Times float64", "Times float32", "Size", "RMSE"], rows)


def main(other_pythons: list[str]) -> None:
    def plain(problem: str, train: Dataset, seed: int) -> Iterator[Figures]:
        yield from (ours(train, seed, precision) for precision in ("float64", "float32"))
        yield from (peer(python, "pyoperon", train, seed) for python in other_pythons)
        yield from (peer(sys.executable, name, train, seed) for name in SLOW_PEERS.get(problem, ()) if seed == 0)

    compare(SEEDS, plain)
