"""Whole runs with the GECCO 2023 settings and correlation fitness, timed in turn, in CPU seconds on one thread.

Size is the last population's mean. Each RMSE is the best tree's, after least-squares scaling on the training rows.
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
from gpbench import Model
from gpbench.datasets.sample import Dataset

SEEDS = {"yacht": 5, "concrete": 5, "tower": 3, "calhouse": 1}
SLOW_PEERS = {"yacht": ("pyoperon", "deap", "gplearn"), "concrete": ("pyoperon",)}  # this Python's, on the first seed

Sets = dict[str, Dataset]
Figures = tuple[str, float, float, float, float]  # the engine, its seconds, the size, and the training and test RMSE


def errors(sets: Sets, on_train: np.ndarray, on_test: np.ndarray) -> tuple[float, float]:
    line = np.polynomial.Polynomial.fit(on_train, sets["train"].y, 1)
    train, test = line(on_train) - sets["train"].y, line(on_test) - sets["test"].y
    return np.sqrt(np.mean(train**2)), np.sqrt(np.mean(test**2))


def ours(sets: Sets, seed: int, precision: str, label: str = "", **changes: Any) -> Figures:
    method = gecco_method("GPCorLLS", **{"max_length": 200, "precision": precision} | changes)
    started = time.process_time()
    last, objective = last_generation(method, sets["train"], seed)
    seconds = time.process_time() - started
    best = Model.parse(str(last[int(objective(last, paid=True).argmin())]), sets["train"].variables)
    outputs = best.predict(sets["train"].X), best.predict(sets["test"].X)
    return precision + label, seconds, last.sizes.mean(), *errors(sets, *outputs)


def peer(python: str, name: str, sets: Sets, *numbers: int) -> Figures:
    with TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "data.npz"), X=sets["train"].X, y=sets["train"].y, test=sets["test"].X)
        arguments = [python, "-P", Path(__file__).with_name("peers.py"), name, path, *map(str, numbers)]
        answer = subprocess.check_output(arguments, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    engine, seconds, size, *outputs = json.loads(answer)
    return engine, seconds, size, *errors(sets, *map(np.array, outputs))


def compare(seeds: dict[str, int], runs: Callable[[str, Sets, int], Iterator[Figures]]) -> None:
    rows = []
    for problem, count in seeds.items():
        found = defaultdict(list)
        for seed in range(count):
            sets = gecco(problem, seed)
            for engine, *figures in runs(problem, sets, seed):
                found[engine].append(figures)
        for engine, figures in found.items():
            seconds, size = np.mean(figures, axis=0)[:2]
            ratios = [seconds / np.mean(found[own][: len(figures)], axis=0)[0] for own in ("float64", "float32")]
            dataset = f"{problem} ({len(sets['train'].y):,} rows)"
            rows.append([dataset, engine, len(figures), seconds, *ratios, size, *np.median(figures, axis=0)[2:]])
    header = ["Dataset", "Engine", "Runs", "Seconds", "Times float64", "Times float32", "Size"]
    show([*header, "Median training RMSE", "Test"], rows)


def main(other_pythons: list[str]) -> None:
    def plain(problem: str, sets: Sets, seed: int) -> Iterator[Figures]:
        yield from (ours(sets, seed, precision) for precision in ("float64", "float32"))
        yield from (peer(python, "pyoperon", sets, seed) for python in other_pythons)
        yield from (peer(sys.executable, name, sets, seed) for name in SLOW_PEERS.get(problem, ()) if seed == 0)

    compare(SEEDS, plain)
