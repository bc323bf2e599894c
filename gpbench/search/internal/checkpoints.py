"""What a run would have answered at doubling CPU times, had it been stopped then."""

from collections.abc import Callable

from gpbench.search.outcome import FIRST_CHECKPOINT
from gpbench.search.trees import Trees


class Checkpoints:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self._started = clock, clock()
        self._next = FIRST_CHECKPOINT
        self.held: list[tuple[float, Trees]] = []  # each time, and the trees that the answer would have come from

    def note(self, finalists: Callable[[], Trees]) -> None:
        """Call this just before the finalists change. They are those of every checkpoint since the last call."""
        elapsed = self._clock() - self._started
        if elapsed < self._next:
            return
        if len(trees := finalists()):
            self.held.append((self._next, trees))
        while self._next <= elapsed:
            self._next *= 2
