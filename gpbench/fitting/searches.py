"""One search, or with a time to keep to, one on each core."""

import logging
import math
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import closing, contextmanager
from dataclasses import replace

from gpbench.algorithms.method import Method
from gpbench.engine.random import derive_seed
from gpbench.engine.tree import Tree
from gpbench.fitting.clock import Clock
from gpbench.fitting.request import Request, Task
from gpbench.search.brief import Brief
from gpbench.search.outcome import Outcome
from gpbench.system.processes import Pool, pool_semaphore

log = logging.getLogger(__name__)

_GRACE = 2.0  # seconds for a worker to hand in its front

Handed = tuple[list[Tree], str]  # a worker's front, and why it ended


def search(task: Task, request: Request, method: Method, brief: Brief, seed: int, clock: Clock) -> Outcome:
    """The outcome always says why the search ended."""
    count = request.cores - 1 if request.seconds and not request.is_gp else 0
    # Without a budget of its own, a search ends early only once there is nothing more to find.
    is_open = not dict(method)["max_evaluations"]
    reasons: list[str] = []  # from the other searches
    is_stopped = False
    with _workers(count, task, method, replace(brief, watch=None), seed, clock.deadline) as (futures, recall):

        def stop() -> bool:
            nonlocal is_stopped
            if not is_stopped:
                if is_open and not clock.is_up():
                    reasons.extend(ending for _, ending in _handed(futures) if ending)
                is_stopped = clock.is_up() or bool(reasons)
            return is_stopped

        def arrivals() -> list[Tree]:
            while not (is_open or stop() or all(future.done() for future in futures)):
                wait(futures, 0.05)
            recall()
            wait(futures, _GRACE if stop() else 0)
            failed = [future for future in futures if future.done() and future.exception()]
            late = [future for future in futures if is_stopped and not future.done()]
            if lost := len(failed) + len(late):
                log.warning("%s of the %s searches did not hand in their formulas.", lost, count + 1)
            return [tree for front, _ in _handed(futures) for tree in front]

        brief = replace(brief, stop=stop, arrivals=arrivals if count else None)
        outcome = method.solve(task.train.X, task.train.y, task.variables, seed, request.cores - count, brief)
    if outcome.ending or reasons:
        ending = outcome.ending or reasons[0]
    elif is_stopped:
        ending = _cut_short(clock, request.cores)
    else:
        ending = _spent(method, outcome)
    return replace(outcome, ending=f"{ending} {outcome.remark}".rstrip())


def _cut_short(clock: Clock, cores: int) -> str:
    if clock.interruption():
        return f"{clock.ended('search')}."
    return f"{clock.ended('search')}, on {'1 core' if cores == 1 else f'{cores} cores'}."


def _spent(method: Method, outcome: Outcome) -> str:
    settings = dict(method)
    if method.time_limit and outcome.seconds >= method.time_limit:
        return f"The search ended at its time_limit of {method.time_limit:g} CPU seconds."
    if len(outcome.history) > settings.get("generations", math.inf):
        return f"The search ended after its {settings['generations']:,} generations."
    if settings["max_evaluations"]:
        return f"The search ended at its max_evaluations of {settings['max_evaluations']:,}."
    return "The search ended because it had stopped gaining."


def _handed(futures: list[Future[Handed]]) -> list[Handed]:
    return [future.result() for future in futures if future.done() and not future.exception()]


@contextmanager
def _workers(
    count: int, task: Task, method: Method, brief: Brief, seed: int, deadline: float
) -> Iterator[tuple[list[Future[Handed]], Callable[[], None]]]:
    """Their futures, and a function that tells them to stop. None outlives the block, or this process."""
    if not count:
        yield [], lambda: None
        return
    with closing(Pool(count, _ignore_signals)) as pool:
        seeds = [derive_seed(seed, "worker", i) for i in range(count)]
        futures = [pool.submit(_work, task._replace(test=None), method, brief, own, deadline) for own in seeds]
        yield futures, pool.semaphore.release


def _ignore_signals() -> None:
    """Sent to all of a job's processes, these are the parent's to act on."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)


def _work(task: Task, method: Method, brief: Brief, seed: int, deadline: float) -> Handed:
    is_over, recall = False, pool_semaphore()  # which is released when the workers should stop

    def stop() -> bool:
        nonlocal is_over
        if not is_over and recall.acquire(False):
            recall.release()  # for the next worker
            is_over = True
        return is_over or time.monotonic() >= deadline

    outcome = method.solve(task.train.X, task.train.y, task.variables, seed, 1, replace(brief, stop=stop))
    return [member.model for member in (outcome.best, *outcome.front) if member], outcome.ending
