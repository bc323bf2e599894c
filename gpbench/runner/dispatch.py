"""Keeps an Executor busy with batches, and copes with workers that die."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import replace
from time import monotonic, sleep

from gpbench.datasets.problem import Problem
from gpbench.judge.columns import judged
from gpbench.runner.execute import Batch, Row
from gpbench.runner.executor import Executor

LARGEST_BATCH = 500
DEATHS = 3
TICK = 0.1


class Flight:
    """A batch that a worker has, and the run that it is at."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.runs = list(batch.runs)  # the one under way, or all that may be if the executor cannot tell
        self._since = monotonic()

    @property
    def seconds(self) -> float:
        """For which that run has been going."""
        return monotonic() - self._since

    def advance(self, finished: int) -> None:
        current = list(self.batch.runs[finished : finished + 1])
        if current and current[0] != self.runs[0]:
            self._since = monotonic()
        self.runs = current or self.runs


Observer = Callable[[Iterable[Flight]], None]


def dispatch(
    batches: Iterable[Batch], problems: Mapping[str, Problem], executor: Executor, observe: Observer | None = None
) -> Iterator[list[Row]]:
    """Yield rows as they come, and at least every TICK seconds, so that the caller can save or stop."""
    deaths: Counter[tuple[str, str, int]] = Counter()
    # A dying worker takes all its batches with it. To find the run at fault, each is repeated alone on a worker.
    suspects: deque[Batch] = deque()
    yield from _drain(deque(batches), suspects, problems, executor, deaths, observe)
    yield from _drain(suspects, suspects, problems, executor, deaths, observe)
    if observe:
        observe([])


def _drain(
    queue: deque[Batch],
    suspects: deque[Batch],
    problems: Mapping[str, Problem],
    executor: Executor,
    deaths: Counter[tuple[str, str, int]],
    observe: Observer | None,
) -> Iterator[list[Row]]:
    alone = queue is suspects
    waiting = sum(len(batch.runs) for batch in queue)
    in_flight: dict[Future[list[Row]], Flight] = {}
    while queue or in_flight:
        capacity = executor.capacity(alone)
        while queue and len(in_flight) < capacity:
            # Batches shrink towards the end, so that all workers finish together.
            size = max(1, min(LARGEST_BATCH, waiting // (2 * capacity)))
            batch = queue.popleft()
            if len(batch.runs) > size:
                queue.appendleft(replace(batch, runs=batch.runs[size:]))
            batch = replace(batch, runs=batch.runs[:size], seconds=executor.batch_seconds)
            waiting -= len(batch.runs)
            in_flight[executor.submit(batch, problems[batch.problem], alone)] = Flight(batch)
        for future, flight in in_flight.items():
            if (count := executor.finished_runs(future)) is not None:
                flight.advance(count)
        if observe:
            observe(in_flight.values())
        yield []
        if not in_flight:
            sleep(TICK)
        for future in wait(in_flight, TICK, FIRST_COMPLETED).done:
            finished, again = _outcome(future, in_flight.pop(future).batch, problems, deaths)
            yield finished  # at once, so that it is saved even if the next thing to come is an error
            if future.exception() and not alone:
                suspects.extend(again)
            else:
                queue.extendleft(reversed(again))
                waiting += sum(len(batch.runs) for batch in again)


def _outcome(
    future: Future[list[Row]], batch: Batch, problems: Mapping[str, Problem], deaths: Counter[tuple[str, str, int]]
) -> tuple[list[Row], list[Batch]]:
    """Return a batch's rows, and what is left of it to do."""
    try:
        rows = future.result()
    except BrokenExecutor:
        if len(batch.runs) > 1:
            return [], [replace(batch, runs=[run]) for run in batch.runs]
        key = batch.problem, batch.method, batch.runs[0]
        deaths[key] += 1
        if deaths[key] < DEATHS:
            return [], [batch]
        row = batch.failure(batch.runs[0], f"its worker died {DEATHS} times (a crash, or out of memory)")
        return [row | judged(row, problems[batch.problem], dict(batch.settings))], []
    return rows, [replace(batch, runs=batch.runs[len(rows) :])] if len(rows) < len(batch.runs) else []
