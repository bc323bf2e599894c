"""What a run may spend, and what it has."""

import math
from collections.abc import Callable

from gpbench.search.internal.crew import Crew
from gpbench.search.internal.overdraft import Overdraft
from gpbench.search.run_settings import RunSettings

_UNLIMITED = 2**62


class Spent(BaseException):
    """Ends a run with what was offered. It is no Exception, so that an algorithm's own handlers let it pass."""


class Budget:
    """Counts trees times rows, so that evaluations on part of the rows add up exactly."""

    def __init__(self, settings: RunSettings, rows: int, crew: Crew, stop: Callable[[], bool] | None) -> None:
        self.crew, self._stop = crew, stop
        self.deadline = crew.clock() + (settings.time_limit or math.inf)
        self.ends_on_time = False  # whether a step may end the run at the deadline, because no loop will
        self.spent = 0
        self.limit = (settings.max_evaluations or 0) * rows  # 0 is none
        self.overdraft = Overdraft(self.limit)
        self._rows = rows

    @property
    def evaluations(self) -> float:
        return self.spent / self._rows

    @property
    def whole_evaluations(self) -> int:
        return -(-self.spent // self._rows)

    @property
    def left(self) -> float:
        if self.overdraft.is_drawn:
            return 0.0
        return (self.limit - self.spent) / self._rows if self.limit else math.inf

    def is_late(self) -> bool:
        return (self.deadline < math.inf and self.crew.clock() > self.deadline) or bool(self._stop and self._stop())

    def cost(self, trees: int, rows: int) -> float:
        """In evaluations."""
        return trees * rows / self._rows

    def affordable(self, rows: int, most: float = math.inf, reserve: float = 0) -> int:
        """How many evaluations on so many rows are left. `most` and `reserve` are evaluations on all the rows."""
        if self.overdraft.is_drawn:
            return 0
        unspent = max(0, self.limit - self.spent - round(reserve * self._rows))
        left = min(unspent // rows, _UNLIMITED) if self.limit else _UNLIMITED
        return int(min(left, max(0, most) * self._rows / rows))

    def spend(self, trees: int, rows: int) -> None:
        if self.ends_on_time and self.is_late():
            raise Spent
        if trees <= self.affordable(rows):
            self.record(trees, rows)
        elif not self.overdraft.draw(trees * rows, self.crew.clock()):
            raise Spent

    def record(self, trees: int, rows: int) -> None:
        self.spent += trees * rows
        self.overdraft.note_use()
