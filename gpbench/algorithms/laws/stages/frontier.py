"""The forms that one round has met, the best of each shape, and the refining of the most promising."""

import math
from collections.abc import Collection, Iterable, Sequence

from gpbench.algorithms.laws import forms
from gpbench.algorithms.laws.forms import Shape, Sum
from gpbench.algorithms.laws.sample import Sample, Trial
from gpbench.algorithms.laws.stages import growth, pruning

_LONGEST = 150  # nats
_CLOSE = -12  # a form with a smaller log error may be the law in disguise, so it is also multiplied out


class Frontier:
    def __init__(self, sample: Sample, columns: Sequence[int], functions: Collection[str], longest: int) -> None:
        self._sample, self._columns, self._longest = sample, columns, longest
        self._functions = frozenset(functions)
        self._signed = (sample.X.min(axis=0) < 0).tolist()
        self._known: dict[Shape, Trial] = {}
        self._tried: set[Sum] = set()
        self._expanded: dict[Shape, float] = {}  # with the log error that each had then
        self._pruned: set[Shape] = set()
        self._price = max(0.015, 1.5 / len(sample))  # in log error, of one nat of description

    def front(self) -> list[Trial]:
        """Each form that has a smaller error than all shorter ones, the shortest first."""
        front: list[Trial] = []
        for trial in sorted(self._known.values(), key=lambda trial: (trial.nats, trial.log_error)):
            if not front or trial.log_error < front[-1].log_error - 1e-3:
                front.append(trial)
        return front

    @property
    def solved(self) -> bool:
        return any(trial.is_exact for trial in self._known.values())

    def most_promising(self, price: float) -> Trial | None:
        """The best form that has not been edited, or not since tuning made it much better."""
        waiting = [t for key, t in self._known.items() if t.log_error < self._expanded.get(key, math.inf) - 0.2]
        if trial := min(waiting, key=lambda trial: trial.score(price), default=None):
            self._expanded[forms.shape(trial.form)] = trial.log_error
        return trial

    def add(self, candidates: Iterable[Sum], steps: int, keep: int | None = None) -> list[Trial]:
        """Tune the forms that are new, and remember the best of each shape."""
        fresh = [form for form in dict.fromkeys(candidates) if form and form not in self._tried and self._fits(form)]
        self._tried.update(fresh)
        trials = self._sample.tune(fresh, steps, keep)
        for trial in trials:
            key = forms.shape(trial.form)
            if key not in self._known or trial.log_error < self._known[key].log_error:
                self._known[key] = trial
        return trials

    def settle(self, trials: list[Trial], count: int) -> None:
        """Find the best few their exponents, and then strip them of what they do not need."""
        ranked = sorted(trials, key=lambda trial: trial.score(0.03))
        best = [trial for trial in ranked if forms.shape(trial.form) not in self._pruned][:count]
        self._pruned.update(forms.shape(trial.form) for trial in best)
        if best and not best[0].is_exact:
            best = sorted(best + self._exponents(best), key=lambda trial: trial.score(0.03))
        for trial in best[:1]:
            self._prune(trial)

    def _prune(self, trial: Trial) -> None:
        leaf = self._sample.leaf
        while True:
            ways = [trial.form, pruning.expanded(trial.form)] if trial.log_error < _CLOSE else [trial.form]
            options = [form for way in dict.fromkeys(ways) if (form := pruning.rearranged(way, leaf)) != trial.form]
            tidied = self._better(trial, self.add(options, 3))
            options = pruning.reductions(tidied.form) + [way for way in ways[1:] if way != trial.form]
            best = self._better(tidied, self.add(options, 6, keep=4))
            if best is trial:
                return
            trial = best
            self._pruned.add(forms.shape(trial.form))

    def _better(self, trial: Trial, others: list[Trial]) -> Trial:
        shorter = [other for other in others if other.nats < trial.nats - 1e-6]
        return min([trial, *shorter], key=lambda trial: trial.score(self._price))

    def _exponents(self, trials: list[Trial]) -> list[Trial]:
        """Set every exponent free, and then round them, the surest first."""
        loose = [growth.relaxed(trial.form, self._columns, self._signed) for trial in trials]
        found = active = self._sample.tune([form for form in loose if self._fits(form, 2.5)], 25)
        for _ in range(4):
            gaps = [(trial.form, pruning.distances(trial.form)) for trial in active]
            partly = [pruning.rounded(form, max(0.03, gap[len(gap) // 2]) + 1e-9) for form, gap in gaps if gap]
            active = self._sample.tune(partly, 12)
            found = found + active
        self._tried.difference_update(trial.form for trial in found)
        wholly = [pruning.rounded(trial.form, 0.5) for trial in active]
        return self.add([*(trial.form for trial in found), *wholly], 4)

    def short_listed(self, candidates: list[Sum]) -> list[Sum]:
        """Those that a few steps of tuning show to be worth more."""
        fresh = [form for form in dict.fromkeys(candidates) if form and form not in self._tried and self._fits(form)]
        self._tried.update(fresh)
        # A block's own numbers are only roughly right, so the shortest forms are also tried with those free.
        curved = [form for form in fresh if forms.needs(form) - {"add", "div", "sqrt", "pow"}]
        fresh += map(growth.rescalable, sorted(curved, key=lambda form: forms.length(form, self._sample.leaf))[:6])
        kept = [trial.form for trial in self._sample.tune(dict.fromkeys(fresh), 6, keep=8)]
        kept += map(growth.rescalable, kept[:2])
        self._tried.difference_update(kept)
        return kept

    def _fits(self, form: Sum, slack: float = 1) -> bool:
        """With slack, the form is only a step on the way."""
        nats, free = forms.length(form, self._sample.leaf)
        return (
            (slack > 1 or forms.needs(form) <= self._functions)
            and free <= min(0.5 * len(self._sample), 24 * slack)
            and nats <= min(_LONGEST, 4 * self._longest) * slack * slack
        )
