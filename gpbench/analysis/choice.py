"""Chooses each grid's settings on validation rows, anew for each run.

One choice for all runs would leak: on a table, one run's validation rows are another's test rows.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpbench.analysis.run_data import RunData, direction
from gpbench.results import store
from gpbench.results.store import Results


@dataclass(frozen=True)
class Choice:
    results: Results  # of the problems with validation rows, with one method in each grid's place
    stand_ins: dict[str, str]  # that method's name, by each of the grid's methods
    winners: dict[tuple[str, str], list[str]]  # by problem and stand-in, each run's method, unless all failed


def choose(data: RunData, metric: str) -> Choice | None:
    """None unless a grid has several methods and a problem has validation rows."""
    problems, grids = data.problems_with("validation"), _grids(data)
    if not (problems and grids):
        return None
    runs, winners = data.results.runs, {}
    stand_ins = {member: name for name, members in grids.items() for member in members}
    frames = [runs[runs["problem"].isin(problems) & ~runs["method"].isin([*stand_ins])]]
    for problem in problems:
        for name, members in grids.items():
            best = runs.iloc[_best_rows(data, problem, members, metric)]
            winners[problem, name] = best.loc[best["status"] == "ok", "method"].tolist()
            frames.append(_at_whole_cost(best, data, problem, members).assign(method=name))
    if not any(winners.values()):
        return None
    methods = {stand_ins.get(name, name): settings for name, settings in data.suite.methods.items()}
    study = data.results.study.replaced(suite=data.suite.replaced(methods=methods))
    return Choice(Results(study, store.combine(study, frames)), stand_ins, winners)


def _at_whole_cost(best: pd.DataFrame, data: RunData, problem: str, members: list[str]) -> pd.DataFrame:
    """To choose a run's winner, every setting of the grid had to be run."""
    rows = np.concatenate([data.rows(problem, member) for member in members])
    costs = pd.DataFrame({measure: data.column(measure)[rows] for measure in ("seconds", "evaluations")})
    totals = costs.groupby(data.results.runs["run"].to_numpy()[rows]).sum(min_count=1).loc[best["run"]]
    evaluations = totals["evaluations"].fillna(-1).to_numpy(np.int64)  # which is how a file says "unknown"
    return best.assign(seconds=totals["seconds"].to_numpy(), evaluations=evaluations)


def _grids(data: RunData) -> dict[str, list[str]]:
    grids: dict[str, list[str]] = {}
    for method in data.methods:
        if point := data.suite.grids.get(method):
            name = f"{point.grid} (chosen)"
            while name in data.suite.methods:
                name += "'"
            grids.setdefault(name, []).append(method)
    return {name: members for name, members in grids.items() if len(members) > 1}


def _best_rows(data: RunData, problem: str, members: list[str], metric: str) -> np.ndarray:
    """The winner of each run that all members have. A tie goes to the lower MSE, and then to the first in the grid."""
    tried = [rows for member in members if len(rows := data.rows(problem, member))]
    rows = np.concatenate([np.empty(0, int), *tried])
    loss, mse = direction(metric) * data.column(f"validation_{metric}"), data.column("validation_mse")
    every_run = pd.DataFrame({"run": data.column("run"), "failed": data.failed, "loss": loss, "mse": mse})
    entrants = every_run.iloc[rows].assign(row=rows)
    entrants = entrants[entrants.groupby("run")["row"].transform("size") == len(tried)]
    return np.asarray(entrants.sort_values([*entrants.columns]).drop_duplicates("run")["row"])
