"""The fit of formulas with unknowns, for which there is no search."""

import logging
import math

from gpbench.engine.arrays import Floats
from gpbench.errors import GpbenchError
from gpbench.fitting.bands import form_of
from gpbench.fitting.clock import Clock
from gpbench.fitting.finishing import Finisher
from gpbench.fitting.hints import Hints
from gpbench.fitting.parameters.details import details_of
from gpbench.fitting.parameters.start_formulas import Start
from gpbench.fitting.parameters.troubles import troubles_of
from gpbench.fitting.parameters.unknowns import Solved, fit_unknowns
from gpbench.fitting.request import Task
from gpbench.fitting.result import Errors, Fit, Measurements
from gpbench.models.band import Band

log = logging.getLogger(__name__)


def fit_as_written(
    starts: list[Start], task: Task, whole: Measurements | None, errors: Errors, hints: Hints, seed: int, clock: Clock
) -> Fit:
    """Of several formulas, the pick has the least cross-validated loss."""
    if plain := [start.text for start in starts if not start.unknowns]:
        raise GpbenchError(
            f"the start {plain[0]!r:.60} would seed a search, but another has unknowns and is fitted without one; "
            "give unknowns to all or to none"
        )
    rows = whole or task.train
    for start in starts:
        if start.left:  # a row that it cannot take is named before any work is done
            start.left.applied(rows, errors.has_sigma)
    solved, ending = _with_values(starts, task, errors, hints, seed, clock)
    finisher = Finisher(task, whole, errors, solved[0].formula.model, clock)
    solved.sort(key=lambda each: each.formula.model.size)
    formulas = [each.formula for each in solved]
    cv_predictions: list[Floats | None] = [None]
    if len(formulas) > 1 or task.cross_validates:
        cv_predictions = [formula.cross_validated(task.train, errors, clock.is_overdue) for formula in formulas]
    losses = [math.inf if cv is None else finisher.loss(cv) for cv in cv_predictions]
    if len(formulas) > 1 and any(cv is None for cv in cv_predictions):
        losses = [finisher.loss(formula.model.predict(task.train.X)) for formula in formulas]
        ending += " With no time to cross-validate them all, the pick is the formula with the least training loss."
    best = losses.index(min(losses))
    front = [finisher.written(formula, cv_predictions[i], chosen=(i == best)) for i, formula in enumerate(formulas)]

    pick = front[best].written
    assert pick is not None
    points = pick.defined_points(rows, errors)
    form = form_of(pick, rows, errors, task.target, 1.0)
    return Fit(
        front,
        task.target,
        task.train,
        task.test,
        errors,
        f"{ending} {finisher.shortfall(front)}".rstrip(),
        warnings=tuple(troubles_of(pick, solved[best].twin, points)),
        whole=whole,
        has_unknowns=True,
        details=details_of(pick, points, errors.gives_scale, offers_simple=False, stop=clock.is_overdue),
        band=Band(target=task.target, forms=(form,)) if form else None,
    )


def _with_values(
    starts: list[Start], task: Task, errors: Errors, hints: Hints, seed: int, clock: Clock
) -> tuple[list[Solved], str]:
    """The formulas, each fitted in an equal share of the time, and a sentence on how that ended."""
    distinct = {(start.text, start.left and start.left.text): start for start in starts}
    solved: list[Solved] = []
    is_hurried = False
    for start in distinct.values():
        log.info("In %s, these names are not columns, and so are unknowns: %s.", start.text, ", ".join(start.unknowns))
        share = clock.share(len(distinct) - len(solved))
        solved.append(fit_unknowns(start.text, task.variables, task.train, errors, seed, share, hints, start.left))
        is_hurried = is_hurried or share.is_up()
    if clock.is_up():
        ending = f"{clock.ended('fit of the unknowns')}, so better values may exist."
    elif is_hurried:
        ending = f"A formula spent its share of the {clock.seconds:g} s, so better values may exist for its unknowns."
    else:
        ending = "There was no search, because a formula with unknowns is fitted as it stands."
    return solved, ending
