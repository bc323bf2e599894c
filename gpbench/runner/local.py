"""Worker processes on this machine."""

import os
import signal
import sys
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from typing import Any

from loky import ProcessPoolExecutor, cpu_count
from loky.backend.context import LokyContext

from gpbench.datasets.problem import Problem
from gpbench.runner.execute import BATCH_SECONDS, Batch, Row, execute_batch
from gpbench.system.lifetime import ONE_THREAD, ProcessGroup, children_deaf_to_ctrl_c, die_with_parent

_held: list[Problem] = []  # in a worker: the one problem whose data it has
_finished: list[Any] = []  # in a worker: the semaphore that it releases after each run


def _start(parent: int, group: int, finished: Any) -> None:
    _finished[:] = [finished]
    die_with_parent(parent)
    os.setpgid(0, group)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # to a terminal the group is in the background, yet it may print
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # stdout is for results, whatever a method prints


def _work(batch: Batch, problem: Problem | None) -> list[Row]:
    if problem:
        _held[:] = [problem]
    # loky replaces a worker whose memory has grown. The new one has no data, and says so by doing no run.
    return execute_batch(batch, _held[0], _finished[0].release) if _held else []


class _Worker:
    """A pool of one, so that a death takes no other worker's runs with it, and data is sent once."""

    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._group: ProcessGroup | None = None
        self._problem: str | None = None
        self._future: Future[list[Row]] | None = None
        self._finished: Any = None  # a semaphore, which unlike a shared number has no lock that a dying worker keeps
        self._finished_count = 0

    def finished_runs(self, future: Future[list[Row]]) -> int | None:
        if future is not self._future:
            return None
        while self._finished.acquire(False):
            self._finished_count += 1
        return self._finished_count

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
        context = LokyContext()
        self._finished = context.Semaphore(0)
        arguments = os.getpid(), self._group.id, self._finished
        self._pool = ProcessPoolExecutor(1, context=context, initializer=_start, initargs=arguments, env=ONE_THREAD)
        with children_deaf_to_ctrl_c():
            return self._send(self._pool, batch, problem)

    def _send(self, pool: ProcessPoolExecutor, batch: Batch, problem: Problem) -> Future[list[Row]]:
        while self._finished.acquire(False):  # what the last batch left
            pass
        self._finished_count = 0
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

    def finished_runs(self, future: Future[list[Row]]) -> int | None:
        counts = (worker.finished_runs(future) for worker in self._workers)
        return next((count for count in counts if count is not None), None)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()


def available_cores() -> int:
    """Those that this process may use, which under SLURM or in a container is fewer than the machine has."""
    return int(cpu_count())
