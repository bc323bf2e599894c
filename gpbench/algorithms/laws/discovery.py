"""The default search from outside: what the user knows goes in, and the pick and why the search ended come out."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import count

import numpy as np

from gpbench.algorithms.laws import forms, robust, writing
from gpbench.algorithms.laws.dimensions import Analysis, Groups
from gpbench.algorithms.laws.forms import Sum
from gpbench.algorithms.laws.rounds import Search
from gpbench.algorithms.laws.sample import Sample, rms
from gpbench.algorithms.laws.settings import LawSettings
from gpbench.algorithms.laws.stages import growth, pruning
from gpbench.algorithms.laws.task import Task
from gpbench.algorithms.laws.tuning import Nodes
from gpbench.search import Run, Spent
from gpbench.search.brief import Brief
from gpbench.search.losses import RELATIVE, SQUARED, relative_weights
from gpbench.search.outcome import Finding

_DECISIVE = 10.0  # nats by which constants with units must shorten the description


def discover(run: Run, settings: LawSettings, brief: Brief) -> Finding:
    with np.errstate(all="ignore"), _rarely_collecting():
        return _Discovery(run, settings, brief).finding()


class _Discovery:
    def __init__(self, run: Run, settings: LawSettings, brief: Brief) -> None:
        self._run, self._settings, self._brief, rows = run, settings, brief, run.rows
        if settings.asked_loss.is_relative:
            rows = rows.with_weights(
                relative_weights(rows.y / rms(rows.y)) * (1 if rows.weights is None else rows.weights)
            )
        knows_errors = bool(settings.loss) or rows.weights is not None
        analysis = brief.dimensions and Analysis(brief.dimensions)
        self._task = Task(rows, knows_errors, settings.asked_loss.is_robust, analysis)
        self._objective = run.objective(rows)
        self._search = Search(run, settings, self._task, self._read(start.tokens() for start in brief.starts))
        self._generations = run.generations()
        self._ending = self._remark = ""

    def finding(self) -> Finding:
        search = self._search
        with suppress(Spent):
            if not self._in_groups():
                self._go_on(search)
        if self._brief.arrivals:
            with suppress(Spent):
                search.receive(self._read(tree.tokens() for tree in self._brief.arrivals()))
        pick, front = search.result(None if self._settings.asked_loss.is_least_squares else self._refitted)
        return Finding(pick, front=front, ending=self._why(), remark=self._remark, loss=self._loss())

    def _go_on(self, search: Search, groups: Groups | None = None, rounds: float = np.inf, whole: bool = True) -> None:
        """Do rounds until the search is over. Unless `whole`, it leaves what it does not need of a budget."""
        has_budget = whole and bool(self._settings.max_evaluations or self._settings.time_limit)
        self._ending = ""
        for done, _ in zip(count(1), self._generations):
            search.round()
            if groups:
                self._search.receive(_in_columns(groups, search.best_forms(), self._search.shelf.absolute))
            self._run.offer(self._search.shelf.best().tree, self._objective)
            self._ending = search.conclude(has_budget)
            if self._ending or done >= rounds:
                break

    def _in_groups(self) -> bool:
        """Search among dimensionless groups, and say whether a law in those is all that the data ask for."""
        analysis, main = self._task.analysis, self._search
        if analysis is None:
            return False
        self._remark = "Some constants have units, as the columns alone give no law whose dimensions agree."
        if not ((groups := analysis.groups()) and (task := self._reduced(groups))):
            return False
        search, strict = Search(self._run, self._settings, task), analysis._replace(is_strict=True)
        self._go_on(search, groups, whole=False)
        ending = self._ending
        if not main.shelf.solved:
            self._go_on(main, rounds=1)
        if not main.restrict(strict, _DECISIVE):
            return False
        self._ending, self._remark = ending, "No constant has units."
        if not main.shelf.solved and (self._settings.max_evaluations or self._settings.time_limit):
            self._go_on(search, groups)
        return True

    def _reduced(self, groups: Groups) -> Task | None:
        """The same errors, of the target over its scale. None if a group is undefined on some row."""
        rows = self._task.rows
        scale, *columns = Sample(self._run, rows, None).outputs([groups.scale, *groups.groups])
        inputs = np.column_stack([*columns, *[np.zeros(len(rows))] * (rows.X.shape[1] - len(columns))])
        weights = np.square(scale / rms(scale)) * (1 if rows.weights is None else rows.weights)
        if not (np.isfinite(inputs).all() and np.isfinite(rows.y / scale * weights).all() and weights.min() > 0):
            return None
        reduced = rows.with_inputs(inputs).with_target(rows.y / scale).with_weights(weights)
        return self._task._replace(rows=reduced, analysis=None)

    def _refitted(self, form: Sum) -> Sum:
        return robust.refitted(self._run, self._task.rows, form, self._settings.asked_loss)

    def _read(self, trees: Iterable[Nodes]) -> list[Sum]:
        leaves = [*map(forms.variable, range(len(self._run.variables)))]
        found = [form for nodes in trees if (form := writing.read(nodes, leaves))]
        return [*found, *map(growth.rescalable, found)]

    def _loss(self) -> str:
        shelf, sizes = self._search.final_shelf(), np.abs(self._task.rows.y)
        # With an exact formula, or targets of one size, the two are the same.
        is_relative = shelf.best().is_relative and not shelf.solved and sizes.max() > 1.1 * sizes.min()
        return self._settings.loss or (RELATIVE if is_relative else SQUARED).name

    def _why(self) -> str:
        if not self._ending and self._brief.stop and self._brief.stop():
            return ""
        spent = "its time was up." if self._run.out_of_time else "its evaluations were spent."
        return f"The search ended because {self._ending or spent}"


def _in_columns(groups: Groups, found: Iterable[Sum], sample: Sample) -> Iterator[Sum]:
    for form in map(groups.in_columns, found):
        yield from (pruning.rearranged(way, sample.leaf) for way in (form, pruning.expanded(form)))


@contextmanager
def _rarely_collecting() -> Iterator[None]:
    """Forms are millions of tuples without a cycle, which Python would spend an eighth of the time looking through."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 50_000) if usual[0] else 0)
    try:
        yield
    finally:
        gc.set_threshold(*usual)
