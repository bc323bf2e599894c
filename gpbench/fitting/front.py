"""From rows to scored formulas: the path that `gpbench fit` and GPRegressor share."""

import logging
import math
from dataclasses import replace

import numpy as np

from gpbench.engine.arrays import Floats
from gpbench.engine.tree import Tree
from gpbench.errors import GpbenchError
from gpbench.fitting.clock import Clock
from gpbench.fitting.finishing import Finisher, searched_points
from gpbench.fitting.parameters.refit import has_simple_constant, refitted_model
from gpbench.fitting.parameters.start_formulas import Start, read_start
from gpbench.fitting.parameters.unknowns import Written, fit_unknowns
from gpbench.fitting.request import Request, Task
from gpbench.fitting.result import Errors, Fit, Measurements
from gpbench.fitting.search import search
from gpbench.fitting.units.columns import dimensions_of
from gpbench.models.algebra.shortening import shortened
from gpbench.models.model import Model, tree_of
from gpbench.search.brief import Brief

log = logging.getLogger(__name__)


def fit_rows(
    task: Task, request: Request, seed: int, rows: Measurements | None = None, clock: Clock | None = None
) -> Fit:
    """`rows` are all that the table has. With them, the formulas are refitted once they have been scored."""
    clock = clock or Clock(request.seconds)
    errors = request.errors(task._replace(train=rows or task.train))  # the loss must suit the rows of the refit too
    starts = [read_start(text, task) for text in request.starts]
    dimensions, column_units = None, {}
    if request.column_units:
        dimensions = dimensions_of(request.column_units, task.variables, task.target)
        column_units = {name: request.column_units[name] for name in (*task.variables, task.target)}
    if any(start.unknowns for start in starts):
        clock = clock.limited_to(clock.seconds or request.method.time_limit)  # which no search is there to keep
        fit = _as_they_stand(starts, task, rows, errors, seed, clock)
    else:
        trees = [tree_of(Model.parse(start.text, task.variables)) for start in starts]
        fit = _searched(task, rows, request, Brief(task.train.weights, trees, dimensions), seed, clock)
    return replace(fit, units=column_units, is_timed=bool(clock.seconds))


def _if_more(rows: Measurements | None, task: Task) -> Measurements | None:
    """All the rows, if the search does not see them all."""
    return rows if rows and len(rows.y) > len(task.train.y) else None


def _searched(task: Task, rows: Measurements | None, request: Request, brief: Brief, seed: int, clock: Clock) -> Fit:
    def model_of(tree: Tree) -> Model:
        model = Model(tree, task.variables)
        return shortened(model, task.train.X) if request.needs_simplifying else model

    asked = request.errors(task)
    whole = _if_more(rows, task)
    functions = dict.fromkeys(token for tree in brief.starts for token in tree.tokens() if isinstance(token, str))
    method = request.method_for(task, list(functions))
    brief = replace(brief, loss=asked.loss_name)
    if watch := request.watch:
        brief = replace(brief, watch=lambda tree: watch(Model(tree, task.variables)))
    if request.is_gp and asked.loss.power == 1 and brief.weights is not None:
        brief = replace(brief, weights=np.sqrt(brief.weights))  # GP weighs each penalty, whatever its power
    outcome = search(task, request, method, brief, seed, clock)
    assert outcome.best is not None
    errors = asked._replace(loss_name=asked.loss_name or outcome.loss)
    pick = model_of(outcome.best.model)
    if rows and not whole and not request.is_gp and has_simple_constant(pick):
        # No row is left to add, but a simple value needs the same support in a small table as in a large one.
        pick = refitted_model(pick, searched_points(rows, asked, errors), clock.is_overdue)
    finisher = Finisher(task, whole, errors, pick, clock)
    models = finisher.undominated([model_of(member.model) for member in outcome.front], pick)
    chosen = finisher.found(pick, asked, chosen=True)  # first, as the time may not last for all
    front = [chosen if model is pick else finisher.found(model, asked, chosen=False) for model in models]
    ending = f"{outcome.ending} {finisher.shortfall(front)}".rstrip()
    facts = {"settings": method.model_dump(mode="json")}
    return Fit(front, task.target, task.train, task.test, errors, ending, provenance=facts, whole=whole)


def _as_they_stand(
    starts: list[Start], task: Task, rows: Measurements | None, errors: Errors, seed: int, clock: Clock
) -> Fit:
    """Of several formulas, the pick has the least cross-validated loss."""
    if plain := [start.text for start in starts if not start.unknowns]:
        raise GpbenchError(
            f"the start {plain[0]!r:.60} would seed a search, but another has unknowns and is fitted without one; "
            "give unknowns to all or to none"
        )
    formulas, ending = _with_values(starts, task, errors, seed, clock)
    whole = _if_more(rows, task)
    finisher = Finisher(task, whole, errors, formulas[0].model, clock)
    formulas.sort(key=lambda formula: formula.model.size)
    cv_predictions: list[Floats | None] = [None]
    if len(formulas) > 1 or task.cross_validates:
        cv_predictions = [formula.cross_validated(task.train, errors, clock.is_overdue) for formula in formulas]
    losses = [math.inf if cv is None else finisher.loss(cv) for cv in cv_predictions]
    if len(formulas) > 1 and any(cv is None for cv in cv_predictions):
        losses = [finisher.loss(formula.model.predict(task.train.X)) for formula in formulas]
        ending += " With no time to cross-validate them all, the pick is the formula with the least training loss."
    pick = losses.index(min(losses))
    front = [finisher.written(formula, cv_predictions[i], chosen=(i == pick)) for i, formula in enumerate(formulas)]
    ending = f"{ending} {finisher.shortfall(front)}".rstrip()
    return Fit(front, task.target, task.train, task.test, errors, ending, whole=whole, has_unknowns=True)


def _with_values(starts: list[Start], task: Task, errors: Errors, seed: int, clock: Clock) -> tuple[list[Written], str]:
    """The formulas, each fitted in an equal share of the time, and a sentence on how that ended."""
    unknowns = {start.text: ", ".join(start.unknowns) for start in starts}
    formulas: list[Written] = []
    is_hurried = False
    for text, names in unknowns.items():
        log.info("The unknowns of %s are the names that are no columns: %s.", text, names)
        share = clock.share(len(unknowns) - len(formulas))
        formulas.append(fit_unknowns(text, task.variables, task.train, errors, seed, share))
        is_hurried = is_hurried or share.is_up()
    if clock.is_up():
        ending = f"{clock.ended('fit of the unknowns')}, so better values may exist."
    elif is_hurried:
        ending = f"A formula spent its share of the {clock.seconds:g} s, so better values may exist for its unknowns."
    else:
        ending = "There was no search, because a formula with unknowns is fitted as it stands."
    return formulas, ending
