"""From rows to scored formulas: the path that `gpbench fit` and GPRegressor share."""

from dataclasses import replace

from gpbench.fitting.as_written import fit_as_written
from gpbench.fitting.clock import Clock
from gpbench.fitting.parameters.start_formulas import read_start
from gpbench.fitting.request import Request, Task
from gpbench.fitting.result import Fit, Measurements
from gpbench.fitting.searched import fit_by_search
from gpbench.fitting.units.columns import dimensions_of
from gpbench.models.model import Model, tree_of
from gpbench.search.brief import Brief


def fit_rows(
    task: Task, request: Request, seed: int, rows: Measurements | None = None, clock: Clock | None = None
) -> Fit:
    """`rows` are all that the table has. With them, the formulas are refitted once they have been scored."""
    clock = clock or Clock(request.seconds)
    errors = request.errors(task._replace(train=rows or task.train))  # the loss must suit the rows of the refit too
    starts = [read_start(text, task) for text in request.starts]
    request.hints.check([*dict.fromkeys(name for start in starts for name in start.unknowns)])
    dimensions, column_units = None, {}
    if request.column_units:
        dimensions = dimensions_of(request.column_units, task.variables, task.target)
        column_units = {name: request.column_units[name] for name in (*task.variables, task.target)}
    whole = rows if rows and len(rows.y) > len(task.train.y) else None
    if any(start.unknowns for start in starts):
        clock = clock.limited_to(clock.seconds or request.method.time_limit)  # which no search is there to keep
        fit = fit_as_written(starts, task, whole, errors, request.hints, seed, clock)
    else:
        trees = [tree_of(Model.parse(start.text, task.variables)) for start in starts]
        fit = fit_by_search(task, whole, request, Brief(task.train.weights, trees, dimensions), seed, clock)
    return replace(fit, units=column_units, is_timed=bool(clock.seconds))
