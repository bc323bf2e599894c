"""Test errors of GPCorLLS in float32 and float64, on the same splits, with Wilcoxon's signed-rank test."""

import numpy as np
from scipy.stats import wilcoxon

from benchmarks.measure import gecco, gecco_method, show
from gpbench import Model

SEEDS = 30


def main() -> None:
    rows = []
    for problem in ("yacht", "concrete", "tower"):
        errors: dict[str, list[float]] = {"float64": [], "float32": []}
        for seed in range(SEEDS):
            sets = gecco(problem, seed)
            train, test = sets["train"], sets["test"]
            for precision, found in errors.items():
                best = gecco_method("GPCorLLS", precision=precision).solve(train.X, train.y, train.variables, seed).best
                assert best is not None
                found.append(np.sqrt(np.mean((Model(best.model, train.variables).predict(test.X) - test.y) ** 2)))
        rows.append([problem, *map(np.median, errors.values()), wilcoxon(*errors.values()).pvalue])
    show(["Dataset", "Median test RMSE, float64", "float32", "p"], rows)
