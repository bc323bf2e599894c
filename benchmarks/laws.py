"""The default method on benchmarks/nested.toml, and on Feynman's equations as they are and in random units.

One seed and one core. The method is developed on each table's odd-numbered laws, and never on the others.
"""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import show
from gpbench import Model, load_suite
from gpbench.algorithms.laws.method import Laws
from gpbench.datasets.problem import Problem, prepare
from gpbench.judge.verdict import recovered

NESTED = Path(__file__).with_name("nested.toml")


def problems_of(suite: str | Path, **changes: Any) -> list[Problem]:
    return [prepare(name, problem.replaced(**changes)) for name, problem in load_suite(suite).problems.items()]


def solved(problem: Problem, method: Laws) -> tuple[Model, float]:
    train = problem.sets(0, 0)["train"]
    outcome = method.solve(train.X, train.y, train.variables, 0)
    return Model(outcome.best.model, train.variables), outcome.seconds


def main() -> None:
    tables = {
        "Nested": problems_of(NESTED),
        "Feynman": problems_of("feynman"),
        "Feynman in random units": problems_of("feynman", random_units=True),
    }
    lines = []
    for name, problems in tables.items():
        models, seconds = zip(*(solved(problem, Laws()) for problem in problems), strict=True)
        found = [recovered(model, problem) == "yes" for model, problem in zip(models, problems, strict=True)]
        halves = [f"{sum(half)} of {len(half)}" for half in (found[::2], found[1::2])]
        lines.append([name, *halves, f"{np.mean(found):.0%}", np.mean(seconds), max(seconds)])
    show(["Laws", "Odd-numbered", "Even-numbered", "Recovered", "Mean s", "Most s"], lines)
