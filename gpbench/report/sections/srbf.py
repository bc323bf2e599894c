"""A study's matches beside the rates that the benchmark srbf has published for the same families of laws."""

from typing import NamedTuple

from gpbench.analysis.standings import Estimates, ScoreTables, best_first, complete
from gpbench.analysis.traits import Condition
from gpbench.datasets.catalog.families import FAMILIES, Family
from gpbench.datasets.definitions import FormulaProblem
from gpbench.report.document import Cell, Table
from gpbench.report.sections import time_limits, times
from gpbench.report.sections.budgets import runs_of_each, unequal_budgets
from gpbench.report.sections.estimates import count_cell, estimate_cell, level, percent, rate_cell
from gpbench.report.sections.leaderboard_tables import MATCHED
from gpbench.report.shown_study import ShownStudy
from gpbench.report.wording import BLANK, number
from gpbench.wording import listed, span

_RELEASE = "srbf's release 2026-09"
_MACHINE = "16 cores and an RTX 4090"
_ROWS = 512  # to fit, and as many to test
_NAMED = 6  # of the study's methods, in a headline


class _Published(NamedTuple):
    method: str
    seconds: int  # by the clock, on _MACHINE
    matched: dict[str, float]  # by family


# From results-site/data/2026-09/results.js in psaegert/srbf, at commit 003f19cf. The first is the best.
_PUBLISHED = (
    _Published("Flash-ANSR with PySR", 196, {"livermore2": 0.453, "phybench": 0.750, "syneq": 0.851}),
    _Published("Flash-ANSR with PySR", 8, {"livermore2": 0.330, "phybench": 0.617, "syneq": 0.729}),
    _Published("PySR 2.3.0", 204, {"livermore2": 0.353, "phybench": 0.511, "syneq": 0.676}),
)


class _Standing(NamedTuple):
    family: Family
    problems: list[str]
    matched: Estimates
    recovered: Estimates
    seconds: Estimates


def _standings(view: ShownStudy) -> list[_Standing]:
    """For each family with published rates. Only laws without noise or other changes count."""
    measures = ("matched", "recovered", "seconds")
    board = ScoreTables({measure: view.scores(measure) for measure in measures}, {}, view.alpha)
    exact = [name for name in complete(view.scores("matched")) if view.traits[name].condition == Condition(0)]
    standings = []
    for family in (FAMILIES[prefix] for prefix in _PUBLISHED[0].matched):
        if problems := [name for name in exact if view.traits[name].family == family.title]:
            standings.append(_Standing(family, problems, *(board.column(measure, problems) for measure in measures)))
    return standings


def headlines(view: ShownStudy) -> list[str]:
    """With several families, each names only its best published method, so that they fit a screen."""
    standings = _standings(view)
    published = _PUBLISHED if len(standings) == 1 else _PUBLISHED[:1]
    lines = []
    for family, problems, matched, _, seconds in standings:
        theirs = [f"{row.method} {percent(row.matched[family.prefix])}% in {row.seconds} s" for row in published]
        laws = "all" if len(problems) == family.laws else f"{len(problems):,}"
        lines.append(
            f"Matched on {laws} of {family.title}'s {family.laws:,} laws: {_ours(matched, seconds)}. "
            f"Published by srbf for all, on {_MACHINE}: {', '.join(theirs)}."
        )
    return lines


def _ours(matched: Estimates, seconds: Estimates) -> str:
    order = best_first(matched, "matched")
    text = ", ".join(f"{entrant.name} {percent(matched[entrant].value)}%" for entrant in order[:_NAMED])
    if len(order) == 1 and order[0] in seconds:
        text += f" in {number(seconds[order[0]].value)} CPU seconds"
    if len(order) > _NAMED:
        text += f", and {len(order) - _NAMED} more"
    return text


def table(view: ShownStudy) -> Table | None:
    standings = _standings(view)
    if not standings:
        return None
    rows = []
    for family, _, matched, recovered, seconds in standings:
        for entrant in best_first(matched, "matched"):
            row = [Cell(family.title), Cell(entrant.name, bold=True), count_cell(matched[entrant])]
            row += [rate_cell(matched, entrant), estimate_cell(recovered, entrant, percent, max)]
            rows.append([*row, estimate_cell(seconds, entrant, number), Cell("1 core")])
        rows += [_published_row(published, family) for published in _PUBLISHED]
    caption = (
        f"Laws matched, and laws recovered by gpbench's rule: percent of a problem's runs, averaged over N problems, "
        f"with {level(view.alpha)}. {MATCHED} † marks figures from {_RELEASE}, which were not rerun."
    )
    header = ["Problems", "Method", "N", "Matched", "Recovered", "Seconds", "Machine"]
    problems = [name for standing in standings for name in standing.problems]
    notes = [
        f"This study made {runs_of_each(view, problems)}, and its seconds are a run's mean CPU time.",
        f"srbf's seconds are by the clock. It drew its own rows, {_ROWS} to fit and {_ROWS} to test.",
        *_departures(view, standings),
        *unequal_budgets(view, problems),
        *time_limits.notes(view, problems),
        *times.notes(view, problems),
    ]
    prose = frozenset({header.index("Machine")})
    return Table("srbf-matches", caption, header, rows, stubs=2, prose=prose, notes=notes)


def _published_row(published: _Published, family: Family) -> list[Cell]:
    share = published.matched[family.prefix]
    return [
        Cell(family.title),
        Cell(f"{published.method}, {published.seconds} s †"),
        Cell(BLANK),
        Cell(percent(share), value=share, numbers={"{}": share}),
        Cell(BLANK),
        Cell(str(published.seconds), value=published.seconds),
        Cell(_MACHINE),
    ]


def _departures(view: ShownStudy, standings: list[_Standing]) -> list[str]:
    definitions = [view.suite.problems[name] for standing in standings for name in standing.problems]
    laws = [definition for definition in definitions if isinstance(definition, FormulaProblem)]
    found = []
    if partial := [each.family.title for each in standings if len(each.problems) < each.family.laws]:
        found.append(f"has only some of the laws of {listed(partial)}")
    if others := [law.rows("train") for law in laws if law.rows("train") != _ROWS]:
        found.append(f"draws {span(others, 'row')} to fit")
    if any(law.irrelevant for law in laws):
        found.append("adds irrelevant variables")
    return [f"This study {listed(found)}, so the rates compare only roughly."] if found else []
