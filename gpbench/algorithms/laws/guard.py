"""Turns away a form that fits its rows but would go wild between them."""

import numpy as np

from gpbench.algorithms.laws import forms, tuning
from gpbench.algorithms.laws.forms import Sum, Term
from gpbench.algorithms.laws.relevance import standardised
from gpbench.search import Objective, Rows, Run, Tree
from gpbench.search.numeric import Floats


class Guard:
    def __init__(self, run: Run, rows: Rows, on_rows: Objective) -> None:
        self._space, self._on_rows = run.space(), on_rows
        # Midway between two rows, and anywhere in the box that the columns span.
        self._between = run.objective(rows.with_inputs((rows.X + rows.X[run.random.permutation(len(rows))]) / 2))
        mixed = np.column_stack([column[run.random.permutation(len(rows))] for column in rows.X.T])
        self._mixed = run.objective(rows.with_inputs(mixed))
        # A step to either side of each row, of about the gap between a column's neighbouring values.
        steps = np.minimum(np.nan_to_num(standardised(rows.X)[2], posinf=0), np.abs(rows.X)) / len(rows)
        steps *= np.where(run.random.uniform(size=steps.size) < 0.5, -1, 1).reshape(steps.shape)
        self._beside = [run.objective(rows.with_inputs(rows.X + side * steps)) for side in (-1, 1)]
        span = float(rows.y.max() - rows.y.min()) + 1e-9 * float(np.abs(rows.y).max())
        self._low, self._high = rows.y.min() - span, rows.y.max() + span

    def passes(self, form: Sum) -> bool:
        """Whether it stays near the targets between the rows, and divides by nothing that passes through 0."""
        outputs = self._between.outputs(self._space.build([tuning.tunable(form)]), paid=True)
        if not (self._low <= outputs.min() and outputs.max() <= self._high):
            return False
        factors = [*forms.factors(form)]
        divisors: list[Sum] = [(Term((factor.to(1.0),)),) for factor in factors if factor.exponent < 0]
        divisors += [factor.argument for factor in factors if factor.function == "log"]
        trees = self._space.build(map(tuning.tunable, divisors))
        values = np.hstack([rows.outputs(trees, paid=True) for rows in (self._on_rows, self._between, self._mixed)])
        return bool(((values.min(axis=1) > 0) | (values.max(axis=1) < 0)).all())

    def kinks(self, tree: Tree) -> Floats:
        """How far each output lies from the mean of those just beside it, as on a spike or a wave too fast to see."""
        here, left, right = (rows.outputs(tree, paid=True)[0] for rows in (self._on_rows, *self._beside))
        kinks: Floats = np.nan_to_num(np.abs(here - (left + right) / 2))
        return kinks
