"""Other losses than least squares, as weights on the squared error.

Under a robust one, a far row still costs in proportion to its distance, so a spike through it would pay. While forms
are sought and compared, a row's residual is therefore capped. The loss itself then gives their final numbers.
"""

import numpy as np

from gpbench.algorithms.laws import forms, tuning
from gpbench.algorithms.laws.forms import Sum
from gpbench.algorithms.laws.sample import Sample, rms
from gpbench.search import Rows, Run
from gpbench.search.losses import ABSOLUTE, Loss
from gpbench.search.numeric import Floats

_CAP = 3.0  # in robust deviations
_MEDIAN_SIZE = 0.6745  # of a normal deviate
_PILOT_ROWS, _PILOT_COLUMNS = 2000, 30
_REWEIGHTINGS = 25


def pilot_residuals(run: Run, rows: Rows) -> Floats:
    """Those of a plane with the least absolute error, which no wild target can drag far."""
    few = rows if len(rows) <= _PILOT_ROWS else rows.sample(_PILOT_ROWS)
    columns = run.space().variables()[: min(_PILOT_COLUMNS, len(few) // 5)]
    plane = run.objective(few, ABSOLUTE.fitness).fit(columns, paid=True).tree
    return rows.y - run.objective(rows).outputs(plane, paid=True).ravel()


def capped(rows: Rows, residuals: Floats) -> Rows:
    return _weighted(rows, np.square(np.minimum(1, _CAP / _deviates(rows, residuals))))


def refitted(run: Run, rows: Rows, form: Sum, loss: Loss) -> Sum:
    """The form with the numbers that have the least loss."""
    on_rows = run.objective(rows)
    for _ in range(_REWEIGHTINGS):
        residuals = rows.y - on_rows.outputs(run.space().build([tuning.tunable(form)]), paid=True)[0]
        if loss.is_robust:
            shares = loss.shares(_deviates(rows, residuals))
        else:
            shares = np.nan_to_num(loss.emphasis(-residuals, rows.y), posinf=0).clip(min=0)
        trials = Sample(run, _weighted(rows, shares), None).tune([form], 2)
        if not trials or trials[0].form == form or forms.shape(trials[0].form) != forms.shape(form):
            break
        form = trials[0].form
    return form


def _deviates(rows: Rows, residuals: Floats) -> Floats:
    """Each residual's size, in robust deviations."""
    roots = 1 if rows.weights is None else np.sqrt(rows.weights)
    sizes = np.nan_to_num(np.abs(residuals) * roots, nan=np.inf, posinf=np.inf)
    deviation = max(float(np.sort(sizes)[len(sizes) // 2]) / _MEDIAN_SIZE, 1e-14 * rms(rows.y * roots), 1e-300)
    return np.clip(np.nan_to_num(sizes / deviation, nan=1), 1e-30, 1e30)


def _weighted(rows: Rows, shares: Floats) -> Rows:
    return rows.with_weights(shares if rows.weights is None else shares * (rows.weights / rows.weights.max()))
