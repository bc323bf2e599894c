"""Stops a run of other people's code at its time limit, by giving it a process of its own.

The clock is kept outside that process, so nothing that the code does to its timers, its signals or the GIL can stop it.
"""

import atexit
import os
import pickle
import sys
import threading
from contextlib import suppress

from gpbench.datasets.problem import Problem
from gpbench.errors import GpbenchError
from gpbench.runner.execute import Batch, Row, execute_run
from gpbench.system.processes import Interpreter, adopt_orphans

_EXIT_SECONDS = 1.0  # for a process that has answered to flush its files and clear up

_idle: list[Interpreter] = []  # kept from runs of peers, whose imports may take longer than a run


@atexit.register
def close_idle() -> None:
    while _idle:
        _idle.pop().close(_EXIT_SECONDS)


def _host(may_reuse: bool) -> Interpreter:
    """A process that does the runs that it is sent, until it is closed."""
    with suppress(IndexError):  # there is none, or another thread has taken the last
        while may_reuse:
            host = _idle.pop()
            if host.is_alive:
                return host
            host.close()
    return Interpreter("-m", __name__)


def execute_limited(batch: Batch, problem: Problem, run: int) -> Row:
    method = batch.settings
    assert method.kill_after is not None
    host, row = _host(method.REUSES_PROCESS), None
    try:
        row, is_late = _ask(host, pickle.dumps(sys.path) + pickle.dumps((batch, problem, run)), method.kill_after)
    finally:
        if method.REUSES_PROCESS and row and row["status"] == "ok":
            _idle.append(host)
        else:
            host.close(_EXIT_SECONDS)
    if row:
        return row
    if is_late:
        return batch.failure(run, f"stopped at its time limit of {method.time_limit:g} s")
    return batch.failure(run, f"its process died with exit code {host.process.returncode}")


def _ask(host: Interpreter, request: bytes, seconds: float) -> tuple[Row | None, bool]:
    """Return the host's row, if it gives one, and whether its time ran out."""
    late = threading.Event()

    def stop() -> None:
        late.set()
        host.kill()

    timer = threading.Timer(seconds, stop)
    try:
        host.send(request)
        host.answers.read(1)  # imports are not the method's time
        timer.start()
        return pickle.load(host.answers), False
    except (EOFError, pickle.UnpicklingError):
        return None, late.is_set()
    finally:
        timer.cancel()


def _main() -> None:
    adopt_orphans()
    request, answer = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.register_at_fork(after_in_child=answer.close)  # or a pool that survives a crash would hide it
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what the method prints must not mix with its result
    while request.peek(1):  # until dismissed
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


if __name__ == "__main__":
    _main()
