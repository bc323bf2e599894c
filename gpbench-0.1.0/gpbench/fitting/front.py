"""From rows to scored formulas: the path that `gpbench fit` and GPRegressor share."""

import logging
import math
from dataclasses import replace

import numpy as np

from gpbench.engine.arrays import Floats
from gpbench.engine.tree import Tree
from gpbench.errors import GpbenchError
from gpbench.fitting.constants import cross_validated, described
from gpbench.fitting.given import Start, read_start
from gpbench.fitting.request import Request, Task
from gpbench.fitting.result import Constant, Errors, Fit, Fitted
from gpbench.fitting.scores import METRIC, huber_delta, reduced_chi2, residuals, scores
from gpbench.fitting.searches import search
from gpbench.fitting.simplify import simplified
from gpbench.fitting.units import dimensions_of
from gpbench.fitting.unknowns import fit_unknowns
from gpbench.models.model import Model, tree_of
from gpbench.search.brief import Brief

log = logging.getLogger(__name__)


def fit_rows(task: Task, request: Request, seed: int) -> Fit:
    errors, starts = request.errors(task), [read_start(text, task) for text in request.starts]
    dimensions = dimensions_of(request.units, task.variables, task.target) if request.units else None
    if any(start.unknowns for start in starts):
        fit = _as_they_stand(starts, task, errors._replace(loss=errors.loss or "squared"), seed)
    else:
        trees = [tree_of(Model.parse(start.text, task.variables)) for start in starts]
        fit = _searched(task, request, errors, Brief(task.train.weights, trees, dimensions), seed)
    return replace(fit, units={name: request.units[name] for name in (*task.variables, task.target) if dimensions})


def _searched(task: Task, request: Request, errors: Errors, brief: Brief, seed: int) -> Fit:
    def model_of(tree: Tree) -> Model:
        model = Model(tree, task.variables)
        return simplified(model, task.train.X) if request.needs_simplifying else model

    functions = dict.fromkeys(token for tree in brief.starts for token in tree.tokens() if isinstance(token, str))
    method = request.method_for(task, list(functions))
    if watch := request.watch:
        brief = replace(brief, watch=lambda tree: watch(Model(tree, task.variables)))
    if request.is_gp and errors.loss == "absolute" and brief.weights is not None:
        brief = replace(brief, weights=np.sqrt(brief.weights))  # GP weighs each penalty, whatever its power
    outcome = search(task, request, method, brief, seed)
    assert outcome.best is not None
    errors = errors._replace(loss=errors.loss or outcome.loss or "squared")
    pick = model_of(outcome.best.model)
    judge = _Judge(task, errors, pick)
    front = [
        judge.fitted(model, *described(model, task.train, errors, [task.target]), chosen=model is pick)
        for model in judge.undominated([model_of(member.model) for member in outcome.front], pick)
    ]
    facts = {"settings": method.model_dump(mode="json")}
    return Fit(front, task.target, task.train, task.test, errors, outcome.ending, provenance=facts)


def _as_they_stand(starts: list[Start], task: Task, errors: Errors, seed: int) -> Fit:
    """Of several formulas, the pick has the least cross-validated loss."""
    if plain := [start.text for start in starts if not start.unknowns]:
        raise GpbenchError(
            f"the start {plain[0]!r:.60} would seed a search, but another has unknowns and is fitted without one; "
            "give unknowns to all or to none"
        )
    found = []
    for text, unknowns in dict.fromkeys((start.text, ", ".join(start.unknowns)) for start in starts):
        log.info("The unknowns of %s are the names that are no columns: %s.", text, unknowns)
        found.append(fit_unknowns(text, task.variables, task.train, errors, seed))
    judge = _Judge(task, errors, found[0][0])
    pick = min(found, key=lambda one: (judge.loss(one[3]), one[0].size))
    front = [judge.fitted(*one, chosen=one is pick) for one in sorted(found, key=lambda one: one[0].size)]
    ending = "There was no search, because a formula with unknowns is fitted as it stands."
    return Fit(front, task.target, task.train, task.test, errors, ending)


class _Judge:
    """Scores formulas alike. Huber's delta comes from one of them."""

    def __init__(self, task: Task, errors: Errors, reference: Model) -> None:
        self._task, self._errors, self._loss = task, errors, errors.loss or "squared"
        delta = huber_delta(residuals(reference.predict(task.train.X), task.train))
        self._delta = max(delta, 1e-12 * float(np.ptp(task.train.y)))

    def loss(self, predictions: Floats) -> float:
        loss = scores("", predictions, self._task.train, self._loss, self._delta)[f"_{METRIC[self._loss]}"]
        return math.inf if math.isnan(loss) else loss

    def undominated(self, others: list[Model], pick: Model) -> list[Model]:
        """The pick, and each formula of another size that fits better than all smaller ones."""
        models = [pick, *(model for model in others if model.size != pick.size)]
        losses = {model: self.loss(model.predict(self._task.train.X)) for model in models}
        front, least = [], math.inf
        for model in sorted(losses, key=lambda model: (model.size, losses[model])):
            if model is pick or losses[model] < least:
                front.append(model)
                least = min(least, losses[model])
        return front

    def fitted(
        self, model: Model, template: str, constants: tuple[Constant, ...], cv: Floats | None = None, *, chosen: bool
    ) -> Fitted:
        train, test = self._task.train, self._task.test
        predictions = model.predict(train.X)
        found = scores("train", predictions, train, self._loss, self._delta)
        if self._errors.has_sigma:
            found["train_reduced_chi2"] = reduced_chi2(predictions, train, len(constants))
        if test:
            found |= scores("test", model.predict(test.X), test, self._loss, self._delta)
        elif self._task.cross_validates:
            cv = cross_validated(model, train, self._errors) if cv is None else cv
            found |= scores("cv", cv, train, self._loss, self._delta)
        return Fitted(model, found, chosen, constants, template)
