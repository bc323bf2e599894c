"""When a fit must stop looking for formulas, and when it must stop working on those that it has."""

import math
import time
from collections.abc import Callable
from copy import copy

# Scoring and refitting may go on past a stop, for this share of the time until then. The bounds are in seconds:
# enough for a small table's whole front, and less than the ten that Docker leaves between SIGTERM and SIGKILL.
_GRACE = 0.1
_LEAST_GRACE, _MOST_GRACE = 0.6, 5.0
_MOMENT = 1e-9  # seconds; a limit of 0 would be none

Stop = Callable[[], bool]


def never() -> bool:
    return False


class NotedStop:
    """A Stop for one piece of work, which tells afterwards whether that work was cut short."""

    def __init__(self, stop: Stop) -> None:
        self._stop = stop
        self.has_fired = False

    def __call__(self) -> bool:
        self.has_fired = self.has_fired or self._stop()
        return self.has_fired


class Clock:
    """Runs from its making. `interruption` names what has asked the fit to end, such as Ctrl-C, or is empty."""

    def __init__(self, seconds: float | None = None, interruption: Callable[[], str] = lambda: "") -> None:
        self.seconds = seconds
        self.interruption = interruption
        self._started = time.monotonic()
        self._stopped: float | None = None

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def deadline(self) -> float:
        """As a reading of `time.monotonic`, which other processes share."""
        return self._started + (self.seconds or math.inf)

    def limited_to(self, seconds: float | None) -> "Clock":
        """A clock that started with this one, and has another limit."""
        limited = copy(self)
        limited.seconds = seconds
        return limited

    def share(self, parts: int) -> "Clock":
        """A clock for the first of so many equal parts of the time that is left."""
        share = Clock(None, self.interruption)
        if self.seconds:
            share.seconds = max(self.seconds - self.elapsed, _MOMENT) / parts
        return share

    def is_up(self) -> bool:
        """Whether the search for formulas must end."""
        return bool(self.interruption()) or time.monotonic() >= self.deadline

    def is_overdue(self) -> bool:
        """Whether the work after the search must end too. Its grace runs from the first time that it asks too late."""
        if not self.is_up():
            return False
        if self._stopped is None:
            self._stopped = self.elapsed
        grace = min(max(_GRACE * self._stopped, _LEAST_GRACE), _MOST_GRACE)
        return self.elapsed >= self._stopped + grace

    def ended(self, what: str) -> str:
        """A sentence, without its full stop, on why and when this part of the fit was cut short."""
        if cause := self.interruption():
            return f"{cause} ended the {what} after {self.elapsed:.1f} s"
        return f"The {what} ended after {self.elapsed:.1f} s, because its {self.seconds:g} s were spent"
