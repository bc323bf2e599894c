"""Methods side by side over many problems, in SRBench's way: first over each problem's runs, then over problems."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from gpbench.analysis.bootstrap import Estimate, estimate
from gpbench.analysis.run_data import RunData, direction
from gpbench.engine.arrays import Floats
from gpbench.results.imitations import imitations
from gpbench.suites.published import RATES


class Entrant(NamedTuple):
    name: str
    published: bool = False


Estimates = dict[Entrant, Estimate]

CLIPPED_R2 = "clipped_r2"  # the test R², or 0 if that is more
# These are taken over runs and over problems by the mean, and the others by the median.
AVERAGED = (*RATES, "imitation", "seconds", CLIPPED_R2)


def by_run(data: RunData, measure: str) -> Floats:
    """NaN where a run says nothing. A rate is 1 or 0, and a size is the simplified formula's where that is known."""
    if measure in RATES:
        return _recoveries(data, measure)
    if measure == "imitation":
        return np.where(np.isnan(_recoveries(data, "recovered")), np.nan, imitations(data.results.runs, data.suite))
    if measure == CLIPPED_R2:
        return np.maximum(data.column("test_r2"), 0)
    if measure == "size":
        simplified = data.column("simplified_size")
        return np.where(simplified >= 0, simplified, data.column("size"))
    return data.column(measure)


def _recoveries(data: RunData, rule: str) -> Floats:
    """A run that gave no formula is a miss, unless its method never gives one: then it has no rate at all."""
    runs = data.results.runs
    method, cell = runs["method"], [runs["problem"], runs["method"]]
    finished = runs["status"] == "ok"
    judged = finished & (runs[rule] != "")
    waiting = finished & ~judged & (runs["model"] != "")
    has_law = runs["problem"].isin([name for name in data.problems if data.suite.problems[name].truth])
    always_fails = ~finished.groupby(method).transform("any")
    has_rate = judged.groupby(method).transform("any") | (always_fails & (runs[rule] != "").any())
    # Where no formula has its verdict yet, the misses alone would make a rate of 0.
    only_misses = waiting.groupby(cell).transform("any") & ~judged.groupby(cell).transform("any")
    missed = has_law & has_rate & ~waiting & ~only_misses
    return np.where(judged | missed, runs[rule] == "yes", np.nan)


def by_problem(data: RunData, values: Floats, statistic: str) -> pd.DataFrame:
    """Problems by methods."""
    runs = data.results.runs
    table = pd.Series(values, runs.index).groupby([runs["problem"], runs["method"]]).agg(statistic).unstack()
    return table.reindex(index=data.problems, columns=data.methods)


def own_scores(data: RunData, measure: str) -> pd.DataFrame:
    return by_problem(data, by_run(data, measure), "mean" if measure in AVERAGED else "median")


def complete(scores: pd.DataFrame) -> list[str]:
    """The problems on which every method has a score, apart from methods that have none at all."""
    scored = scores.dropna(axis="columns", how="all")
    return list(scored.dropna().index) if len(scored.columns) else []


@dataclass(frozen=True)
class ScoreTables:
    """Scores by measure, each as problems by methods."""

    own: dict[str, pd.DataFrame]
    published: dict[str, pd.DataFrame]
    alpha: float

    def column(self, measure: str, problems: list[str]) -> Estimates:
        """Over these problems."""
        statistic = np.mean if measure in AVERAGED else np.median
        return {
            Entrant(str(name), published): estimate(scores, statistic, self.alpha)
            for published, tables in ((False, self.own), (True, self.published))
            if measure in tables
            for name, scores in tables[measure].reindex(problems).items()
            if scores.notna().any()
        }

    def mean_ranks(self, measure: str, problems: list[str]) -> Estimates:
        """Among published methods, each of the study's is ranked alone, so that they cannot push each other down."""
        own = direction(measure) * self.own[measure].reindex(problems)
        ranks = {Entrant(str(name)): column for name, column in own.rank(axis="columns").items()}
        if measure in self.published:
            others = direction(measure) * self.published[measure].reindex(problems)
            ranks = {Entrant(str(name), True): column for name, column in others.rank(axis="columns").items()}
            for name, losses in own.items():
                ahead = others.lt(losses, axis="index") + others.eq(losses, axis="index") / 2
                ranks[Entrant(str(name))] = 1 + ahead.sum(axis="columns").where(losses.notna())
        return {entrant: estimate(column, np.mean, self.alpha) for entrant, column in ranks.items()}

    def ranks_with(self, name: str, measure: str, problems: list[str]) -> pd.Series:
        """The published methods' mean ranks once this one of the study's has joined them, and pushed some down."""
        own = direction(measure) * self.own[measure][name].reindex(problems)
        others = direction(measure) * self.published[measure].reindex(problems)
        behind = others.gt(own, axis="index") + others.eq(own, axis="index") / 2
        return (others.rank(axis="columns") + behind).mean().dropna()


def best_first(column: Estimates, measure: str) -> list[Entrant]:
    """A tie goes to the published method."""
    sign = -1 if measure in RATES else direction(measure)
    return sorted(column, key=lambda entrant: (round(sign * column[entrant].value, 12), not entrant.published))


def pareto_ranks(scores: Estimates, sizes: Estimates, measure: str) -> dict[Entrant, int]:
    """1 for methods that none beats in both score and size, 2 for those that only they beat, and so on."""
    points = {e: (direction(measure) * scores[e].value, sizes[e].value) for e in scores if e in sizes}
    ranks: dict[Entrant, int] = {}
    for entrant in sorted(points, key=points.__getitem__):
        betters = [e for e in ranks if points[e][1] <= points[entrant][1] and points[e] != points[entrant]]
        ranks[entrant] = 1 + max((ranks[e] for e in betters), default=0)
    return ranks
