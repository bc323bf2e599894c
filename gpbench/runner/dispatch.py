"""Keeps an Executor busy with batches, and copes with workers that die."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from dataclasses import replace
from time import sleep

from gpbench.datasets.problem import Problem
from gpbench.runner.execute import Batch, Row
from gpbench.runner.executor import Executor

LARGEST_BATCH = 500
DEATHS = 3  # a run that was alone on this many dying workers is to blame
TICK = 0.1


def dispatch(batches: Iterable[Batch], problems: Mapping[str, Problem], executor: Executor) -> Iterator[list[Row]]:
    """Yield rows as they come, and at least every TICK seconds, so that the caller can save or stop."""
    queue = deque(batches)
    waiting = sum(len(batch.runs) for batch in queue)
    in_flight: dict[Future[list[Row]], Batch] = {}
    deaths: Counter[tuple[str, str, int]] = Counter()
    rows: list[Row] = []
    while queue or in_flight:
        while queue and len(in_flight) < (capacity := executor.capacity()):
            # Batches shrink towards the end, so that all workers finish together.
            size = max(1, min(LARGEST_BATCH, waiting // (2 * capacity)))
            batch = queue.popleft()
            if len(batch.runs) > size:
                queue.appendleft(replace(batch, runs=batch.runs[size:]))
            batch = replace(batch, runs=batch.runs[:size], seconds=executor.batch_seconds)
            waiting -= len(batch.runs)
            in_flight[executor.submit(batch, problems[batch.problem])] = batch
        yield rows
        rows = []
        if not in_flight:
            sleep(TICK)
        for future in wait(in_flight, TICK, FIRST_COMPLETED).done:
            finished, again = _outcome(future, in_flight.pop(future), deaths)
            rows += finished
            queue.extendleft(reversed(again))
            waiting += sum(len(batch.runs) for batch in again)
    yield rows


def _outcome(
    future: Future[list[Row]], batch: Batch, deaths: Counter[tuple[str, str, int]]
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
        return [batch.failure(batch.runs[0], f"its worker died {DEATHS} times (a crash, or out of memory)")], []
    return rows, [replace(batch, runs=batch.runs[len(rows) :])] if len(rows) < len(batch.runs) else []
