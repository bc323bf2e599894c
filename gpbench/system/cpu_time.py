"""The CPU time of code that may hand its work to other processes."""

import os
import resource
import time
from collections.abc import Callable
from contextlib import suppress

import psutil


def cpu_seconds(work: Callable[[], object]) -> float:
    """Do the work, and return what it cost this process and its descendants."""
    descendants, started = descendants_seconds(os.getpid()), time.process_time()
    work()
    own = time.process_time() - started
    return own + max(0.0, descendants_seconds(os.getpid()) - descendants)


def descendants_seconds(pid: int) -> float:
    """What the descendants of a process have spent, whether they have ended or not."""
    seconds = 0.0
    with suppress(psutil.NoSuchProcess):
        # A process's time passes to its parent when it is waited for. If that happens during the count, count again.
        for _ in range(5):
            processes = psutil.Process(pid).children(recursive=True)
            seconds = _ended_children_seconds(pid) + sum(map(_seconds, processes))
            if all(process.is_running() for process in processes):
                break
    return seconds


def _ended_children_seconds(pid: int) -> float:
    if pid == os.getpid():  # psutil cannot tell on macOS, so it is asked only about other processes
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime
    times = psutil.Process(pid).cpu_times()
    return float(times.children_user + times.children_system)


def _seconds(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        times = process.cpu_times()
        return float(times.user + times.system + times.children_user + times.children_system)
    return 0.0
