"""Starts every other process: workers for functions, and interpreters that answer through a pipe.

None of them, and nothing that they start, outlives this process, however it dies.
"""

import ctypes
import math
import os
import shutil
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from pathlib import Path
from typing import IO, Any, TypeVar, cast

import psutil
from loky import ProcessPoolExecutor, cpu_count
from loky.backend.context import LokyContext

T = TypeVar("T")

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# Otherwise glibc gives a run's few megabytes back to the system, and the next run has to fault them in again.
# 16 MiB covers a run of GP, and is little beside a worker's own size.
_KEPT_MEMORY = dict.fromkeys(["MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"], str(16 << 20))
_PR_SET_CHILD_SUBREAPER = 36
# A conda environment's packages may need the variables that its scripts set, as Julia does.
_ACTIVATE = 'shopt -s nullglob; for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do . "$script" >&2; done'

_semaphores: list[Any] = []  # in a worker: that of its pool


def available_cores() -> int:
    """Those that this process may use, which under SLURM or in a container is fewer than the machine has."""
    return int(cpu_count())


class _Group:
    """Processes that are killed together on `close`, or when this one dies in any way. Their children join by birth."""

    def __init__(self) -> None:
        # The leader waits on a pipe, which the system closes even after kill -9.
        script = "trap '' HUP INT TERM; read _; kill -s KILL 0"
        self._leader = subprocess.Popen(["/bin/sh", "-c", script], stdin=subprocess.PIPE, process_group=0)
        self.id = self._leader.pid

    def close(self) -> None:
        self._leader.communicate(b"\n")


class Pool:
    """Workers of one core each, which call `prepare` first. If one dies, every future raises BrokenExecutor."""

    def __init__(self, count: int, prepare: Callable[[], None] | None = None) -> None:
        # The context is explicit because joblib, which scikit-learn imports, registers its own copy under the name.
        context = LokyContext()
        # For messages either way. Unlike an event or a shared number, it has no lock that a dying worker could keep.
        self.semaphore = context.Semaphore(0)
        # It replaces a worker whose memory has grown, as after one large problem. No run is lost by that.
        warnings.filterwarnings("ignore", "A worker was restarted", module="loky")
        self._group = _Group()
        arguments = os.getpid(), self._group.id, self.semaphore, prepare
        variables = ONE_THREAD | {name: os.environ.get(name, value) for name, value in _KEPT_MEMORY.items()}
        self._pool = ProcessPoolExecutor(count, context=context, initializer=_start, initargs=arguments, env=variables)

    def submit(self, function: Callable[..., T], *arguments: Any) -> Future[T]:
        """A terminal sends Ctrl-C to a newborn worker too. While that is blocked, it cannot print a traceback."""
        resource_tracker.ensure_running()  # starting it unblocks the signal, so that has to happen first
        previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
        try:
            return cast(Future[T], self._pool.submit(function, *arguments))
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, previous)

    def close(self, *, kill: bool = True) -> None:
        self._pool.shutdown(kill_workers=kill)
        self._group.close()


def pool_semaphore() -> Any:
    """In a worker, the `semaphore` of its pool."""
    return _semaphores[0]


def _start(parent: int, group: int, semaphore: Any, prepare: Callable[[], None] | None) -> None:
    os.setpgid(0, group)
    if os.getppid() != parent:  # it died before this worker had joined the group
        os._exit(1)
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)  # to a terminal the group is in the background, yet it may print
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # stdout is for results, whatever a method prints
    _semaphores[:] = [semaphore]
    if prepare:
        prepare()


class Interpreter:
    """Python with these arguments, for work that may crash or must be stopped from outside."""

    def __init__(
        self, *arguments: str, environment: Mapping[str, str] = {}, quiet: bool = False, python: str | None = None
    ) -> None:
        """`python` is that of another environment, in place of our own."""
        # Without -P, a file in the working folder could stand in for a module.
        command, variables = _activated(python) if python else ([sys.executable, "-P"], {})
        self._group = _Group()
        try:
            self.process = subprocess.Popen(
                [*command, *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL if quiet else None,
                env=os.environ | variables | dict(environment),
                process_group=self._group.id,
            )
        except OSError:
            self._group.close()
            raise
        self.answers = cast(IO[bytes], self.process.stdout)
        self._requests = cast(IO[bytes], self.process.stdin)

    @property
    def is_alive(self) -> bool:
        return self.process.poll() is None

    def send(self, request: bytes) -> None:
        with suppress(BrokenPipeError):  # it has died, as the lack of an answer will show
            self._requests.write(request)
            self._requests.flush()

    def kill(self) -> None:
        _kill(_family(self.process.pid))

    @contextmanager
    def deadline(self, seconds: float | None) -> Iterator[threading.Event]:
        """Kill it if the block takes longer than this. The event then says so."""
        late = threading.Event()

        def stop() -> None:
            late.set()
            self.kill()

        timer = threading.Timer(min(seconds or math.inf, threading.TIMEOUT_MAX), stop)
        timer.start()
        try:
            yield late
        finally:
            timer.cancel()

    def close(self, patience: float = 0) -> None:
        """End its input, give it so many seconds to leave, and kill what is left of it."""
        if self.answers.closed:
            return
        family = _family(self.process.pid) if self.is_alive else []  # while those that left the group can be traced
        try:
            with suppress(BrokenPipeError):
                self._requests.close()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(patience)
        finally:
            _kill(family)
            self._group.close()
            self.answers.close()
            self.process.wait()


def _activated(python: str) -> tuple[list[str], dict[str, str]]:
    """The command and the variables that start this Python as if its environment had been activated."""
    folder = Path(shutil.which(python) or python).parent
    variables = {"PATH": f"{folder}{os.pathsep}{os.environ.get('PATH', os.defpath)}"}
    if not (folder.parent / "conda-meta").is_dir():
        return [python], variables
    command = ["bash", "-c", f'{_ACTIVATE}; exec "$0" "$@"', python]
    return command, variables | {"CONDA_PREFIX": str(folder.parent)}


def adopt_orphans() -> None:
    """Keep a daemon that this process starts among its descendants, where it can be found and killed."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)


def _family(pid: int) -> list[psutil.Process]:
    """A process and its descendants, in whatever group. Parents come first, so a killed child is not replaced."""
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
