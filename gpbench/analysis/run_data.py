"""A study's numbers by problem, method and measure, such as `test_rmse` or `size`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy.stats import binom

from gpbench.analysis.twins import distinct
from gpbench.datasets.definitions import splits_of
from gpbench.engine.arrays import Floats
from gpbench.models.evaluation import STUDY_METRICS
from gpbench.results.hdf5 import COUNTS, HISTORY
from gpbench.results.store import Results


def direction(measure: str) -> int:
    """1 if lower is better, -1 if higher is."""
    return -1 if measure.endswith("r2") else 1


@dataclass(frozen=True)
class Sample:
    """One method's values on one problem. A failed run has the worst value there is."""

    values: Floats
    runs: np.ndarray
    failed: int

    @property
    def finite(self) -> Floats:
        return self.values[np.isfinite(self.values)]

    @property
    def not_finite(self) -> int:
        """Runs that finished with an infinite error."""
        return len(self.values) - len(self.finite) - self.failed

    @cached_property
    def mean(self) -> float:
        return float(np.mean(self.finite / self._unit)) * self._unit if len(self.finite) else np.nan

    @cached_property
    def deviation(self) -> float:
        return float(np.std(self.finite / self._unit, ddof=1)) * self._unit if len(self.finite) > 1 else np.nan

    @property
    def _unit(self) -> float:
        """A power of two that keeps the squares of huge errors from overflowing."""
        return float(np.ldexp(0.5, np.frexp(np.abs(self.finite).max())[1]))

    @cached_property
    def median(self) -> float:
        return 2 * float(np.median(self.values / 2)) if len(self.values) else np.nan

    def median_interval(self, alpha: float) -> tuple[float, float] | None:
        """The two order statistics that hold the median at least that surely, or None where the runs are too few."""
        ordered = np.sort(self.values)
        misses = 2 * binom.cdf(np.arange(len(ordered) // 2), len(ordered), 0.5)
        inward = int(np.sum(misses <= alpha))
        return (float(ordered[inward - 1]), float(ordered[-inward])) if inward else None


class RunData:
    def __init__(
        self, results: Results, hidden_methods: Sequence[str] = (), hidden_problems: Sequence[str] = ()
    ) -> None:
        """What is hidden has runs in the study, but was taken out of these results."""
        self.hidden_methods, self.hidden_problems = hidden_methods, hidden_problems
        self.results, self.suite = results, results.study.suite
        self._rows = results.runs.groupby(["problem", "method"], sort=False).indices
        self.problems = [name for name in self.suite.problems if any(cell[0] == name for cell in self._rows)]
        self.methods = [name for name in self.suite.methods if any(cell[1] == name for cell in self._rows)]
        self.splits = splits_of(self.suite.problems[name] for name in self.problems)
        self.failed = (results.runs["status"] != "ok").to_numpy()
        self.column = cache(self._read_column)
        self.sample = cache(self._read_sample)

    def problems_with(self, split: str) -> list[str]:
        return [name for name in self.problems if split in self.suite.problems[name].splits]

    def distinct(self, problems: Iterable[str]) -> list[str]:
        """Those that count in a figure across problems: of several with the same data, the first."""
        return distinct(self.results.study, problems)

    def rows(self, problem: str, method: str) -> np.ndarray:
        return np.asarray(self._rows.get((problem, method), np.empty(0, int)))

    def _read_column(self, measure: str) -> Floats:
        runs = self.results.runs
        if measure.startswith("initial_"):
            column = HISTORY.index(measure.replace("initial_", "train_"))
            return np.array([history[0, column] if len(history) else np.nan for history in runs["history"]])
        values: Floats = runs[measure].to_numpy(float, copy=True) if measure in runs else np.full(len(runs), np.nan)
        if measure in COUNTS:
            values[values < 0] = np.nan
        if measure.endswith(STUDY_METRICS):
            values[self.failed] = direction(measure) * np.inf
        return values

    def _read_sample(self, problem: str, method: str, measure: str) -> Sample:
        """Runs for which the measure is undefined, such as R² of a constant target, are left out."""
        rows = self.rows(problem, method)
        rows = rows[~np.isnan(self.column(measure)[rows])]
        return Sample(self.column(measure)[rows], self.column("run")[rows], int(self.failed[rows].sum()))

    def paired_losses(self, problem: str, methods: list[str], measure: str) -> Floats:
        """The runs that all these methods have, as runs by methods, turned so that lower is better."""
        samples = [self.sample(problem, method, measure) for method in methods]
        shared = samples[0].runs
        for sample in samples[1:]:
            shared = np.intersect1d(shared, sample.runs, assume_unique=True)
        return direction(measure) * np.column_stack([sample.values[np.isin(sample.runs, shared)] for sample in samples])

    def median_losses(self, problems: list[str], measure: str) -> pd.DataFrame:
        """Problems by methods, for the distinct problems on which every method has a value."""
        medians = [[self.sample(problem, method, measure).median for method in self.methods] for problem in problems]
        table = pd.DataFrame(medians, index=problems, columns=self.methods, dtype=float).dropna()
        return direction(measure) * table.loc[self.distinct(table.index)]
