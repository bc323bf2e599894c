"""Stops a run of other people's code at its time limit, by giving it a process of its own.

The clock is kept outside that process, so nothing that the code does to its timers, its signals or the GIL can stop it.
"""

import atexit
import os
import pickle
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, suppress

from gpbench.datasets.problem import Problem
from gpbench.errors import GpbenchError
from gpbench.runner.execute import Batch, Row, execute_run
from gpbench.system.lifetime import ProcessGroup, adopt_orphans, family, kill

_EXIT_SECONDS = 1.0  # for a process that has answered to flush its files and clear up


class _Host:
    """A process that does the runs that it is sent, until it is closed."""

    def __init__(self) -> None:
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        with ExitStack() as stack:
            group = stack.enter_context(closing(ProcessGroup()))
            self.child = stack.enter_context(subprocess.Popen(command, stdin=pipe, stdout=pipe, process_group=group.id))
            stack.callback(_dismiss, self.child)
            self.close = stack.pop_all().close


_idle: list[_Host] = []  # kept from runs of peers, whose imports may take longer than a run


@atexit.register
def close_idle() -> None:
    while _idle:
        _idle.pop().close()


def _idle_host() -> _Host | None:
    with suppress(IndexError):  # another thread may take the last
        while (host := _idle.pop()).child.poll() is not None:
            host.close()
        return host
    return None


def execute_limited(batch: Batch, problem: Problem, run: int) -> Row:
    limit, seconds, reuses = batch.settings.time_limit, batch.settings.kill_after, batch.settings.REUSES_PROCESS
    assert seconds is not None
    host, row = (_idle_host() if reuses else None) or _Host(), None
    try:
        row, late = _ask(host.child, pickle.dumps(sys.path) + pickle.dumps((batch, problem, run)), seconds)
    finally:
        if reuses and row and row["status"] == "ok":
            _idle.append(host)
        else:
            host.close()
    if row:
        return row
    if late:
        return batch.failure(run, f"stopped at its time limit of {limit:g} s")
    return batch.failure(run, f"its process died with exit code {host.child.returncode}")


def _ask(child: subprocess.Popen[bytes], request: bytes, seconds: float) -> tuple[Row | None, bool]:
    """Return the child's row, if it gives one, and whether its time ran out."""
    assert child.stdin is not None
    assert child.stdout is not None
    late = threading.Event()

    def stop() -> None:
        late.set()
        kill(family(child.pid))

    timer = threading.Timer(seconds, stop)
    try:
        child.stdin.write(request)
        child.stdin.flush()
        child.stdout.read(1)  # imports are not the method's time
        timer.start()
        return pickle.load(child.stdout), False
    except (BrokenPipeError, EOFError, pickle.UnpicklingError):
        return None, late.is_set()
    finally:
        timer.cancel()


def _dismiss(child: subprocess.Popen[bytes]) -> None:
    assert child.stdin is not None
    processes = family(child.pid)  # now, while those that left the group can still be traced to it
    try:
        with suppress(BrokenPipeError):
            child.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_EXIT_SECONDS)
    finally:
        kill(processes)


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
