"""Forms on some weighted rows: tuning them, and what is known of each."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from gpbench.algorithms.laws import forms, tuning
from gpbench.algorithms.laws.forms import Sum
from gpbench.search import Rows, Run, Tree, numeric
from gpbench.search.numeric import Floats

EXACT = 2e-12  # an error that rounding alone explains, as a share of the target
_SMOOTH = 0.02  # a kink that plain curvature may explain, as a share of the target's spread


class Trial(NamedTuple):
    form: Sum
    log_error: float  # of the weighted root mean square, as a share of the target's; never below that of EXACT
    nats: float
    free: int

    def score(self, price: float) -> float:
        """Lower is better. `price` is what one nat of description must gain in log error."""
        return self.log_error + price * (self.nats + 2 * self.free)

    @property
    def is_exact(self) -> bool:
        return self.log_error <= LOG_EXACT


LOG_EXACT = numeric.apply("log", EXACT)


class Sample:
    def __init__(self, run: Run, rows: Rows, knee: float | None) -> None:
        """Errors are relative to the target where it is larger than `knee`; without one, the rows' weights hold."""
        self.run, self.space, self.knee = run, run.space(), knee
        self.rows, self.X, self.y = rows, rows.X, rows.y
        # What multiplies a row's residual, such that the target's own root mean square is 1.
        self.scale: Floats = np.ones(len(rows)) if rows.weights is None else np.sqrt(rows.weights)
        if knee is not None:
            self.scale = 1 / np.sqrt(rows.y * rows.y + knee * knee)
        self.scale /= rms(self.scale * rows.y) or 1
        self._unit = rms(self.scale)
        self.objective = run.objective(rows if knee is None else rows.with_weights(np.square(self.scale / self._unit)))
        self.leaf = 1 + numeric.apply("log", 1.0 + min(rows.X.shape[1], 30))
        # The log error of the best constant.
        _, deviations = numeric.regress([self.scale], self.scale * rows.y)
        self.log_spread = numeric.apply("log", max(rms(deviations), EXACT))

    def __len__(self) -> int:
        return len(self.y)

    def tune(self, candidates: Iterable[Sum], steps: int, keep: int | None = None) -> list[Trial]:
        """The forms with better numbers, those with a finite error only; with `keep`, just so many of the best."""
        waiting = list(candidates)
        if not waiting:
            return []
        trees = self.space.build(map(tuning.tunable, waiting))
        self.objective(trees)
        trees, errors = self.objective.tune(trees, optimizer="lm", steps=steps)
        logs = numeric.apply("log", np.maximum(errors * self._unit, EXACT)).tolist()
        chosen = [i for i in range(len(waiting)) if logs[i] < math.inf]
        if keep is not None and len(chosen) > keep:
            nats = {i: forms.length(waiting[i], self.leaf)[0] for i in chosen}
            exact, short = (sorted(chosen, key=lambda i: logs[i] + price * nats[i]) for price in (0.03, 0.3))
            chosen = [*dict.fromkeys(i for pair in zip(exact, short, strict=True) for i in pair)][:keep]
        trials = []
        for i in chosen:
            form = forms.normal(tuning.with_numbers(waiting[i], iter(tuning.numbers(trees[i].nodes))))
            if all(math.isfinite(term.coefficient) for _, inner in forms.sums(form) for term in inner):
                trials.append(Trial(form, logs[i], *forms.length(form, self.leaf)))
        return trials

    def log_error(self, tree: Tree) -> float:
        return numeric.apply("log", max(float(self.objective(tree, paid=True)[0]) * self._unit, EXACT))

    def left_out_error(self, form: Sum, kinks: Floats) -> float:
        """The log error on each row had it been left out of the tuning, to first order, and with its kink.

        A form gains nothing there by bending to one row, or to one value that several rows share.
        """
        errors = self.left_out_residuals(form)
        excess = np.maximum(kinks * self.scale - _SMOOTH * numeric.apply("exp", self.log_spread), 0)
        return numeric.apply("log", rms(np.sqrt(errors * errors + excess * excess)))

    def left_out_residuals(self, form: Sum) -> Floats:
        """Their sizes, times `scale`."""
        tree = self.space.build([tuning.tunable(form)])[0]
        slopes = self.objective.jacobian(tree, paid=True) * self.scale
        leverages = numeric.leverages(np.nan_to_num(slopes, posinf=0, neginf=0))
        residuals = (self.y - self.objective.outputs(tree, paid=True)[0]) * self.scale
        errors = (np.abs(residuals) + 1e-16) / np.maximum(1 - leverages, 1e-9)
        # Beside a sharp step the first order says far too much.
        bound: Floats = np.abs(residuals) + (self.y.max() - self.y.min()) * self.scale
        np.minimum(errors, bound, out=bound)
        return bound

    def outputs(self, candidates: Iterable[Sum]) -> Floats:
        return self.objective.outputs(self.space.build(map(tuning.tunable, candidates)))


def rms(values: Floats) -> float:
    largest = float(np.abs(values).max())
    return largest * math.sqrt(numeric.dot(values / largest, values / largest) / len(values)) if largest else 0.0
