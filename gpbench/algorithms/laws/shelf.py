"""The one archive: every round's best forms, tuned on many rows and ranked by description length."""

import math
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from gpbench.algorithms.laws import forms, tuning
from gpbench.algorithms.laws.dimensions import Analysis
from gpbench.algorithms.laws.forms import Sum
from gpbench.algorithms.laws.guard import Guard
from gpbench.algorithms.laws.sample import LOG_EXACT, Sample, Trial
from gpbench.algorithms.laws.snapping import snapped
from gpbench.algorithms.laws.stages import pruning
from gpbench.algorithms.laws.task import Task
from gpbench.algorithms.laws.writing import Writer
from gpbench.search import Run, Spent, Tree, numeric
from gpbench.search.numeric import Floats

_STRUCTURE = 0.65  # of a description's length; much of it is no choice, as one function has many spellings
_WAVE, _UNIT = 3.0, 2.0  # nats; like the others here, they gave the least error on simulated small tables
_POLISHES = 10  # a longer chain is of a bloated form, and costs seconds
_MOST_FREE = 32  # polishing and snapping cost the cube of a form's free numbers
_NEARLY_EXACT = -16.0  # log error
_LAW = -8.0  # a form whose log error is so far below the target's spread is trusted to have the poles that it has
_RELATIVE = -2.5  # errors that grow with the target are believed only so far below its spread


class Entry(NamedTuple):
    length: float  # of the form's description and its errors', in nats
    trial: Trial
    is_relative: bool
    tree: Tree


def knee(y: Floats, share: float) -> float:
    """The size that this share of the targets stay under. Relative errors are absolute below it."""
    sizes = np.sort(np.abs(y[y != 0]))
    return max(float(sizes[int(share * len(sizes))]), 1e-30 * float(sizes[-1]), 1e-140) if len(sizes) else 1.0


def _luck(form: Sum) -> float:
    """The price of what may fit by chance: a wave, of which each frequency is another function, and a coefficient of 1.

    A group's first such coefficient only fixes its scale, and is no coincidence.
    """
    units = sum(forms.is_unit(term.coefficient) for _, inner in forms.sums(form) for term in inner)
    waves = 0
    for function, _, argument, _ in forms.factors(form):
        units -= function in (forms.GROUP, "log") and any(forms.is_unit(term.coefficient) for term in argument)
        waves += function in ("sin", "cos")
    return _WAVE * waves + _UNIT * units


class Shelf:
    def __init__(self, run: Run, task: Task, functions: Collection[str], longest: int) -> None:
        self._run, self._functions, self._longest = run, functions, longest
        rows, self._knows_errors, self._analysis = task.rows, task.knows_errors, task.analysis
        self.absolute = Sample(run, rows, None)
        self.relative = self.absolute if task.knows_errors else Sample(run, rows, knee(rows.y, 0.1))
        # Errors in other units cost what those units are worth.
        ones = np.ones(len(rows))
        self._units = [-numeric.dot(numeric.apply("log", s.scale), ones) for s in (self.absolute, self.relative)]
        self._guard = Guard(run, rows, self.absolute.objective)
        self._writer = Writer(functions, self._sign_of)
        self._entries: dict[tuple[bool, forms.Shape], Entry] = {}
        self._spans = knee(rows.y, 0.99) > 100 * knee(rows.y, 0.1)
        self._shown: set[Sum] = set()
        self._polished: set[Sum] = set()
        # The mean is there whatever the budget, the functions and the limits.
        weights = ones if rows.weights is None else rows.weights
        mean = forms.constant(float(rows.y[0]) + numeric.dot(rows.y - rows.y[0], weights / numeric.dot(weights, ones)))
        trial = Trial(mean, self.absolute.log_spread, *forms.length(mean, 0))
        tree = self.absolute.space.constants([mean[0].coefficient])[0]
        self._entries[False, forms.shape(mean)] = Entry(self._length(trial, False), trial, False, tree)

    def best(self) -> Entry:
        """An exact form beats any other."""
        return min(self._entries.values(), key=lambda e: (0, e.trial.nats) if self._is_exact(e) else (1, e.length))

    @property
    def unexplained(self) -> float:
        """The best form's log error, less that of a constant."""
        best = self.best()
        return best.trial.log_error - self._sample(best.is_relative).log_spread

    @property
    def solved(self) -> bool:
        return self._is_exact(self.best())

    @property
    def settled(self) -> bool:
        """Whether no better form can be hoped for. With enough free numbers, an approximation is exact too."""
        trial = self.best().trial
        is_linear = all(len(factors) < 2 and not any(f.argument for f in factors) for factors, _ in trial.form)
        return (trial.log_error <= LOG_EXACT and not forms.columns(trial.form)) or (
            self.solved and (trial.free < 4 or is_linear)
        )

    def front(self) -> list[Entry]:
        """Each entry that fits better than all smaller ones, the smallest first."""
        front: list[Entry] = []
        for entry in sorted(self._entries.values(), key=lambda entry: (len(entry.tree), self._misfit(entry))):
            if not front or self._misfit(entry) < self._misfit(front[-1]) - 0.5:
                front.append(entry)
        return front

    def around(self, pick: Tree, final: "Shelf", refit: Callable[[Sum], Sum] | None) -> list[Tree]:
        """What a user may want instead of the pick: the smaller trees, and a few larger, each better than the last."""
        largest = len(pick) if self.solved else 2 * len(pick) + 10
        entries = (self._entries | final._entries).values()
        others = [entry for entry in entries if len(pick) != len(entry.tree) <= largest]
        trees = [entry.tree for entry in others] + [pick]
        errors, front, least = self.absolute.objective(trees, paid=True).tolist(), [], math.inf
        for i in sorted(range(len(trees)), key=lambda i: (len(trees[i]), errors[i])):
            if trees[i] is pick or errors[i] < 0.99 * least:
                front.append(pick if trees[i] is pick else self.refitted(others[i], refit).tree)
                least = min(least, errors[i])
        return front

    def refitted(self, entry: Entry, refit: Callable[[Sum], Sum] | None) -> Entry:
        if refit and entry.trial.free <= _MOST_FREE:
            with suppress(Spent):
                if tree := self._written(form := refit(entry.trial.form)):
                    return entry._replace(trial=entry.trial._replace(form=form), tree=tree)
        return entry

    def restrict(self, analysis: Analysis, price: float) -> bool:
        kept = {key: entry for key, entry in self._entries.items() if analysis.agrees(entry.trial.form)}
        best = self.best()
        if not any(entry is best or entry.length <= best.length + price for entry in kept.values()):
            return False
        self._entries, self._analysis = kept, analysis
        return True

    def leaders(self, count: int) -> list[Entry]:
        return sorted(self._entries.values(), key=lambda entry: entry.length)[:count]

    def offer(self, candidates: Iterable[Sum], steps: int = 6) -> None:
        if self._analysis and not self._analysis.is_strict:
            candidates = map(forms.normal, map(self._analysis.repaired, candidates))
        fresh = [form for form in dict.fromkeys(candidates) if form and form not in self._shown]
        self._shown.update(fresh)
        trials = self.absolute.tune(fresh, steps)
        # A form that came from relative errors may not survive tuning on absolute ones, and the other way round.
        lawlike = [trial.form for trial in trials if trial.log_error < self.absolute.log_spread + _RELATIVE]
        may_be_relative = (lawlike or self._spans) and not self._knows_errors
        relative = self.relative.tune([*fresh, *lawlike] if may_be_relative else [], steps)
        for trial in trials:
            self.admit(trial, is_relative=False)
        for trial in relative:
            if trial.log_error < self.relative.log_spread + _RELATIVE:
                self.admit(trial, is_relative=True)

    def polish(self, count: int) -> None:
        """Strip the leaders of whatever all these rows do not support."""
        for entry in self.leaders(count):
            sample = self._sample(entry.is_relative)
            for _ in range(_POLISHES):
                if (
                    (form := entry.trial.form) in self._polished
                    or self._run.out_of_time
                    or entry.trial.free > _MOST_FREE
                ):
                    break
                self._polished.add(form)
                options = [*pruning.reductions(form), *(pruning.rounded(form, near) for near in (0.1, 0.25, 0.5))]
                options += [pruning.rearranged(way, sample.leaf) for way in (form, pruning.expanded(form))]
                ranked = sorted(
                    sample.tune(dict.fromkeys(filter(None, options)), 3),
                    key=lambda t: self._length(t, entry.is_relative),
                )
                admitted = [self.admit(t, entry.is_relative) for t in sample.tune((t.form for t in ranked[:3]), 8)]
                shorter = [new for new in admitted if new and new.trial.nats < entry.trial.nats]
                entry = min([entry, *shorter], key=lambda entry: entry.length)

    def finished(self, entry: Entry) -> Tree:
        """The entry's tree with simple numbers, unless that spoils it."""
        sample = self._sample(entry.is_relative)
        tree = None if entry.trial.free > _MOST_FREE else self._written(forms.normal(snapped(entry.trial.form, sample)))
        if tree is None:
            return entry.tree
        allowed = max(sample.log_error(entry.tree) + (2 + 2 * entry.trial.free) / len(sample), LOG_EXACT + 2)
        return tree if sample.log_error(tree) <= allowed and len(tree) <= len(entry.tree) else entry.tree

    def _sample(self, is_relative: bool) -> Sample:
        return self.relative if is_relative else self.absolute

    def _is_exact(self, entry: Entry) -> bool:
        is_telling = entry.is_relative or self._knows_errors  # absolute errors may overlook all the small targets
        return is_telling and entry.trial.is_exact and entry.trial.free + 3 <= len(self.absolute)

    def _misfit(self, entry: Entry) -> float:
        return len(self.absolute) * entry.trial.log_error + self._units[entry.is_relative]

    def _length(self, trial: Trial, is_relative: bool) -> float:
        rows = len(self.absolute)
        description = (_STRUCTURE + 4 / rows) * (trial.nats - forms.NUMBER * trial.free)
        description += _luck(trial.form)
        # A free number can fit one row exactly, so it takes that row's gain to write it down.
        gain = min(0.0, trial.log_error - self._sample(is_relative).log_spread)
        return rows * trial.log_error - min(trial.free, rows) * gain + self._units[is_relative] + description

    def admit(self, trial: Trial, is_relative: bool = False) -> Entry | None:
        sample, key = self._sample(is_relative), (is_relative, forms.shape(trial.form))
        if key in self._entries and self._entries[key].length <= self._length(trial, is_relative):
            return self._entries[key]
        tree = self._written(trial.form)
        # Where a base is 0, the tree that was tuned and the one that is written can differ.
        if tree is None or not sample.log_error(tree) < max(trial.log_error + 0.01, LOG_EXACT + 2):
            return None
        # Where the target nears 0, the rounding of its larger parts is no small share of it.
        if is_relative and trial.log_error < _NEARLY_EXACT and self.absolute.log_error(tree) <= LOG_EXACT:
            trial = trial._replace(log_error=LOG_EXACT)
        error, is_law = trial.log_error, trial.log_error <= sample.log_spread + _LAW
        if not (is_law or self._guard.passes(trial.form)):
            return None
        if not trial.is_exact:
            kinks = np.zeros(len(sample)) if is_law else self._guard.kinks(tree)
            error = max(sample.left_out_error(trial.form, kinks), error)
        length = self._length(trial._replace(log_error=error), is_relative)
        if length < (self._entries[key].length if key in self._entries else math.inf):
            self._entries[key] = Entry(length, trial, is_relative, tree)
        return self._entries.get(key)

    def _sign_of(self, form: Sum) -> int:
        values = self._run.objective().outputs(self.absolute.space.build([tuning.tunable(form)]), paid=True)
        return 1 if values.min() >= 0 else -1 if values.max() <= 0 else 0

    def _written(self, form: Sum) -> Tree | None:
        if self._analysis and not self._analysis.agrees(form):
            return None
        nodes = self._writer.sum(form)
        if len(nodes) > self._longest or any(isinstance(node, str) and node not in self._functions for node in nodes):
            return None
        return self.absolute.space.build([nodes])[0]
