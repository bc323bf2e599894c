"""Fits a user's table, and scores the front on rows that the search never saw."""

import logging
from dataclasses import dataclass
from typing import Any

from loky import cpu_count

from gpbench.algorithms.method import Method
from gpbench.datasets.definitions import TableProblem
from gpbench.datasets.problem import Problem, prepare
from gpbench.datasets.sample import Dataset
from gpbench.engine.data import Data
from gpbench.engine.objective import METRICS, measure
from gpbench.engine.random import derive_seed
from gpbench.models.model import Model

log = logging.getLogger(__name__)

_NAME = "table"  # not the file's, so that renaming it changes nothing


@dataclass(frozen=True)
class Fitted:
    model: Model
    size: int
    scores: dict[str, float]  # train_rmse, test_r2 and so on
    chosen: bool


@dataclass(frozen=True)
class Fit:
    front: list[Fitted]  # smallest first
    problem: Problem
    train: Dataset
    provenance: dict[str, Any]

    @property
    def pick(self) -> Fitted:
        return next(member for member in self.front if member.chosen)


def read_table(table: TableProblem) -> Problem:
    return prepare(_NAME, table)


def fit_table(problem: Problem, method: Method, seed: int) -> Fit:
    sets = problem.sets(seed, 0)
    train = sets["train"]
    log.info("Searching on %s rows; %s are held out.", f"{len(train.y):,}", f"{len(sets['test'].y):,}")
    outcome = method.solve(
        train.X,
        train.y,
        train.variables,
        derive_seed(problem.run_seed(seed, 0), "search", method.stream),
        cpu_count(),
    )
    assert outcome.best is not None
    chosen = outcome.best.model.tokens()
    others = [member for member in outcome.front if member.model.tokens() != chosen]
    members = sorted([outcome.best, *others], key=lambda member: member.size)
    scores = {name: measure([member.model for member in members], Data(rows.X, rows.y)) for name, rows in sets.items()}
    front = [
        Fitted(
            Model(member.model, train.variables),
            member.size,
            {
                f"{name}_{metric}": float(value)
                for name in sets
                for metric, value in zip(METRICS, scores[name][i], strict=True)
            },
            member is outcome.best,
        )
        for i, member in enumerate(members)
    ]
    rows = {name: len(rows.y) for name, rows in sets.items()}
    return Fit(
        front,
        problem,
        train,
        {
            "target": train.target,
            "seed": seed,
            "rows": rows,
            "data_hash": problem.data_hash,
            "settings": method.model_dump(mode="json"),
        },
    )
