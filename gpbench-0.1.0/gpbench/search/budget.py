"""What a run may spend, and what it has."""

import math
from collections.abc import Callable

from gpbench.search.crew import Crew
from gpbench.search.settings import Settings

_UNLIMITED = 2**62


class Spent(BaseException):
    """Ends a run with what was offered. It is no Exception, so that an algorithm's own handlers let it pass."""


class Budget:
    """Counts trees times rows, so that evaluations on part of the rows add up exactly."""

    def __init__(self, settings: Settings, rows: int, crew: Crew, stop: Callable[[], bool] | None) -> None:
        self.crew, self._stop = crew, stop
        self.deadline = crew.clock() + (settings.time_limit or math.inf)
        self.ends_on_time = False  # whether a step may end the run at the deadline, because no loop will
        self._rows, self._spent = rows, 0
        self._limit = settings.max_evaluations and settings.max_evaluations * rows

    @property
    def evaluations(self) -> float:
        return self._spent / self._rows

    @property
    def whole_evaluations(self) -> int:
        return -(-self._spent // self._rows)

    @property
    def left(self) -> float:
        return (self._limit - self._spent) / self._rows if self._limit else math.inf

    def is_late(self) -> bool:
        return (self.deadline < math.inf and self.crew.clock() > self.deadline) or bool(self._stop and self._stop())

    def affordable(self, rows: int) -> int:
        """How many evaluations on so many rows are left."""
        return min((self._limit - self._spent) // rows, _UNLIMITED) if self._limit else _UNLIMITED

    def spend(self, trees: int, rows: int) -> None:
        if trees > self.affordable(rows) or (self.ends_on_time and self.is_late()):
            raise Spent
        self.record(trees, rows)

    def record(self, trees: int, rows: int) -> None:
        self._spent += trees * rows
