"""For tables that follow no law: a form grows by ramps, which are soft steps in one column, while all the rows gain.

A ramp is bounded, so it has no pole and shrugs off a column's far tail. It may be added to any sum or multiply any
term, as in Friedman's adaptive regression splines (1991), and tuning then moves it.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from gpbench.algorithms.laws import forms, relevance, tuning
from gpbench.algorithms.laws.forms import Sum
from gpbench.algorithms.laws.shelf import Entry, Shelf
from gpbench.algorithms.laws.stages import growth
from gpbench.algorithms.laws.tuning import Site
from gpbench.search import numeric

# The quantiles of a column between which a ramp rises.
_SPANS = ((0.1, 0.9), (0.02, 0.3), (0.2, 0.5), (0.4, 0.6), (0.5, 0.8), (0.7, 0.98))
_COLUMNS = 24  # that one step tries
_SCREENED = 4e7  # blocks times places times rows, in one step
_FINALISTS = 40
_NODES = 9  # that a step adds
_SETBACK = 10.0  # nats that a step may lose, since two may gain where one does not
_PATIENCE = 5  # steps


class Ramps:
    def __init__(self, shelf: Shelf) -> None:
        self._shelf, self._sample = shelf, shelf.absolute
        _, _, deviations = relevance.standardised(self._sample.X)
        self._columns, self._deviations = np.flatnonzero(np.isfinite(deviations)), deviations.tolist()
        self._ordered = np.sort(self._sample.X, axis=0)

    def grow(self, entry: Entry, longest: int) -> None:
        """Shelve ever larger forms, for as long as they gain and could still become the best."""
        lengths, idle, tried = [entry.length], 0, set[Sum]()
        while idle < _PATIENCE and len(entry.tree) < longest and not self._sample.run.out_of_time:
            idle += 1
            untried = (form for form in self._larger(growth.loosened(entry.trial.form)) if form not in tried)
            for larger in islice(untried, 2):
                tried.add(larger)
                trials = self._sample.tune([larger], 5)
                if trials and (new := self._shelf.admit(trials[0])) and new.length < entry.length + _SETBACK:
                    entry, idle = new, idle if new.length >= min(lengths) else 0
                    break
            lengths.append(min(entry.length, lengths[-1]))
            recent = lengths[-_PATIENCE:]
            hope = (recent[0] - recent[-1]) / (len(recent) - 1) * (longest - len(entry.tree)) / _NODES / 2
            if len(lengths) > 3 and lengths[-1] - hope > self._shelf.best().length + _SETBACK:
                return

    def _larger(self, form: Sum) -> Iterator[Sum]:
        """The form with one more block, the most promising first."""
        sample, random = self._sample, self._sample.run.random
        nodes, sites = tuning.probed(form)
        tree = sample.space.build([nodes])[0]
        answers = sample.objective.jacobian(tree) * sample.scale
        residuals = (sample.y - sample.objective.outputs(tree)[0]) * sample.scale
        if not np.isfinite(answers).all():
            return
        columns = self._columns[random.permutation(len(self._columns))[:_COLUMNS]].tolist()
        blocks = [block for column in columns for block in self._blocks(column)]
        values, is_bare = sample.outputs(blocks), [not block[0].factors[0].argument for block in blocks]
        places = [(site, i) for i, site in enumerate(sites) if site and site.factor is None and _varies(form, site)]
        others = [places[i] for i in random.permutation(len(places) - 1)]
        places = [places[-1], *others[: int(_SCREENED / values.size)]]  # the last is the whole sum
        # Against a place's own answer alone, screening is quick but rough. The finalists meet every free number.
        rough = []
        for site, i in places:
            shares, _ = numeric.screen(values, [answers[i]], residuals, answers[i])
            if site.term is not None:  # a product of bare columns would run wild on a far tail
                shares[is_bare] = 1
            most = 3 if site.path or site.term is not None else 12
            rough += [(float(shares[b]), site, i, b) for b in np.argsort(shares, kind="stable")[:most].tolist()]
        finalists = sorted(rough, key=lambda item: item[0])[:_FINALISTS]
        changes = np.array([answers[i] * values[b] for _, _, i, b in finalists])
        shares, _ = numeric.screen(changes, answers[[site is None for site in sites]], residuals)
        for best in np.argsort(shares, kind="stable").tolist():
            _, site, _, b = finalists[best]
            # The joint weight is right only once all other numbers have moved, which tuning may fail to follow.
            if weight := float(numeric.screen(changes[best : best + 1], [], residuals)[1][0]):
                yield forms.normal(growth.plus(form, site, forms.scaled(blocks[b], weight)))

    def _blocks(self, column: int) -> Iterator[Sum]:
        """The column itself, and its ramps."""
        x, ordered = forms.variable(column), self._ordered[:, column]
        yield forms.scaled(x, 1 / self._deviations[column])
        spans = (
            (ordered.item(int(low * len(ordered))), ordered.item(int(high * len(ordered)))) for low, high in _SPANS
        )
        for low, high in dict.fromkeys(spans):
            if high - low > 1e-6 * self._deviations[column]:
                slope = forms.freed(2 / (high - low))
                yield forms.call(
                    "tanh", forms.constant(forms.freed(-slope * (low + high) / 2)) + forms.scaled(x, slope)
                )


def _varies(form: Sum, site: Site) -> bool:
    return site.term is None or bool(forms.at(form, site.path)[site.term].factors)
