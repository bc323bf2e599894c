"""The search of a fit, within its time, and why it ended."""

import math
from dataclasses import replace

from gpbench.algorithms.method import Method
from gpbench.fitting.clock import Clock, NotedStop
from gpbench.fitting.request import Request, Task
from gpbench.search.brief import Brief
from gpbench.search.outcome import Outcome


def search(task: Task, request: Request, method: Method, brief: Brief, seed: int, clock: Clock) -> Outcome:
    """The outcome always says why the search ended."""
    stop = NotedStop(clock.is_up)
    outcome = method.solve(task.train.X, task.train.y, task.variables, seed, request.cores, replace(brief, stop=stop))
    ending = outcome.ending or (_cut_short(clock, request.cores) if stop.has_fired else _spent(method, outcome))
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
