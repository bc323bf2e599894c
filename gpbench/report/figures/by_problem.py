"""The figures that have a panel for each problem, and their captions. They are drawn only when they are saved."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

from gpbench.analysis.curves import Quantity, curves_of, logged, shared_budget
from gpbench.analysis.significance import critical_difference
from gpbench.engine.arrays import Floats
from gpbench.report import wording
from gpbench.report.document import Block, Figure, Panels, Text
from gpbench.report.sections.rank_tables import nemenyi_name
from gpbench.report.shown_study import ShownStudy
from gpbench.report.wording import METRIC_NOTES, capitalised, measure_name
from gpbench.wording import count

_MOST_LOGGED = 24  # each takes a page, and a second or so to draw


def deferred(name: str, caption: str, module: str, plot: str, *arguments: Any) -> Figure:
    """Matplotlib is slow to import, and a printed report has no figures."""
    return Figure(name, caption, lambda: getattr(import_module(f"gpbench.report.figures.{module}"), plot)(*arguments))


def _by_problem(
    plot: str, view: ShownStudy, problems: list[str], numbers: Callable[[str], Any], *arguments: Any
) -> Panels:
    """A panel for each problem, of its `numbers`."""

    def packed() -> Callable[[], Any]:
        function = getattr(import_module("gpbench.report.figures.by_problem_plots"), plot)
        return partial(function, view.methods, {problem: numbers(problem) for problem in problems}, *arguments)

    return Panels(len(problems), packed)


def _pages(view: ShownStudy, problems: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Deal the problems into figures that fit a page, and give each a suffix for its name. A long report has none."""
    if view.is_long:
        return
    panels = 12 if len(view.methods) <= 5 else 10  # in two columns
    if len(view.methods) > 7:
        panels = max(1, 32 // len(view.methods))  # in one
    for page, start in enumerate(range(0, len(problems), panels), 1):
        yield f"-{page}" if len(problems) > panels else "", problems[start : start + panels]


def box_plots(view: ShownStudy, split: str, metric: str) -> Iterator[Figure]:
    measure = f"{split}_{metric}"

    def samples(problem: str) -> list[Floats]:
        return [sample.values for sample in view.samples(problem, measure)]

    for suffix, problems in _pages(view, view.data.problems_with(split)):
        caption = (
            f"{capitalised(measure_name(measure))} over {view.runs_behind(problems, measure)}."
            f"{METRIC_NOTES.get(metric, '')} "
            "Boxes span the quartiles, whiskers reach up to 1.5 box lengths further, and dots are the other runs. "
            "A triangle marks runs that lie off the axis or failed."
        )
        panels = _by_problem("box_plots", view, problems, samples, measure, capitalised(measure_name(measure)))
        yield Figure(f"box-{split}-{metric}{suffix}", caption, panels)


def heat_maps(view: ShownStudy, split: str) -> Iterator[Figure]:
    def tests(problem: str) -> tuple[Floats | None, Floats, float]:
        ranking = view.ranking(problem, view.measure(split))
        return view.nemenyi(problem, view.measure(split)), ranking.ranks, ranking.p

    for suffix, problems in _pages(view, view.data.problems):
        caption = (
            f"{nemenyi_name(view, split)}. Columns are the methods by number. Below {view.alpha:g}, a cell is blue if "
            "its row's method is the better one and orange if it is the worse, provided that Friedman's test rejects."
        )
        yield Figure(f"p-values-{split}{suffix}", caption, _by_problem("heat_maps", view, problems, tests, view.alpha))


def curves(view: ShownStudy, split: str) -> Iterator[Figure]:
    if not any(map(len, view.data.results.runs["history"])):
        return
    metric = "pearson_r2" if {"pearson_r2"} & {*view.metrics} or view.metrics[0] == "r2" else "rmse"
    measure, budget = f"{split}_{metric}", shared_budget(view.data)
    for suffix, problems in _pages(view, view.data.problems):
        caption = (
            f"{capitalised(measure_name(measure))} of each generation's best model{_axis_note(budget)}: the median "
            f"over {view.runs_behind(problems, 'run')}, with a band between the quartiles."
            + METRIC_NOTES.get(metric, "")
        )
        if view.data.failed[view.data.results.runs["problem"].isin(problems)].any():
            caption += " Failed runs have no curve, and are left out."
        yield Figure(f"curves-{split}{suffix}", caption, _curves(view, problems, Quantity(measure), bool(budget)))


def _curves(view: ShownStudy, problems: list[str], quantity: Quantity, by_evaluations: bool) -> Panels:
    def runs(problem: str) -> list[tuple[Any, ...]]:
        return [tuple(curves_of(view.data, problem, method, quantity, by_evaluations)) for method in view.methods]

    name = quantity.name
    label = wording.printable(name) if quantity.logged else capitalised(measure_name(name))
    return _by_problem("curves", view, problems, runs, name, label, by_evaluations)


def _axis_note(budget: int | None) -> str:
    return f", against the evaluations spent of a budget of {budget:,}" if budget else ""


def logged_numbers(view: ShownStudy) -> Iterator[Block]:
    """Files are numbered, because a name is the user's text and may be no file's name."""
    names, budget = logged(view.data), shared_budget(view.data)
    if len(names) > _MOST_LOGGED and not view.is_long:
        yield Text(
            f"These are the first {_MOST_LOGGED} of {len(names):,} logged numbers. gpbench export --history has all."
        )
    for number, name in enumerate(list(names)[:_MOST_LOGGED], 1):
        for suffix, problems in _pages(view, names[name]):
            caption = (
                f"The logged number \u201c{wording.printable(name)}\u201d{_axis_note(budget)}: the median over the "
                "runs that logged it, with a band between the quartiles. A run keeps a value until it logs the next."
            )
            panels = _curves(view, problems, Quantity(name, logged=True), bool(budget))
            yield Figure(f"logged-{number}{suffix}", caption, panels)


def rank_diagram(view: ShownStudy, split: str) -> Iterator[Figure]:
    ranking = view.overall_ranking(split)
    if ranking.blocks > 1:
        gap = critical_difference(len(view.methods), ranking.blocks, view.alpha)
        caption = (
            f"Mean ranks by median {measure_name(view.measure(split))} on {count(ranking.blocks, 'problem')}. "
            f"A bar joins methods within the critical difference (CD) of Nemenyi's test at level {view.alpha:g}."
        )
        name = f"critical-difference-{split}"
        yield deferred(name, caption, "by_problem_plots", "rank_diagram", view.methods, ranking.ranks, gap)
