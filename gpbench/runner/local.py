"""Worker processes on this machine."""

import os
import signal
import sys
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress

from loky import ProcessPoolExecutor, cpu_count
from loky.backend.context import LokyContext

from gpbench.datasets.problem import Problem
from gpbench.lifetime import ONE_THREAD, ProcessGroup, children_deaf_to_ctrl_c, die_with_parent
from gpbench.runner.execute import BATCH_SECONDS, Batch, Row, execute_batch

_held: list[Problem] = []  # in a worker: the one problem whose data it has


def _start(parent: int, group: int) -> None:
    die_with_parent(parent)
    os.setpgid(0, group)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # to a terminal the group is in the background, yet it may print
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # stdout is for results, whatever a method prints


def _work(batch: Batch, problem: Problem | None) -> list[Row]:
    if problem:
        _held[:] = [problem]
    # loky replaces a worker whose memory has grown. The new one has no data, and says so by doing no run.
    return execute_batch(batch, _held[0]) if _held else []


class _Worker:
    """A pool of one, so that a death takes no other worker's runs with it, and data is sent once."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._group: ProcessGroup | None = None
        self._problem: str | None = None
        self._future: Future[list[Row]] | None = None

    def is_idle(self) -> bool:
        return self._future is None or self._future.done()

    def submit(self, batch: Batch, problem: Problem) -> Future[list[Row]]:
        if self._future and not self._future.exception() and not self._future.result():
            self._problem = None
        if self._pool:
            with suppress(BrokenExecutor):
                return self._send(self._pool, batch, problem)
            self.close()
        self._problem, self._group = None, ProcessGroup()
        # The context is explicit because joblib, which scikit-learn imports, registers its own copy under the name.
        self._pool = ProcessPoolExecutor(
            1, context=LokyContext(), initializer=_start, initargs=(os.getpid(), self._group.id), env=ONE_THREAD
        )
        with children_deaf_to_ctrl_c():
            return self._send(self._pool, batch, problem)

    def _send(self, pool: ProcessPoolExecutor, batch: Batch, problem: Problem) -> Future[list[Row]]:
        future: Future[list[Row]] = pool.submit(_work, batch, None if self._problem == problem.name else problem)
        self._problem, self._future = problem.name, future
        return future

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=not self.is_idle())
        if self._group:
            self._group.close()
        self._pool = self._group = None


class LocalExecutor:
    batch_seconds = BATCH_SECONDS

    def __init__(self, jobs: int | None) -> None:
        self._workers = [_Worker() for _ in range(jobs or available_cores())]

    def capacity(self, alone: bool) -> int:
        return len(self._workers)

    def submit(self, batch: Batch, problem: Problem, alone: bool) -> Future[list[Row]]:
        return next(worker for worker in self._workers if worker.is_idle()).submit(batch, problem)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


def available_cores() -> int:
    """Those that this process may use, which under SLURM or in a container is fewer than the machine has."""
    return int(cpu_count())
