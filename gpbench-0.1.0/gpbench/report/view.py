"""A study seen through one report's choices, with each test computed once."""

from functools import cache, cached_property, partial

from gpbench.analysis import significance
from gpbench.analysis.choice import Choice, choose
from gpbench.analysis.measurements import Measurements, Sample
from gpbench.analysis.places import Place, place
from gpbench.analysis.significance import Comparison, Ranking
from gpbench.analysis.standings import own_scores
from gpbench.engine.arrays import Floats
from gpbench.errors import GpbenchError, lookup
from gpbench.models.metrics import STUDY_METRICS
from gpbench.report.wording import span
from gpbench.results.store import Results

MOST_PROBLEMS_IN_DETAIL = 30

_METRIC_SPELLINGS = {"r²": "r2", "r^2": "r2"}


class View:
    def __init__(self, results: Results, metric: str | None = None, baseline: str | None = None) -> None:
        self.data = data = Measurements(results)
        self.suite, self.methods, self.alpha = data.suite, data.methods, data.suite.report.alpha
        if not data.methods:
            raise GpbenchError(f"{data.suite.name} has no finished run yet")
        chosen = metric and lookup(_METRIC_SPELLINGS.get(metric.lower(), metric), STUDY_METRICS, "metric")
        self.metrics = [chosen] if chosen else list(dict.fromkeys(data.suite.report.metrics))
        stored = [name for name in data.suite.report.baselines if name in data.methods] or data.methods[:1]
        self.baselines = [lookup(baseline, data.methods, "method")] if baseline else stored
        if len(data.methods) < 2:
            self.baselines = []
        self.is_long = len(data.problems) > MOST_PROBLEMS_IN_DETAIL
        self.scores = cache(partial(own_scores, data))
        self.against = cache(self._against)
        self.ranking = cache(self._ranking)
        self.nemenyi = cache(self._nemenyi)

    @cached_property
    def places(self) -> dict[str, Place]:
        return {name: place(self.suite, name) for name in self.data.problems}

    @cached_property
    def choice(self) -> Choice | None:
        return choose(self.data, self.metrics[0])

    @cached_property
    def chosen(self) -> "View | None":
        """The study with each grid as one method, whose settings are chosen on validation rows."""
        if self.choice is None:
            return None
        view = View(self.choice.results, self.metrics[0])
        baselines = dict.fromkeys(self.choice.stand_ins.get(name, name) for name in self.baselines)
        if view.baselines:
            view.baselines = [name for name in baselines if name in view.methods] or view.baselines
        return view

    def measure(self, split: str) -> str:
        """The leading metric on this split."""
        return f"{split}_{self.metrics[0]}"

    def samples(self, problem: str, measure: str) -> list[Sample]:
        return [self.data.sample(problem, method, measure) for method in self.methods]

    def runs_behind(self, problems: list[str], measure: str) -> str:
        sizes = [len(sample.values) for problem in problems for sample in self.samples(problem, measure)]
        return span([size for size in sizes if size], "run")

    def _against(self, problem: str, baseline: str, measure: str) -> dict[str, Comparison]:
        return significance.against(self.data, problem, baseline, measure)

    def _ranking(self, problem: str, measure: str) -> Ranking:
        return significance.friedman(self.data.paired_losses(problem, self.methods, measure))

    def _nemenyi(self, problem: str, measure: str) -> Floats | None:
        losses = self.data.paired_losses(problem, self.methods, measure)
        return significance.nemenyi(losses) if len(losses) > 1 else None

    def overall_ranking(self, split: str) -> Ranking:
        """Methods ranked within each problem by their median."""
        return significance.friedman(
            self.data.median_losses(self.data.problems_with(split), self.measure(split)).to_numpy()
        )

    def outcomes(self, method: str, baseline: str, split: str) -> list[str | None]:
        tests = [self.against(p, baseline, self.measure(split)).get(method) for p in self.data.problems_with(split)]
        return [test.outcome(self.alpha) if test else None for test in tests]

    def comparisons(self, measure: str, baselines: list[str]) -> list[Comparison]:
        return [test for p in self.data.problems for b in baselines for test in self.against(p, b, measure).values()]

    def test_name(self, measure: str) -> str:
        """For captions: the test, its level, its correction and its number of pairs."""
        tests = self.comparisons(measure, self.baselines)
        pairs = span([test.pairs for test in tests], "pair")
        holm = self.suite.report.correction == "holm"
        correction = "Holm's correction within each problem" if holm else "no correction"
        normal = ", by the normal approximation" * any(test.unequal > significance.EXACT_PAIRS for test in tests)
        return f"two-sided Wilcoxon signed-rank test on {pairs} of runs{normal}, level {self.alpha:g}, {correction}"
