"""What a worker does with a batch."""

import time
from collections.abc import Callable

from gpbench.datasets.problem import Problem
from gpbench.judge.columns import judged
from gpbench.runner.execute import Batch, Row, execute_run
from gpbench.runner.time_limit import execute_limited


def execute_batch(batch: Batch, problem: Problem, on_finished: Callable[[], None] | None = None) -> list[Row]:
    """Do the batch's runs in order until its time is up, so that short runs share a trip and long ones do not wait."""
    execute = execute_limited if batch.settings.kill_after else execute_run
    deadline, rows = time.monotonic() + batch.seconds, []
    for run in batch.runs:
        row = execute(batch, problem, run)
        rows.append(row | judged(row, problem, dict(batch.settings)))
        if on_finished:
            on_finished()
        if time.monotonic() > deadline:
            break
    return rows
