"""The CPU time of code that may hand its work to other processes."""

import resource
import time
from collections.abc import Callable
from contextlib import suppress

import psutil


def cpu_seconds(work: Callable[[], object]) -> float:
    """Do the work, and return what it cost this process and its descendants, whether they have ended or not."""
    descendants, started = _descendants_seconds(), time.process_time()
    work()
    own = time.process_time() - started
    return own + max(0.0, _descendants_seconds() - descendants)


def _descendants_seconds() -> float:
    # A process's time passes to its parent when it is waited for. If that happens during the count, count again.
    for _ in range(5):
        processes = psutil.Process().children(recursive=True)
        ended = resource.getrusage(resource.RUSAGE_CHILDREN)
        seconds = ended.ru_utime + ended.ru_stime + sum(map(_seconds, processes))
        if all(process.is_running() for process in processes):
            break
    return seconds


def _seconds(process: psutil.Process) -> float:
    with suppress(psutil.Error):
        times = process.cpu_times()
        return float(times.user + times.system + times.children_user + times.children_system)
    return 0.0
