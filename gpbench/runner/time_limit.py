"""Stops a run of other people's code at its time limit, by giving it a process of its own.

The process's own timer kills it, which works even inside compiled code that never returns to Python.
"""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress

from gpbench.datasets.problem import Problem
from gpbench.errors import GpbenchError
from gpbench.methods.code import load
from gpbench.methods.settings import GP
from gpbench.runner.execute import Batch, Row, execute_run
from gpbench.runner.lifetime import die_with_parent


def execute_limited(batch: Batch, problem: Problem, run: int) -> Row:
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__, str(os.getpid())],
        input=pickle.dumps(sys.path) + pickle.dumps((batch, problem, run)),
        stdout=subprocess.PIPE,
        check=False,
    )
    if child.returncode == -signal.SIGALRM:
        return batch.failure(run, f"stopped at its time limit of {batch.settings.time_limit:g} s")
    if child.returncode or not child.stdout:
        return batch.failure(run, f"its process died with exit code {child.returncode}")
    row: Row = pickle.loads(child.stdout)
    return row


def _main() -> None:
    die_with_parent(int(sys.argv[1]))
    answer = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what the method prints must not mix with its result
    sys.path[:] = pickle.load(sys.stdin.buffer)
    batch, problem, run = pickle.load(sys.stdin.buffer)
    for code in batch.settings.user_code().values():
        with suppress(GpbenchError):  # the run reports it
            load(code)  # imports are not the method's time
    # GP stops by itself at the end of a generation, with a result. It gets the time to finish one.
    limit = batch.settings.time_limit
    signal.setitimer(signal.ITIMER_REAL, 2 * limit + 1 if isinstance(batch.settings, GP) else limit)
    row = execute_run(batch, problem, run)
    signal.setitimer(signal.ITIMER_REAL, 0)
    with answer:
        pickle.dump(row, answer)


if __name__ == "__main__":
    _main()
