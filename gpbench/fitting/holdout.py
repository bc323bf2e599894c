"""Holds out some of a table's rows, fits the rest, and refits on them all."""

import logging
from dataclasses import replace

import numpy as np

from gpbench.datasets.sampling.splits import split_rows
from gpbench.engine.random import derive_seed
from gpbench.fitting.clock import Clock
from gpbench.fitting.front import fit_rows
from gpbench.fitting.request import Request, Task
from gpbench.fitting.result import Fit
from gpbench.fitting.table import Table, take

log = logging.getLogger(__name__)


def fit_table(table: Table, request: Request, seed: int, clock: Clock | None = None) -> Fit:
    problem, run_seed = table.problem, table.problem.run_seed(seed, 0)
    assert problem.table is not None
    parts = split_rows(problem.definition, len(table.rows.y), derive_seed(run_seed, "split"), 0)
    test = take(table.rows, parts["test"]) if "test" in parts else None
    train = take(table.rows, parts["train"] if test else np.sort(parts["train"]))
    counts = {name: len(part) for name, part in parts.items()}
    if len(train.y) < len(table.rows.y):
        counts["all"] = len(table.rows.y)
    log.info("%s", _plan(len(train.y), counts.get("test", 0), len(table.rows.y)))
    task = Task(train, test, problem.variables, problem.table.target, table.has_sigma, tuple(table.units))
    fit = fit_rows(task, request, derive_seed(run_seed, "search", request.method.stream), table.rows, clock)
    facts = {"target": task.target, "seed": seed, "rows": counts, "data_hash": problem.data_hash}
    return replace(fit, provenance=facts | fit.provenance, warnings=(*fit.warnings, *_undefined(fit)))


def _plan(train: int, test: int, rows: int) -> str:
    cap = ", which is the limit of --max-train-rows" if train + test < rows else ""
    held_out = f"{test:,}" if test else "none"
    plan = f"Fitting {train:,} rows{cap}; {held_out} are held out."
    if train < rows:
        plan += f" The constants are then refitted on all {rows:,}."
    return plan


def _undefined(fit: Fit) -> list[str]:
    """A warning, if the refit found no constants that define the pick on every row."""
    numbers = np.sort(fit.rows.row_numbers[~np.isfinite(fit.pick.model.predict(fit.rows.X))])
    if not len(numbers):
        return []
    where = f"row {numbers[0]}"
    if len(numbers) > 1:
        where += f" and {len(numbers) - 1:,} more"
    return [
        f"the pick is undefined on {where}, so its constants were fitted to the other rows; "
        "check the table there, or choose another formula"
    ]
