"""One search: rounds on fresh samples of rows, each of which leaves its best forms on one shelf."""

from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress

import numpy as np

from gpbench.algorithms.laws import forms, relevance, robust
from gpbench.algorithms.laws.dimensions import Analysis
from gpbench.algorithms.laws.forms import Sum
from gpbench.algorithms.laws.sample import Sample
from gpbench.algorithms.laws.settings import LawSettings
from gpbench.algorithms.laws.shelf import Shelf, knee
from gpbench.algorithms.laws.stages import leaves
from gpbench.algorithms.laws.stages.evolution import Evolution
from gpbench.algorithms.laws.stages.explorer import Explorer, Plan
from gpbench.algorithms.laws.stages.ramps import Ramps
from gpbench.algorithms.laws.task import Task
from gpbench.algorithms.laws.writing import STAND_INS
from gpbench.search import Run, Spent, Tree

_SHELF_ROWS, _FINAL_ROWS = 2000, 20_000
_ROWS = (80, 120, 250, 250, 500, 500, 1200)  # of each round, for as long as noise may hide what is missing
# The best form's log error, less that of a constant. Below the first, a few rows are enough to go on with.
# Above the second, there may be no law to find.
_CLEAN, _NOISY = -7.0, -3.5
_RAMPS_ROUND = 6  # the last of a search that has no budget and finds no law
_GAIN = 3.0  # nats by which a round must shorten the best description to count as progress


class Search:
    def __init__(self, run: Run, settings: LawSettings, task: Task, starts: Sequence[Sum] = ()) -> None:
        self._run, self._settings, self._starts = run, settings, starts
        self._given = self._task = task
        if task.is_robust:
            self._task = task._replace(rows=robust.capped(task.rows, robust.pilot_residuals(run, task.rows)))
        self._functions = _abilities(settings.functions)
        self.shelf = self._shelf(_SHELF_ROWS)
        self._final: Shelf | None = None
        self._columns: list[int] = []
        self._number, self._record, self._idle_rounds, self._exact_rounds = -1, np.inf, 0, 0

    def round(self) -> None:
        self._number = number = self._number + 1
        shelf, run, task = self.shelf, self._run, self._task
        if number == 0:
            shelf.offer(relevance.linear_models(shelf.absolute, self._settings.max_length), 2)
            shelf.offer(self._starts, 100)
        if shelf.settled:
            return
        best, is_clean = shelf.best(), shelf.unexplained < _CLEAN
        residuals = shelf.absolute.y - shelf.absolute.outputs([best.trial.form])[0]
        used = forms.columns(best.trial.form) if number or self._starts else []
        self._columns = relevance.promising(shelf.absolute, residuals, used, run.random)
        if not self._columns:
            return
        # A close approximation leads only to closer ones, so every other round then starts afresh.
        seeds = [] if is_clean and number % 2 else [entry.trial.form for entry in (*shelf.front(), *shelf.leaders(5))]
        if "evolution" in self._settings.stages and shelf.unexplained > _NOISY and number and number % 2 == 0:
            seeds += self._evolve()
        rows = task.sampled(_ROWS[0 if is_clean else min(number, len(_ROWS) - 1)]).rows
        # Until noise shows which errors are the right ones, rounds take relative, absolute and mixed ones in turn.
        shares = (0.1, None, 0.5) if is_clean or number < 2 else (0.1,) if best.is_relative else (None,)
        share = None if task.knows_errors and (task.is_robust or not is_clean) else shares[number % len(shares)]
        self._explore(
            Sample(run, rows, None if share is None else knee(rows.y, share)), [*seeds, *self._starts], number
        )
        if task.is_robust and number < _RAMPS_ROUND:
            self._reweigh()

    def conclude(self, has_budget: bool) -> str:
        """End a round, and say why it is the last, if it is."""
        ending = self._ending(has_budget)
        if self._number == _RAMPS_ROUND or (ending and self._number < _RAMPS_ROUND):
            self._grow_ramps()
        return ending

    def best_forms(self) -> list[Sum]:
        return [entry.trial.form for entry in (self.shelf.best(), *self.shelf.leaders(5), *self.shelf.front())]

    def receive(self, found: Iterable[Sum]) -> None:
        """Shelve another search's forms."""
        found = list(found)
        for shelf in dict.fromkeys(filter(None, (self.shelf, self._final))):
            shelf.offer(found)
        if self._task.is_robust and self._final is None:
            self._reweigh()

    def restrict(self, analysis: Analysis, price: float) -> bool:
        """Allow only forms that pass this analysis, unless that lengthens the description by more than the price."""
        if is_restricted := self.shelf.restrict(analysis, price):
            self._given, self._task = (task._replace(analysis=analysis) for task in (self._given, self._task))
            self._final = None
        return is_restricted

    def final_shelf(self) -> Shelf:
        return self._final if self._final and forms.columns(self._final.best().trial.form) else self.shelf

    def result(self, refit: Callable[[Sum], Sum] | None) -> tuple[Tree, list[Tree]]:
        """The pick and the front, each with the numbers that `refit` gives it."""
        if not self._run.out_of_time:
            with suppress(Spent):
                self._finalists().polish(1)
        shelf = self.final_shelf()
        pick = shelf.finished(shelf.refitted(shelf.best(), refit))
        return pick, self.shelf.around(pick, shelf, refit)

    def _ending(self, has_budget: bool) -> str:
        shelf, length, number = self.shelf, self.shelf.best().length, self._number
        self._idle_rounds += 1
        if length < self._record - _GAIN:
            self._record, self._idle_rounds = length, 0
        self._exact_rounds += shelf.solved
        if shelf.settled or self._exact_rounds == 2:
            return "the formula is exact, but for rounding."
        if not self._columns:
            return "there is no input that varies, or no dimensionless one."
        most, patience = 6 if len(self._run.rows) > _ROWS[-1] else 5, 3
        if shelf.unexplained < _CLEAN:
            most, patience = 13, 7
        elif shelf.unexplained < _NOISY and self._idle_rounds < 2:  # what looks like noise may yet be explained
            most = 10
        if has_budget or (number < most and self._idle_rounds < patience):
            return ""
        if self._idle_rounds >= patience:
            return f"{self._idle_rounds} rounds in a row found nothing better."
        return f"it had done its usual {number + 1} rounds; given a time, it goes on."

    def _reweigh(self) -> None:
        """Cap the residuals of the best form. That changes every error, so the shelf begins again."""
        shelf, rows, form = self.shelf, self._given.rows, self.shelf.best().trial.form
        if len(rows) <= _SHELF_ROWS:  # left out, a row cannot hide under a spike
            residuals = shelf.absolute.left_out_residuals(form) / shelf.absolute.scale
        else:
            residuals = rows.y - Sample(self._run, rows, None).outputs([form])[0]
        found, before = self.best_forms(), shelf.best().length
        self._task = self._given._replace(rows=robust.capped(rows, residuals))
        self.shelf = self._shelf(_SHELF_ROWS)
        self.shelf.offer([*found, *relevance.linear_models(self.shelf.absolute, self._settings.max_length)], 10)
        self._record += self.shelf.best().length - before

    def _grow_ramps(self) -> None:
        settings = self._settings
        is_able = "ramps" in settings.stages and {"add", "mul", "tanh"} <= {*self._functions}
        if is_able and self.shelf.unexplained > _NOISY and self._columns and not self._run.out_of_time:
            final = self._finalists()
            ramps = Ramps(final)
            for start in dict.fromkeys([final.best(), final.front()[0]]):
                ramps.grow(start, settings.max_length)

    def _finalists(self) -> Shelf:
        """The leaders on all the rows that can be afforded."""
        shelf = self.shelf
        if self._final is None:
            self._final = self._shelf(_FINAL_ROWS) if len(self._run.rows) > _SHELF_ROWS else shelf
        if self._final is not shelf:
            self._final.offer(entry.trial.form for entry in ([shelf.best()] if shelf.solved else shelf.leaders(8)))
        return self._final

    def _explore(self, sample: Sample, seeds: list[Sum], number: int) -> None:
        explorer = Explorer(sample, self._plan(len(sample), number))
        reserve = self._run.evaluations_left / 3  # which must pay for shelving what this round finds
        for _ in explorer.steps(seeds):
            is_short = self._run.evaluations_left < reserve
            if explorer.frontier.solved:
                self.shelf.offer(trial.form for trial in explorer.frontier.front() if trial.is_exact)
            if self.shelf.settled or self._run.out_of_time or is_short:
                break
        self.shelf.offer(trial.form for trial in explorer.frontier.front())
        self.shelf.polish(2)

    def _plan(self, rows: int, number: int) -> Plan:
        run, shelf, settings = self._run, self.shelf, self._settings
        best = (entry.trial.form for entry in (*shelf.leaders(6), *shelf.front()[-6:]))
        parts = leaves.learned(best) if "leaves" in settings.stages and number else []
        # With these alone, the blocks reach functions that are far too dear in the variables themselves.
        parts = parts if parts and number % 3 == 2 else [*map(forms.variable, self._columns), *parts]
        effort = 2 if number % 3 < 2 and rows < 200 else 1
        terms = int(min(2000 * effort, 600_000 / rows, run.evaluations_left * len(run.rows) / rows / 32))
        factors = relevance.power_factors(shelf.relative, self._columns)
        # Under noise, a few rows soon have no more to tell.
        stages = [stage for stage in settings.stages if stage != "curves" or number < 2 or shelf.unexplained < _CLEAN]
        sizes = terms, settings.max_length, effort, 5 if number < 2 else 10
        return Plan(self._columns, parts, factors, *sizes, self._functions, stages)

    def _evolve(self) -> list[Sum]:
        rows = self._task.sampled(500).rows
        evolution = Evolution(self._run, rows, self._columns, self._functions, self._settings.max_length)
        for _ in evolution.generations(100):
            if self._run.out_of_time:
                break
        self.shelf.offer(front := evolution.front())
        return front

    def _shelf(self, rows: int) -> Shelf:
        return Shelf(self._run, self._task.sampled(rows), self._settings.functions, self._settings.max_length)


def _abilities(functions: Collection[str]) -> list[str]:
    """What forms may use, given the functions that a tree may."""
    found = [name for name, stand_in in STAND_INS.items() if stand_in in functions]
    implied = [name for name, by in (("add", "sub"), ("sqrt", "pow")) if by in functions]
    return [*functions, *found, *implied]
