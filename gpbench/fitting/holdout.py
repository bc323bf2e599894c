"""Holds out some of a table's rows, and fits the rest."""

import logging
from dataclasses import replace

import numpy as np

from gpbench.datasets.splits import split_rows
from gpbench.engine.random import derive_seed
from gpbench.fitting.front import fit_rows
from gpbench.fitting.request import Request, Task
from gpbench.fitting.result import Fit
from gpbench.fitting.table import Table, take

log = logging.getLogger(__name__)


def fit_table(table: Table, request: Request, seed: int) -> Fit:
    problem, run_seed = table.problem, table.problem.run_seed(seed, 0)
    assert problem.table is not None
    parts = split_rows(problem.definition, len(table.rows.y), derive_seed(run_seed, "split"), 0)
    test = take(table.rows, parts["test"]) if "test" in parts else None
    train = take(table.rows, parts["train"] if test else np.sort(parts["train"]))
    counts = {name: len(part) for name, part in parts.items()}
    log.info("Fitting %s rows; %s are held out.", f"{counts['train']:,}", f"{len(test.y):,}" if test else "none")
    task = Task(train, test, problem.variables, problem.table.target, table.has_sigma, tuple(table.units))
    fit = fit_rows(task, request, derive_seed(run_seed, "search", request.method.stream))
    facts = {"target": task.target, "seed": seed, "rows": counts, "data_hash": problem.data_hash}
    return replace(fit, provenance=facts | fit.provenance)
