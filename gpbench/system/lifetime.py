"""Keeps workers, and all that they start, from outliving a study, and turns signals into an orderly stop."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker

import psutil

# The environment of a worker, which has one core.
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

_PR_SET_PDEATHSIG = 1
_PR_SET_CHILD_SUBREAPER = 36


class Interrupted(KeyboardInterrupt):
    """A study was stopped by this signal, and its finished runs are saved."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(message)
        self.signal_number = signal_number


class ProcessGroup:
    """Processes that are killed together on `close`, or when this one dies in any way. Their children join by birth."""

    def __init__(self) -> None:
        # The leader waits on a pipe, which the system closes even after kill -9.
        script = "trap '' HUP INT TERM; read _; kill -s KILL 0"
        self._leader = subprocess.Popen(["/bin/sh", "-c", script], stdin=subprocess.PIPE, process_group=0)
        self.id = self._leader.pid

    def close(self) -> None:
        self._leader.communicate(b"\n")


def adopt_orphans() -> None:
    """Keep a daemon that this process starts among its descendants, where `family` finds it."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)


def family(pid: int) -> list[psutil.Process]:
    """A process and its descendants, in whatever group. Parents come first, so a killed child is not replaced."""
    try:
        process = psutil.Process(pid)
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def kill(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()


def die_with_parent(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
    if sys.platform == "linux":  # works too while an outside regressor holds the GIL
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


@contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Collect Ctrl-C and SIGTERM in a list, so that they cannot break into the middle of a write."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    previous = {number: signal.signal(number, lambda number, _: received.append(number)) for number in numbers}
    try:
        yield received
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def children_deaf_to_ctrl_c() -> Iterator[None]:
    """A terminal sends Ctrl-C to workers too. Blocked from their birth, it cannot make them print tracebacks."""
    resource_tracker.ensure_running()  # starting it unblocks the signal, so that has to happen first
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)
