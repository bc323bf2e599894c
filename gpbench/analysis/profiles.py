"""Shares of problems as curves: solved within a cost, and within a factor of the best method."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from gpbench.analysis.against_time import EXACT
from gpbench.analysis.bootstrap import Band, band
from gpbench.analysis.run_data import RunData
from gpbench.analysis.standings import by_problem, complete, own_scores
from gpbench.analysis.traits import Traits
from gpbench.engine.arrays import Floats
from gpbench.results.hdf5 import HISTORY

ACCURATE = 0.999  # SRBench's bar for a model that is as good as a solution

_POINTS = 160


class Profile(NamedTuple):
    axis: Floats
    shares: dict[str, Band]  # by method
    problems: int


def evaluations_to_fit(data: RunData) -> Floats:
    """By run: what it had spent when it first held its result, if that has a test R² above ACCURATE.

    Only the result is tested. To test each generation's model would let the test rows say when to stop.
    """
    runs, spent = data.results.runs, data.column("evaluations")
    costs = np.where(data.column("test_r2") > ACCURATE, spent, np.inf)
    for row in np.flatnonzero(np.isfinite(costs)):
        history, axis = runs["history"].iloc[row], runs["history_evaluations"].iloc[row]
        # The history has no formulas, so the result is known by its errors.
        holds_result = np.full(len(history), True)
        for measure in ("train_rmse", "test_rmse"):
            with np.errstate(over="ignore"):  # the history has infinity too for an error past float32
                holds_result &= history[:, HISTORY.index(measure)] == np.float32(data.column(measure)[row])
        if len(axis) and holds_result.any():
            costs[row] = axis[holds_result.argmax()]
    counted = pd.Series(spent > 0).groupby(runs["method"].to_numpy()).transform("any")
    return np.where(counted, costs, np.nan)


def solved(data: RunData, traits: dict[str, Traits], costs: Floats, spent: Floats, alpha: float) -> Profile | None:
    """The share of each problem's runs whose cost is within each point of the axis, averaged over problems."""
    counts = by_problem(data, costs, "count").replace(0, np.nan)
    problems = data.distinct(complete(counts))
    known = np.concatenate([costs, spent[~np.isnan(costs)]])
    known = known[np.isfinite(known) & (known > 0)]
    if not (problems and len(known)):
        return None
    axis = np.geomspace(known.min() / 1.5, known.max() * 1.5, _POINTS)
    shares = {}
    for method in counts.dropna(axis="columns", how="all").columns:
        cells = (costs[data.rows(problem, method)] for problem in problems)
        curves = np.array([(cell[~np.isnan(cell), None] <= axis).mean(axis=0) for cell in cells])
        shares[method] = _band(curves, [traits[name] for name in problems], alpha)
    return Profile(axis, shares, len(problems))


def relative_errors(data: RunData) -> pd.DataFrame:
    """Problems by methods: the median test RMSE, in deviations of the target."""
    return (1 - own_scores(data, "test_r2")).clip(lower=EXACT**2) ** 0.5


def seconds_a_recovery(data: RunData, needed: Floats) -> pd.DataFrame:
    """Problems by methods: the seconds that all runs needed, divided by the number that recovered the law."""
    return by_problem(data, needed, "mean").fillna(np.inf).clip(lower=1e-6) / own_scores(data, "recovered")


def performance(costs: pd.DataFrame, traits: dict[str, Traits], alpha: float) -> Profile | None:
    """Dolan and Moré's profile: the share of problems on which a method's cost is within a factor of the least."""
    costs = costs.loc[complete(costs)].dropna(axis="columns", how="all")
    ratios = costs.div(costs.min(axis="columns"), axis="index").fillna(np.inf)
    finite = ratios.to_numpy()[np.isfinite(ratios.to_numpy())]
    if len(costs.columns) < 2 or not len(finite):
        return None
    # One wild model would squeeze all else into the first point.
    axis = np.geomspace(1, np.clip(1.1 * np.quantile(finite, 0.98), 1.2, 1 / EXACT), _POINTS)
    where = [traits[name] for name in costs.index]
    shares = {str(m): _band((r.to_numpy()[:, None] <= axis).astype(float), where, alpha) for m, r in ratios.items()}
    return Profile(axis, shares, len(costs))


def _band(curves: Floats, traits: list[Traits], alpha: float) -> Band:
    """One law at several noise levels is one draw, not several."""
    return band(pd.DataFrame(curves).groupby(np.array([place.base for place in traits])).mean().to_numpy(), alpha)
