"""Workers of a Dask cluster. They need gpbench, but no disk in common with the client."""

import logging
import time
from concurrent.futures import BrokenExecutor, Future
from contextlib import suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from gpbench.datasets.problem import Problem
from gpbench.errors import GpbenchError
from gpbench.methods.evolution import SEARCH_VERSION
from gpbench.runner.execute import Batch, Row
from gpbench.version import VERSION

log = logging.getLogger(__name__)

CONNECT_SECONDS = 10
_RELEASE = f"{VERSION} (search version {SEARCH_VERSION})"


def _task(release: str) -> Any:
    """Return the function that workers run. It is a closure, so it travels whole and can check a stranger's gpbench."""

    def work(batch: bytes, problem: list[Any]) -> Any:
        import pickle

        try:
            from gpbench.runner.cluster import _RELEASE as installed
            from gpbench.runner.execute import execute_batch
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
            raise GpbenchError('--scheduler needs Dask; in gpbench\'s folder, run: pip install ".[cluster]"') from None
        is_file = Path(scheduler).is_file() or scheduler.endswith(".json")
        if is_file and not Path(scheduler).is_file():
            raise GpbenchError(f"the scheduler file {scheduler} does not exist; start `dask scheduler` first")
        where = {"scheduler_file" if is_file else "address": scheduler}
        try:
            self._client: Any = distributed.Client(**where, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise GpbenchError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None
        self._killed_worker = distributed.KilledWorker
        self._problem: tuple[str, Any] | None = None
        self._in_flight: set[Any] = set()
        self._threads, self._counted = -1, -1e9

    def capacity(self) -> int:
        if self._client.status != "running":
            raise GpbenchError("lost the Dask scheduler; finished runs are saved, so repeat the command to go on")
        if time.monotonic() > self._counted + 1:
            with suppress(OSError):
                by_worker = self._client.nthreads().values()
                threads = sum(by_worker)
                if threads > len(by_worker) and threads != self._threads:
                    log.warning(
                        "Workers with several threads blur times and outside regressors' seeds; use --nthreads 1."
                    )
                if threads == 0 and self._threads != 0:
                    log.warning("The cluster has no workers; waiting for some.")
                self._threads, self._counted = threads, time.monotonic()
        # One batch to work on and one to follow it, so that no worker waits for the network.
        return 2 * max(self._threads, 0)

    def submit(self, batch: Batch, problem: Problem) -> Future[list[Row]]:
        import pickle

        if self._problem is None or self._problem[0] != problem.name:
            # A task, not scattered data: the scheduler can make it again if every worker that has it dies.
            data = self._client.submit(lambda packed: [packed], pickle.dumps(problem), key=f"data-{uuid4()}")
            self._problem = problem.name, data
        task = self._client.submit(_task(_RELEASE), pickle.dumps(batch), self._problem[1], key=f"runs-{uuid4()}")
        future: Future[list[Row]] = Future()
        self._in_flight.add(task)
        task.add_done_callback(lambda _: self._finish(task, future))
        return future

    def _finish(self, task: Any, future: Future[list[Row]]) -> None:
        try:
            rows = task.result()
        except self._killed_worker:
            future.set_exception(BrokenExecutor())
        except BaseException as error:
            future.set_exception(GpbenchError(f"the cluster failed ({error!s:.200}); repeat the command to go on"))
        else:
            future.set_exception(GpbenchError(rows)) if isinstance(rows, str) else future.set_result(rows)
        self._in_flight.discard(task)

    def close(self) -> None:
        with suppress(OSError, TimeoutError):
            self._client.close(timeout=1)
