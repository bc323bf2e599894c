"""Worker processes on this machine."""

import gc
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress

from gpbench.datasets.problem import Problem
from gpbench.runner.execute import BATCH_SECONDS, Batch, Row
from gpbench.runner.worker import execute_batch
from gpbench.system.processes import Pool, available_cores, pool_semaphore

_held: list[Problem] = []  # in a worker: the one problem whose data it has


def _work(batch: Batch, problem: Problem | None) -> list[Row]:
    if problem and not _held:
        gc.freeze()  # what has been imported stays for good, so the collector need not go through it again and again
    if problem:
        _held[:] = [problem]
    # loky replaces a worker whose memory has grown. The new one has no data, and says so by doing no run.
    return execute_batch(batch, _held[0], pool_semaphore().release) if _held else []


class _Worker:
    """A pool of one, so that a death takes no other worker's runs with it, and data is sent once.

    The worker releases the pool's semaphore after each run.
    """

    def __init__(self) -> None:
        self._pool: Pool | None = None
        self._problem: str | None = None
        self._future: Future[list[Row]] | None = None
        self._finished_count = 0

    def finished_runs(self, future: Future[list[Row]]) -> int | None:
        if future is not self._future:
            return None
        while self._pool and self._pool.semaphore.acquire(False):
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
        self._problem, self._pool = None, Pool(1)
        return self._send(self._pool, batch, problem)

    def _send(self, pool: Pool, batch: Batch, problem: Problem) -> Future[list[Row]]:
        while pool.semaphore.acquire(False):  # what the last batch left
            pass
        self._finished_count = 0
        self._future = pool.submit(_work, batch, None if self._problem == problem.name else problem)
        self._problem = problem.name
        return self._future

    def close(self) -> None:
        if self._pool:
            self._pool.close(kill=not self.is_idle())
        self._pool = None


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
