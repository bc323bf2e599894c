"""Workers of a Dask cluster. They need gpbench, but no disk in common with the client."""

import logging
import time
from concurrent.futures import BrokenExecutor, Future, InvalidStateError
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from gpbench.algorithms.registry import BUILT_IN
from gpbench.datasets.problem import Problem
from gpbench.errors import GpbenchError
from gpbench.runner.execute import Batch, Row
from gpbench.version import VERSION

log = logging.getLogger(__name__)
_DASK_LOG = logging.getLogger("distributed.client")  # prints tracebacks once its scheduler has gone

CONNECT_SECONDS = 10
_LOST = "lost the Dask scheduler; finished runs are saved, so repeat the command to go on"
_RELEASE = f"{VERSION} ({', '.join(f'{kind.NAME} {kind.VERSION}' for kind in BUILT_IN.values())})"


def _task(release: str) -> Any:
    """Return the function that workers run. It is a closure, so it travels whole and can check a stranger's gpbench."""

    def work(batch: bytes, problem: list[Any]) -> Any:
        import pickle

        try:
            from gpbench.runner.cluster import _RELEASE as installed
            from gpbench.runner.worker import execute_batch
        except ImportError:
            installed = "missing"
        if installed != release:
            return f"a worker's gpbench is {installed}, but this is {release}; install the same one on every worker"
        # The scheduler holds the data as bytes. Each worker unpacks its copy once, in place.
        if isinstance(problem[0], bytes):
            problem[0] = pickle.loads(problem[0])
        return execute_batch(pickle.loads(batch), problem[0])

    return work


class DaskExecutor:
    batch_seconds = 1.0

    def __init__(self, scheduler: str) -> None:
        try:
            import distributed
        except ImportError:
            raise GpbenchError('a scheduler needs Dask; in gpbench\'s folder, run: pip install ".[cluster]"') from None
        is_file = Path(scheduler).is_file() or scheduler.endswith(".json")
        if is_file and not Path(scheduler).is_file():
            raise GpbenchError(f"the scheduler file {scheduler} does not exist; start `dask scheduler` first")
        where = {"scheduler_file" if is_file else "address": scheduler}
        try:
            self._client: Any = distributed.Client(**where, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise GpbenchError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None
        self._killed_worker = distributed.KilledWorker
        self._connection_closed = distributed.comm.core.CommClosedError
        self._problem: tuple[str, Any] | None = None
        self._in_flight: set[Any] = set()
        self._alone: dict[str, tuple[Any, Future[list[Row]]]] = {}  # by the address of the worker
        self._workers: dict[str, int] = {}  # the threads of each
        self._threads, self._counted = -1, -1e9
        _DASK_LOG.addFilter(self._is_connected)
        # At INFO it prints the traceback of a broken send, before the client knows that its scheduler has gone.
        logging.getLogger("distributed.batched").setLevel(logging.WARNING)

    def _is_connected(self, _: object = None) -> bool:
        return bool(self._client.status == "running")

    def capacity(self, alone: bool) -> int:
        if not self._is_connected():
            raise GpbenchError(_LOST)
        # A run that is to be alone must not be sent to a worker that has gone, and then be blamed for it.
        if alone or time.monotonic() > self._counted + 1:
            self._count_workers()
        if not alone:
            return 2 * self._threads  # one batch to work on and one to follow it, so that none waits for the network
        for worker, (task, future) in list(self._alone.items()):
            if future.done():
                del self._alone[worker]
            elif worker not in self._workers:  # Dask would wait for it to come back
                del self._alone[worker]
                _settle(future, BrokenExecutor())
                self._ask(task.cancel)
        return len(self._workers)

    def _count_workers(self) -> None:
        self._workers = self._ask(self._client.nthreads)
        threads = sum(self._workers.values())
        if threads > len(self._workers) and threads != self._threads:
            log.warning("Workers with several threads blur times and outside regressors' seeds; use --nthreads 1.")
        if threads == 0 and self._threads != 0:
            log.warning("The cluster has no workers; waiting for some.")
        self._threads, self._counted = threads, time.monotonic()

    def _ask(self, request: Any, *arguments: Any, **options: Any) -> Any:
        try:
            return request(*arguments, **options)
        except Exception as error:  # which one a closing client raises depends on how far it has got
            raise GpbenchError(_LOST) from error

    def submit(self, batch: Batch, problem: Problem, alone: bool) -> Future[list[Row]]:
        import pickle

        submit = self._client.submit
        # Dask also blames the data for the deaths of workers that were about to load it.
        if self._problem is None or self._problem[0] != problem.name or self._problem[1].status == "error":
            # A task, not scattered data: the scheduler can make it again if every worker that has it dies.
            data = self._ask(submit, lambda packed: [packed], pickle.dumps(problem), key=f"data-{uuid4()}")
            self._problem = problem.name, data
        worker = min(self._workers.keys() - self._alone.keys()) if alone else None
        arguments = _task(_RELEASE), pickle.dumps(batch), self._problem[1]
        task = self._ask(submit, *arguments, key=f"runs-{uuid4()}", workers=worker)
        future: Future[list[Row]] = Future()
        self._in_flight.add(task)
        if worker:
            self._alone[worker] = task, future
        self._ask(task.add_done_callback, lambda _: _settle(future, self._outcome(task)))
        return future

    def finished_runs(self, future: Future[list[Row]]) -> int | None:
        return None

    def _outcome(self, task: Any) -> list[Row] | Exception:
        try:
            rows: list[Row] | str = task.result()
        except self._killed_worker:
            return BrokenExecutor()
        except self._connection_closed:  # which can come before the client's status says so
            return GpbenchError(_LOST)
        except BaseException as error:
            failed = f"the cluster failed ({error!s:.200}); repeat the command to go on"
            return GpbenchError(failed if self._is_connected() else _LOST)
        finally:
            self._in_flight.discard(task)
        return GpbenchError(rows) if isinstance(rows, str) else rows

    def close(self) -> None:
        with suppress(OSError, TimeoutError):
            self._client.close(timeout=1)
        _DASK_LOG.removeFilter(self._is_connected)


def _settle(future: Future[list[Row]], outcome: list[Row] | Exception) -> None:
    with suppress(InvalidStateError):  # Dask's answer and the news of a death can cross; the first counts
        future.set_exception(outcome) if isinstance(outcome, Exception) else future.set_result(outcome)
