"""The threads of one run. They share out trees, each of which is computed as it would be alone, so no bit changes."""

import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import count, takewhile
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

    def in_turn(
        self, tasks: Sequence[Callable[[], T]], is_last: Callable[[T], bool], is_late: Callable[[], bool]
    ) -> list[T]:
        """Do the tasks in order, each on the next thread that is free.

        Return their values up to the first that is the last, which are the same on any number of threads.
        Only this thread can ask whether it is late, and does before each task. After that no thread begins another.
        """
        values: dict[int, T] = {}
        numbers, end, lock = count(), len(tasks), threading.Lock()

        def work(is_own_thread: bool) -> None:
            nonlocal end
            try:
                while not (is_own_thread and is_late()) and (number := next(numbers)) < end:
                    value, seconds = _timed(tasks[number])
                    with lock:
                        values[number] = value
                        self.lent += 0 if is_own_thread else seconds
                        end = min(end, number + 1) if is_last(value) else end
            finally:  # also after Ctrl-C or an error
                with lock:
                    end = min(end, next(numbers))

        if is_late():
            return []
        helpers = min(self.size, len(tasks)) - 1
        futures = [self._pool.submit(work, False) for _ in range(helpers)] if self._pool else []
        try:
            work(True)
        finally:
            wait(futures)
        for future in futures:
            future.result()
        return [values[number] for number in takewhile(values.__contains__, range(end))]

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self.size, self._pool = 1, None


def _timed(task: Callable[[], T]) -> tuple[T, float]:
    started = time.thread_time()
    return task(), time.thread_time() - started
