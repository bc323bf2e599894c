"""A peer's answers at doubling times: from a ladder of limits, or from those that it tells on its way."""

from collections.abc import Iterator, Sequence

from gpbench.search.outcome import FIRST_CHECKPOINT

FIRST_RUNG = 1.0  # seconds; most peers count whole ones
_EARLY = 0.5  # of a limit; no peer's clock stops it this soon


def rungs(time_limit: float) -> list[float]:
    """The shorter limits under which a run is also done, to learn what it would have answered by then."""
    return [*_doubling(FIRST_RUNG, time_limit)]


def ended_by_itself(rung: float, clock_seconds: float) -> bool:
    """Then it would on every higher rung. Peers go by the wall clock, so CPU time would mislead on a busy machine."""
    return clock_seconds < _EARLY * rung


def at_doubling_times(told: Sequence[tuple[float, str | None]], end: float) -> Iterator[tuple[float, str]]:
    """Each time, and the latest formula by then. `told` has them in order, each with the seconds that it took."""
    for time in _doubling(FIRST_CHECKPOINT, end):
        formulas = [formula for seconds, formula in told if seconds <= time]
        if formulas and formulas[-1] is not None:
            yield time, formulas[-1]


def _doubling(first: float, end: float) -> Iterator[float]:
    time = first
    while time < end:
        yield time
        time *= 2
