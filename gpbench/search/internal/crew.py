"""The threads of one run. They share out trees, each of which is computed as it would be alone, so no bit changes."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

T = TypeVar("T")

# Operations on one row that make a share worth its hand-over.
_SHARE = 1_000_000


class Crew:
    def __init__(self, size: int = 1) -> None:
        self.size = size
        self._pool = ThreadPoolExecutor(size - 1, "gpbench") if size > 1 else None
        self.lent = 0.0

    def clock(self) -> float:
        """The CPU seconds of the run's own thread, and of the others' work for it."""
        return time.thread_time() + self.lent

    def hands(self, operations: float, trees: int) -> int:
        """Among how many threads to share so much work."""
        return max(1, min(self.size, trees, int(operations / _SHARE)))

    def share(self, tasks: Sequence[Callable[[], T]]) -> list[T]:
        """Do the tasks at once, the first on this thread."""
        futures = [self._pool.submit(_timed, task) for task in tasks[1:]] if self._pool else []
        try:
            first = tasks[0]()
        finally:
            wait(futures)  # the others read the forest, which must not change under them
        outcomes = [future.result() for future in futures]
        self.lent += sum(seconds for _, seconds in outcomes)
        return [first, *(value for value, _ in outcomes)]

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self.size, self._pool = 1, None


def _timed(task: Callable[[], T]) -> tuple[T, float]:
    started = time.thread_time()
    return task(), time.thread_time() - started
