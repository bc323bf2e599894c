"""The tables that compare all methods at once: Friedman's test and Nemenyi's."""

import numpy as np

from gpbench.analysis.significance import critical_difference, is_exact
from gpbench.report import wording
from gpbench.report.document import Cell, Table
from gpbench.report.sections import caveats
from gpbench.report.sections.budgets import unequal_budgets
from gpbench.report.sections.error_tables import rank_cells
from gpbench.report.shown_study import ShownStudy
from gpbench.report.wording import measure_name, p_value
from gpbench.wording import span


def _source_of_p(view: ShownStudy, blocks: list[int]) -> str:
    sources = {"exact" if is_exact(len(view.methods), each) else "the χ² approximation" for each in blocks}
    return sources.pop() if len(sources) == 1 else "exact for few blocks, and otherwise the χ² approximation"


def across_problems(view: ShownStudy) -> Table:
    rows = []
    for split in view.data.splits:
        ranking = view.overall_ranking(split)
        gap = critical_difference(len(view.methods), ranking.blocks, view.alpha) if ranking.blocks else np.nan
        tests = [Cell(p_value(ranking.p), value=ranking.p), Cell(wording.number(gap), value=gap)]
        rows.append([Cell(split), Cell(str(ranking.blocks)), *rank_cells(ranking), *tests])
    source = _source_of_p(view, [view.overall_ranking(split).blocks for split in view.data.splits])
    caption = (
        f"Mean rank across problems by median {wording.METRIC_NAMES[view.metrics[0]]} (1 is best), on the N problems "
        f"where every method has one. p is from Friedman's test ({source}, allowing for ties); it needs three methods "
        f"and two problems. Where p is below {view.alpha:g}, ranks further apart than the critical difference (CD) "
        "differ significantly by Nemenyi's test, which is approximate."
    )
    notes = [*unequal_budgets(view), *caveats.same_data(view)]
    return Table("ranks", caption, ["Set", "N", *view.methods, "p", "CD"], rows, notes=notes)


def friedman(view: ShownStudy, split: str) -> Table:
    rows = []
    for problem in view.data.problems:
        ranking = view.ranking(problem, view.measure(split))
        statistic = Cell(wording.number(ranking.statistic), value=ranking.statistic)
        p = Cell(p_value(ranking.p), value=ranking.p)
        rows.append([Cell(problem), Cell(str(ranking.blocks)), *rank_cells(ranking), statistic, p])
    source = _source_of_p(view, [view.ranking(problem, view.measure(split)).blocks for problem in view.data.problems])
    caption = (
        f"Friedman's test on each problem's {measure_name(view.measure(split))}, with runs as blocks: mean ranks (1 is "
        f"best), χ² corrected for ties, and p ({source}). The level is {view.alpha:g}, with no correction across "
        "problems."
    )
    header = ["Problem", "Runs", *view.methods, "χ²", "p"]
    return Table(f"friedman-{split}", caption, header, rows, notes=unequal_budgets(view))


def nemenyi_name(view: ShownStudy, split: str) -> str:
    runs = span([view.ranking(problem, view.measure(split)).blocks for problem in view.data.problems], "run")
    return (
        f"Nemenyi's approximate p-values for {measure_name(view.measure(split))} on {runs} as blocks, which allow for "
        "all pairs of methods within a problem"
    )


def nemenyi(view: ShownStudy, split: str) -> Table:
    rows = []
    for problem in view.data.problems:
        p = view.nemenyi(problem, view.measure(split))
        rejected = view.ranking(problem, view.measure(split)).p < view.alpha
        for i, method in enumerate(view.methods[1:], 1):
            values = [np.nan] * i if p is None else p[i, :i].tolist()
            cells = [Cell(p_value(value), rejected and value < view.alpha, value) for value in values]
            rows.append([Cell(problem), Cell(method), *cells, *[Cell("")] * (len(view.methods) - 1 - i)])
    caption = f"{nemenyi_name(view, split)}. Bold is below {view.alpha:g} where Friedman's p is too."
    return Table(f"nemenyi-{split}", caption, ["Problem", "Method", *view.methods[:-1]], rows, stubs=2)
