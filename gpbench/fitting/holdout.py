"""Holds out some of a table's rows, fits the rest, and refits on them all."""

import logging
from dataclasses import replace

import numpy as np

from gpbench.datasets.repeats import NOTABLE_SHARE, count_repeats
from gpbench.datasets.sampling.splits import split_rows
from gpbench.engine.random import derive_seed
from gpbench.fitting.clock import Clock
from gpbench.fitting.front import fit_rows
from gpbench.fitting.request import Request, Task
from gpbench.fitting.result import Fit, Measurements
from gpbench.fitting.table import MeasuredTable, take
from gpbench.wording import named_rows

log = logging.getLogger(__name__)


def fit_table(table: MeasuredTable, request: Request, seed: int, clock: Clock | None = None) -> Fit:
    problem, rows = table.problem, table.rows
    run_seed = problem.run_seed(seed, 0)
    parts = split_rows(problem.definition, len(rows.y), derive_seed(run_seed, "split"), fold=0)
    if "test" in parts:
        train, test = take(rows, parts["train"]), take(rows, parts["test"])
    else:
        train, test = take(rows, np.sort(parts["train"])), None
    counts = {name: len(part) for name, part in parts.items()}
    if len(train.y) < len(rows.y):
        counts["all"] = len(rows.y)
    log.info("%s", _plan(len(train.y), counts.get("test", 0), len(rows.y)))

    columns = tuple(table.unit_row)
    task = Task(train, test, problem.variables, problem.target, table.has_sigma, columns, cross_validates=test is None)
    fit = fit_rows(task, request, derive_seed(run_seed, "search", request.method.stream), rows, clock)
    facts = {"target": task.target, "seed": seed, "rows": counts, "data_hash": problem.data_hash}
    warnings = (*fit.warnings, *_undefined(fit), *_repeated(train, test))
    return replace(fit, provenance=facts | fit.provenance, warnings=warnings)


def _plan(train: int, test: int, rows: int) -> str:
    cap = ", which is the limit of --max-train-rows" if train + test < rows else ""
    held_out = f"{test:,}" if test else "none"
    plan = f"Fitting {train:,} rows{cap}; {held_out} are held out."
    if train < rows:
        plan += f" The constants are then refitted on all {rows:,}."
    return plan


def _repeated(train: Measurements, test: Measurements | None) -> list[str]:
    """A warning, if the rows that judge the fit are copies of rows that it was fitted to."""
    if test is None:  # the fitted rows judge each other
        rows = len(train.y)
        repeated = rows - len(np.unique(np.column_stack([train.X, train.y]), axis=0))
        finding = f"{repeated:,} of the {rows:,} rows repeat another row, so cross-validated errors"
    else:
        rows = len(test.y)
        repeated = count_repeats((train.X, train.y), (test.X, test.y))
        finding = f"{repeated:,} of the {rows:,} held-out rows repeat a fitted row, so held-out errors"
    if repeated < NOTABLE_SHARE * rows:
        return []
    return [f"{finding} reward a formula that only remembers; remove the copies, unless each is a measurement"]


def _undefined(fit: Fit) -> list[str]:
    """A warning, if the refit found no constants that define the pick on every row."""
    numbers = np.sort(fit.rows.row_numbers[~np.isfinite(fit.pick.model.predict(fit.rows.X))])
    if not len(numbers):
        return []
    return [
        f"the pick is undefined on {named_rows(numbers.tolist())}, so its constants were fitted to the other rows; "
        "check the table there, or choose another formula"
    ]
