"""The search as a whole: rounds on fresh samples of rows, each of which leaves its best forms on one shelf."""

import gc
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import numpy as np

from gpbench.algorithms.laws import forms, leaves, relevance
from gpbench.algorithms.laws.evolution import Evolution
from gpbench.algorithms.laws.explorer import Explorer, Plan
from gpbench.algorithms.laws.forms import Sum
from gpbench.algorithms.laws.ramps import Ramps
from gpbench.algorithms.laws.sample import Sample
from gpbench.algorithms.laws.shelf import Shelf, knee
from gpbench.algorithms.laws.writing import STAND_INS
from gpbench.search import Result, Rows, Run, Spent

if TYPE_CHECKING:
    from gpbench.algorithms.laws.settings import Laws

_SHELF_ROWS, _FINAL_ROWS = 2000, 20_000
_ROWS = (80, 120, 250, 250, 500, 500, 1200)  # of each round, for as long as noise may hide what is missing
# The best form's log error, less that of a constant. Below the first, a few rows are enough to go on with.
# Above the second, there may be no law to find.
_CLEAN, _NOISY = -7.0, -3.5
_RAMPS_ROUND = 6  # the last of a search that has no budget and finds no law
_GAIN = 3.0  # nats by which a round must shorten the best description to count as progress


def discover(run: Run, settings: "Laws") -> Result:
    with np.errstate(all="ignore"), _rarely_collecting():
        search = Search(run, settings)
        with suppress(Spent):
            for number in run.generations():
                search.round(number)
                run.offer(search.shelf.best().tree, search.objective)
                is_over = search.is_over(number)
                if number == _RAMPS_ROUND or (is_over and number < _RAMPS_ROUND):
                    search.grow_ramps()
                if is_over:
                    break
        return search.result()


@contextmanager
def _rarely_collecting() -> Iterator[None]:
    """Forms are millions of tuples without a cycle, which Python would spend an eighth of the time looking through."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], 50_000) if usual[0] else 0)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


class Search:
    def __init__(self, run: Run, settings: "Laws") -> None:
        self._run, self._settings = run, settings
        self._functions = _abilities(settings.functions)
        self.objective = run.objective()
        self.shelf = self._shelf(_SHELF_ROWS)
        self._final: Shelf | None = None
        self._columns: list[int] = []
        self._record, self._idle_rounds, self._exact_rounds = np.inf, 0, 0

    def round(self, number: int) -> None:
        shelf, run = self.shelf, self._run
        if number == 0:
            shelf.offer(relevance.linear_models(shelf.absolute, self._settings.max_length), 2)
        if shelf.settled:
            return
        best, is_clean = shelf.best(), shelf.unexplained < _CLEAN
        residuals = shelf.absolute.y - shelf.absolute.outputs([best.trial.form])[0]
        used = forms.columns(best.trial.form) if number else []
        self._columns = relevance.promising(shelf.absolute, residuals, used, run.random)
        if not self._columns:
            return
        # A close approximation leads only to closer ones, so every other round then starts afresh.
        seeds = [] if is_clean and number % 2 else [entry.trial.form for entry in (*shelf.front(), *shelf.leaders(5))]
        if "evolution" in self._settings.stages and shelf.unexplained > _NOISY and number and number % 2 == 0:
            seeds += self._evolve()
        rows = _sample(run.rows, _ROWS[0 if is_clean else min(number, len(_ROWS) - 1)])
        # Until noise shows which errors are the right ones, rounds take relative, absolute and mixed ones in turn.
        shares = (0.1, None, 0.5) if is_clean or number < 2 else (0.1,) if best.is_relative else (None,)
        share = shares[number % len(shares)]
        self._explore(Sample(run, rows, None if share is None else knee(rows.y, share)), seeds, number)

    def is_over(self, number: int) -> bool:
        shelf, length = self.shelf, self.shelf.best().length
        self._record, self._idle_rounds = (
            (length, 0) if length < self._record - _GAIN else (self._record, self._idle_rounds + 1)
        )
        self._exact_rounds += shelf.solved
        if shelf.settled or self._exact_rounds == 2 or not self._columns:
            return True
        if self._settings.max_evaluations or self._settings.time_limit:
            return False
        if shelf.unexplained < _CLEAN:
            return number >= 13 or self._idle_rounds >= 7
        if shelf.unexplained < _NOISY and self._idle_rounds < 2:  # what looks like noise may yet be explained
            return number >= 10
        return number >= 5 + (len(self._run.rows) > _ROWS[-1]) or self._idle_rounds >= 3

    def result(self) -> Result:
        shelf = self.shelf
        if not self._run.out_of_time:
            with suppress(Spent):
                self._finalists().polish(1)
        if self._final is not None and forms.columns(self._final.best().trial.form):
            shelf = self._final
        pick = shelf.finished(shelf.best())
        return Result(pick, front=self.shelf.around(pick, shelf))

    def grow_ramps(self) -> None:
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
        rows = _sample(self._run.rows, 500)
        evolution = Evolution(self._run, rows, self._columns, self._functions, self._settings.max_length)
        for _ in evolution.generations(100):
            if self._run.out_of_time:
                break
        self.shelf.offer(front := evolution.front())
        return front

    def _shelf(self, rows: int) -> Shelf:
        return Shelf(self._run, _sample(self._run.rows, rows), self._settings.functions, self._settings.max_length)


def _sample(rows: Rows, count: int) -> Rows:
    return rows if len(rows) <= count else rows.sample(count)


def _abilities(functions: Collection[str]) -> list[str]:
    """What forms may use, given the functions that a tree may."""
    found = [name for name, stand_in in STAND_INS.items() if stand_in in functions]
    return [*functions, *found, *["add"] * ("sub" in functions), *["sqrt"] * ("pow" in functions)]
