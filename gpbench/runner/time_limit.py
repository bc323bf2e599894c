"""Stops a run of other people's code at its time limit, by giving it a process of its own.

The clock is kept outside that process, so nothing that the code does to its timers, its signals or the GIL can stop it.
"""

import os
import pickle
import sys
from contextlib import suppress

from gpbench.datasets.problem import Problem
from gpbench.errors import GpbenchError
from gpbench.runner.execute import Batch, Row, execute_run
from gpbench.system.processes import Interpreter, adopt_orphans

_EXIT_SECONDS = 1.0  # for a process that has answered to flush its files and clear up


def execute_limited(batch: Batch, problem: Problem, run: int) -> Row:
    method, host = batch.settings, Interpreter("-m", __name__)
    try:
        host.send(pickle.dumps(sys.path) + pickle.dumps((batch, problem, run)))
        host.answers.read(1)  # imports are not the method's time
        with host.deadline(method.kill_after) as late, suppress(EOFError, pickle.UnpicklingError):
            row: Row = pickle.load(host.answers)
            return row
    finally:
        host.close(_EXIT_SECONDS)
    if late.is_set():
        return batch.failure(run, f"stopped at its time limit of {method.time_limit:g} s")
    return batch.failure(run, f"its process died with exit code {host.process.returncode}")


def _main() -> None:
    adopt_orphans()
    request, answer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.register_at_fork(after_in_child=answer.close)  # or a pool that survives a crash would hide it
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the method prints must not mix with its result
    sys.path[:] = pickle.load(request)
    batch, problem, run = pickle.load(request)
    with suppress(GpbenchError):  # the run reports it
        batch.settings.load_code()
    answer.write(b"\n")
    answer.flush()
    row = execute_run(batch, problem, run)
    sys.stdout.flush()
    pickle.dump(row, answer)
    answer.flush()
    request.read(1)  # until dismissed, so that what it started can still be traced and killed


if __name__ == "__main__":
    _main()
