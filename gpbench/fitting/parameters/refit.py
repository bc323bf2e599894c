"""Moves a formula's constants to their best values on all of a table's rows. Its form stays."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from gpbench.algorithms.laws.snapping import simple_values
from gpbench.engine.arrays import Floats
from gpbench.fitting.clock import Stop
from gpbench.fitting.parameters.constants import curve_of
from gpbench.fitting.parameters.points import EXACT, Points
from gpbench.fitting.parameters.uncertainty import standard_errors
from gpbench.models.curve import Curve
from gpbench.models.model import Model

_STEPS = 100
_SETTLED = 1e-8  # a gain in chi-squared that moves no constant by more than 1e-4 of its error
_NUDGES = 2.0 ** np.arange(-12, 5)  # shares of a constant, by which it is moved to make a formula defined
_NUDGED_ROWS = 500  # of the defined rows, and of the others, on which those moves are compared
_DEAREST_MEND = 2.0  # times the loss on the rows that were defined; a mend that costs more spoils the formula
_EXPONENT_ERRORS = 3.0  # a simple exponent belongs to the form, so it stays until it is this far from the estimate
_DECISIVE = 100.0  # Jeffreys' odds, which any other simple value needs against being a coincidence
_LOG_RANGE = 6.0  # measured values lie about evenly over so many units of their logarithm


def has_simple_constant(model: Model) -> bool:
    return any(_rank(value) for value in model.constants.tolist())


@np.errstate(all="ignore")
def refitted_model(model: Model, points: Points, stop: Stop) -> Model:
    """A formula that a search found, with those of its simple values that these rows bear out. It never fits worse."""
    curve, values = curve_of(model, points)
    if np.abs(points.residuals(curve, values)).max() <= points.rounding:
        return model
    measured = refitted_values(curve, values, points, stop)
    defined = points[np.isfinite(points.outputs(curve, measured))]
    # Each value that is kept narrows the errors of the rest, so they are judged one at a time.
    simple = values
    while (kept := _best_supported(curve, simple, measured, defined)) is not None:
        narrower, start = _with_fixed(curve, kept, float(simple[kept])), np.delete(measured, kept)
        if not np.isfinite(defined.outputs(narrower, start)).all():
            break
        curve, simple = narrower, np.delete(simple, kept)
        measured = _descended(curve, start, defined, stop)
    if _is_worse(curve, measured, simple, defined):
        return model
    return Model(curve.tree(measured.tolist()), model.variables)


@np.errstate(all="ignore")
def refitted_values(curve: Curve, values: Floats, points: Points, stop: Stop) -> Floats:
    """The best values near these. Rows on which no such values define the formula are left out."""
    is_defined = np.isfinite(points.outputs(curve, values))
    if is_defined.all():
        return _descended(curve, values, points, stop)
    if not (is_defined.any() and curve.count):
        return values
    defined = points[is_defined]
    partial = _descended(curve, values, defined, stop)
    mended = _descended(curve, _nudged(curve, partial, defined, points[~is_defined]), points, stop)
    is_cheap = defined.total(curve, mended) <= _DEAREST_MEND * defined.total(curve, partial)
    if is_cheap and np.isfinite(points.outputs(curve, mended)).all():
        return mended
    return partial


def _descended(curve: Curve, values: Floats, points: Points, stop: Stop) -> Floats:
    if not len(points):
        return values
    found = points.refitted(curve, values, _STEPS, _SETTLED / len(points), stop)
    return values if _is_worse(curve, found, values, points) else found


def _is_worse(curve: Curve, after: Floats, before: Floats, points: Points) -> bool:
    """A robust loss bends where the residuals say, so both fits are measured with one bend."""
    delta = points.loss.delta(points.residuals(curve, after))
    return points.total(curve, after, delta) > points.total(curve, before, delta)


def _nudged(curve: Curve, values: Floats, defined: Points, undefined: Points) -> Floats:
    """The values with the one change that fits best, of those that define the formula on both sets of rows."""
    moves = np.concatenate([np.diag(values * share) for share in (*_NUDGES, *-_NUDGES)])
    trials = values + moves
    samples = [points[points.sample(_NUDGED_ROWS)] for points in (defined, undefined)]
    misses = np.hstack([np.abs(sample.residuals(curve, trials)) for sample in samples]).sum(axis=1)
    best: Floats = trials[np.argmin(np.where(np.isfinite(misses), misses, np.inf))]
    return best


def _best_supported(curve: Curve, simple: Floats, measured: Floats, points: Points) -> int | None:
    """The parameter whose simple value is likeliest to be true, if any is likely enough."""
    candidates = [k for k in range(curve.count) if _rank(simple[k])]
    if not candidates:
        return None
    exponents = {k for place, k in curve.places.items() if curve.tokens[place + 1 : place + 2] == ["pow"]}
    errors = standard_errors(curve, measured, points, known_scale=False)
    odds = {k: _odds(simple[k], measured[k], errors[k], k in exponents) for k in candidates}
    best = max(candidates, key=lambda k: odds[k])
    return best if odds[best] >= _DECISIVE else None


def _odds(simple: float, estimate: float, error: float | None, is_exponent: bool) -> float:
    """For the simple value against any other. The nth simplest is taken to be true of one constant in n."""
    if error is None:  # the other constants make up for any value
        return math.inf
    error = max(error, EXACT * abs(simple))
    if is_exponent and abs(estimate - simple) <= _EXPONENT_ERRORS * error:
        return math.inf
    density = NormalDist().pdf((estimate - simple) / error) / error
    return density * _LOG_RANGE * abs(simple) / _rank(simple)


def _rank(value: float) -> float:
    """How many of the search's simple values are at least as simple, or 0 if it is none of them."""
    values, ranks = simple_values()
    matches = ranks[np.isclose(values, abs(value), rtol=1e-14, atol=0)]
    return float(matches[0]) if len(matches) else 0.0


def _with_fixed(curve: Curve, parameter: int, value: float) -> Curve:
    tokens = [value if curve.places.get(place) == parameter else token for place, token in enumerate(curve.tokens)]
    return replace(curve, tokens=tokens).renumbered()[0]
