"""The tables of a report's opening page, and the sentences that say who won."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from gpbench.analysis.standings import AVERAGED, Entrant, Estimates, best_first, by_run, pareto_ranks
from gpbench.analysis.traits import by_condition, by_family
from gpbench.report.document import Cell, Table
from gpbench.report.sections import caveats, time_limits, times
from gpbench.report.sections.budgets import runs_of_each, unequal_budgets
from gpbench.report.sections.estimates import count_cell, estimate_cell, level, percent, rate_cell
from gpbench.report.sections.leaderboards import Leaderboard
from gpbench.report.shown_study import ShownStudy
from gpbench.report.wording import BLANK, measure_name, number, score
from gpbench.results.verdicts import VERDICTS
from gpbench.suites.published import RATES
from gpbench.wording import count, listed, some

RULES = {"recovered": "gpbench's rule", "recovered_srbench": "SRBench's rule", "matched": "srbf's numeric rule"}
_HEADINGS = RULES | {"matched": "Matched"}

MATCHED = "A run has matched if it leaves at most 2^-23 of the test variance unexplained, whatever its formula."
_IMITATION = "An imitation matches with a formula that is larger than the law, and was not found to be the law."
_FEW_PROBLEMS = 5  # on fewer, the luck of a study's splits can outweigh its method
_NAMED = 6  # of the study's methods, in a headline
_EVALUATIONS = " Evaluations are a median run's, out of its own budget, where a method came near a time limit."


def _name_cell(contest: Leaderboard, entrant: Entrant) -> Cell:
    return Cell(f"{entrant.name} †") if entrant.published else Cell(entrant.name, bool(contest.paper))


def _among(contest: Leaderboard) -> str:
    return (
        f" † marks figures published in {contest.paper}, and not rerun. All are on just the "
        f"{count(len(contest.problems), 'problem')} that both have, or on the N of them that a method has."
    )


def own_recovery(view: ShownStudy, contest: Leaderboard) -> Table:
    rows, conditions = [], by_condition(contest.traits, contest.problems)
    families = by_family(contest.traits, contest.problems)
    limited = bool(time_limits.cut_off(view, contest.problems))
    has_imitations = any(share.value for share in contest.board.column("imitation", contest.problems).values())
    for family, members in families.items():
        for condition, problems in by_condition(contest.traits, members).items():
            label = family  # which is All, if there is only one
            if len(conditions) > 1:
                label = f"{family}, {condition}" if len(families) > 1 else str(condition)
            rates = [contest.board.column(measure, problems) for measure in _HEADINGS]
            seconds = contest.board.column("seconds", problems)
            imitated = contest.board.column("imitation", problems)
            cut_off = time_limits.cut_off(view, problems)
            rated = rates[-1] | rates[0]  # a method without formulas has only matches
            for entrant in (Entrant(name) for name in view.methods if Entrant(name) in rated):
                row = [Cell(label), Cell(entrant.name), count_cell(rated[entrant])]
                row += [rate_cell(column, entrant) for column in rates]
                if has_imitations:
                    row.append(estimate_cell(imitated, entrant, percent))
                row.append(estimate_cell(seconds, entrant, number))
                if limited:
                    row.append(time_limits.cell(cut_off.get(entrant.name)))
                rows.append(row)
    caption = (
        f"Laws recovered, in percent of each problem's runs and averaged over N problems, with {level(view.alpha)}, "
        f"and a run's mean CPU time. The best is in bold. The study has {runs_of_each(view, contest.problems)}."
    )
    caption += f" {MATCHED}"
    header = ["Problems", "Method", "N", *_HEADINGS.values()]
    if has_imitations:
        header.append("Imitations")
        caption += f" {_IMITATION}"
    header.append("Seconds")
    if limited:
        header.append("Evaluations")
        caption += _EVALUATIONS
    notes = [*_misses(view, contest.problems), *unequal_budgets(view, contest.problems), *_caveats(view, contest)]
    return Table(contest.name, caption, header, rows, stubs=2, notes=notes)


def _caveats(view: ShownStudy, contest: Leaderboard) -> list[str]:
    """What goes beneath every leaderboard."""
    problems = contest.problems
    found = [*time_limits.notes(view, problems), *times.notes(view, problems), *caveats.same_data(view)]
    if contest.measure in RATES:
        return [*found, *caveats.same_laws(view)]
    return [*found, *caveats.repeated_rows(view, problems), *caveats.picked_on_test(view)]


def _misses(view: ShownStudy, problems: list[str]) -> list[str]:
    """The runs that count against a rate without having been found wrong."""
    runs = view.data.results.runs
    runs = runs[runs["problem"].isin(problems) & ~np.isnan(by_run(view.data, "recovered"))]
    finished = runs["status"] == "ok"
    kinds = []
    for rule in VERDICTS:
        if undecided := int((runs[rule] == "undecided").sum()):
            kinds.append(f"{count(undecided, 'run')} undecided by {RULES[rule]}")
    if failed := int((~finished).sum()):
        kinds.append(count(failed, "failed or late run" if view.budget else "failed run"))
    if bare := int((finished & (runs["recovered"] == "")).sum()):
        kinds.append(f"{count(bare, 'run')} without a formula")
    return [f"Counted as not recovered: {listed(kinds)}."] if kinds else []


def unjudged(view: ShownStudy) -> list[str]:
    """What the recovery rates lack, if there are any."""
    runs = view.data.results.runs
    has_law = runs["problem"].isin([name for name in view.data.problems if view.suite.problems[name].truth])
    finished = runs[has_law & (runs["status"] == "ok")]
    judged, has_formula = finished["recovered"] != "", finished["model"] != ""
    if not judged.any():
        return []
    lines = []
    if waiting := int((has_formula & ~judged).sum()):  # where a study began under a release that had no judge
        left_out = count(waiting, "run")
        lines.append(f"The recovery rates leave out {left_out} without a verdict; gpbench judge gives each one.")
    gives_formulas = (judged | has_formula).groupby(finished["method"], sort=False).any()
    if silent := [str(name) for name, gives in gives_formulas.items() if not gives]:
        lines.append(f"There is no recovery rate for {some(silent)}, whose runs gave no formula.")
    return lines


def published_recovery(view: ShownStudy, contest: Leaderboard) -> Table:
    rows, conditions = [], by_condition(contest.traits, contest.problems)
    families, several = by_family(contest.traits, contest.problems), len(conditions) > 1
    limited = bool(time_limits.cut_off(view, contest.problems))
    for condition, problems in conditions.items():
        rates = [contest.board.column(contest.measure, [*{*members} & {*problems}]) for members in families.values()]
        seconds, cut_off = contest.board.column("seconds", problems), time_limits.cut_off(view, problems)
        for entrant in best_first(rates[0], contest.measure):
            row = [Cell(str(condition))] if several else []
            row += [_name_cell(contest, entrant), count_cell(rates[0][entrant]), rate_cell(rates[0], entrant)]
            row += [estimate_cell(column, entrant, percent, max) for column in rates[1:]]
            row.append(estimate_cell(seconds, entrant, number))
            if limited:
                row.append(time_limits.cell(None if entrant.published else cut_off.get(entrant.name)))
            rows.append(row)
    caption = (
        f"Laws recovered by {RULES[contest.measure]}{'' if several else f', with {next(iter(conditions))}'}: percent "
        f"of a problem's runs, averaged over problems, with {level(contest.board.alpha)}.{_among(contest)}"
    )
    stubs = ["Problems", "Method"] if several else ["Method"]
    header = [*stubs, "N", *families, "Seconds"]
    if limited:
        header.append("Evaluations")
        caption += _EVALUATIONS
    return Table(contest.name, caption, header, rows, len(stubs), notes=[*contest.notes, *_caveats(view, contest)])


def accuracy(view: ShownStudy, contest: Leaderboard) -> Table:
    board, measure, problems = contest.board, contest.measure, contest.problems
    show, best = partial(score, measure=measure), max if measure.endswith("r2") else min
    real = [name for name in problems if not contest.traits[name].is_friedman]
    without = [board.column(measure, real)] if 0 < len(real) < len(problems) else []
    seconds, fronts = board.column("seconds", problems), pareto_ranks(contest.scores, contest.sizes, measure)
    rows = []
    for entrant in best_first(contest.scores, measure):
        row = [_name_cell(contest, entrant), count_cell(contest.scores[entrant])]
        row.append(estimate_cell(contest.scores, entrant, show, best, _coarse if measure.endswith("r2") else show))
        row += [estimate_cell(column, entrant, show, best) for column in without]
        row.append(estimate_cell(contest.ranks, entrant, "{:.2f}".format, min))
        row.append(estimate_cell(contest.sizes, entrant, "{:,.0f}".format, min))
        row.append(Cell(str(fronts.get(entrant, BLANK)), value=fronts.get(entrant)))
        rows.append([*row, estimate_cell(seconds, entrant, number)])
    average = _average(measure)
    size = "median size" if measure in AVERAGED else "size"
    caption = f"{average} {measure_name(measure)} and {size}: over each problem's runs, then over problems, with "
    caption += f"{level(board.alpha)}.{_among(contest) if contest.paper else ''}"
    header = ["Method", "N", average]
    if without:
        caption += f" \u201cNo fri\u201d is the {average.lower()} on the {len(real)} without _fri_ in their names."
        header.append("No fri")
    caption += " Rank is the mean over problems"
    if contest.paper:
        caption += ", and each of the study's methods is ranked alone among the published ones"
    caption += ". Front is the Pareto rank by score and size, and CPU s a run's mean CPU seconds."
    notes = [*(contest.notes or unequal_budgets(view, problems)), _size_note(view, problems), *_caveats(view, contest)]
    return Table(contest.name, caption, [*header, "Rank", "Size", "Front", "CPU s"], rows, notes=notes)


def _average(measure: str) -> str:
    return "Mean" if measure in AVERAGED else "Median"


def _coarse(r2: float) -> str:
    return f"{r2:.2f}".replace("-", "−") if abs(r2) < 10 else number(r2)


def _size_note(view: ShownStudy, problems: list[str]) -> str:
    data = view.data
    chosen = data.results.runs["problem"].isin(problems).to_numpy()
    simplified = chosen & (data.column("simplified_size") >= 0)
    bare = int(np.sum(chosen & ~simplified & (data.column("size") >= 0)))
    if not simplified.any():
        return "This study's sizes are each method's own count of nodes, without scaling."
    exceptions = f", or the method's own count in {count(bare, 'run')} where that is unknown" if bare else ""
    return f"This study's sizes are the nodes of the whole simplified formula{exceptions}."


def recovery_headlines(contest: Leaderboard) -> Iterator[str]:
    """Who recovers the most, under the first condition and the last."""
    conditions = by_condition(contest.traits, contest.problems)
    order = list(conditions)
    for condition in dict.fromkeys([order[0], order[-1]]):
        rates = contest.board.column(contest.measure, conditions[condition])
        where = f"{count(len(conditions[condition]), 'problem')} with {condition}"
        if all(contest.traits[name].is_table for name in conditions[condition]):  # measurements have noise of their own
            where = where.replace("no noise", "no added noise")
        standing = _standing(contest, rates, lambda share: f"{percent(share)}%")
        yield f"Laws recovered by {RULES[contest.measure]}, on {where}: {standing}"
    if len(order) > 2:
        yield f"The full report has the rates under {count(len(order) - 2, 'more condition')}."


def accuracy_headline(contest: Leaderboard) -> str:
    standing = _standing(contest, contest.scores, partial(score, measure=contest.measure))
    if contest.paper:  # a median can turn on one problem, and the ranks may tell otherwise
        standing += f" By mean rank, {_first_by_rank(contest)}."
        if len(contest.problems) < _FEW_PROBLEMS:
            standing += " On so few problems, and other splits, chance may decide this."
    what = f"{_average(contest.measure)} {measure_name(contest.measure)}"
    return f"{what} on {count(len(contest.problems), 'problem')}: {standing}"


def _first_by_rank(contest: Leaderboard) -> str:
    """The table ranks the published methods without the study's, so its two kinds of rank cannot settle this."""
    ours = next(entrant for entrant in best_first(contest.ranks, "rank") if not entrant.published)
    theirs = contest.board.ranks_with(ours.name, contest.measure, contest.problems)
    own = f"this study's {ours.name}", round(contest.ranks[ours].value, 12)
    rival = f"the published {theirs.idxmin()}", round(theirs.min(), 12)
    (first, rank), (second, later) = (own, rival) if own[1] < rival[1] else (rival, own)
    return f"{first} is first ({rank:.2f}, against {later:.2f} for {second}, when ranked together)"


def _standing(contest: Leaderboard, column: Estimates, show: Callable[[float], str]) -> str:
    order = best_first(column, contest.measure)
    ours, theirs = ([entrant for entrant in order if entrant.published == kind] for kind in (False, True))

    def placed(entrant: Entrant) -> str:
        ahead = sum(other.published for other in order[: order.index(entrant)])
        whom = f" of {count(len(theirs), 'published method')}" if entrant == ours[0] else ""
        place = f" (ahead of {len(theirs) - ahead}{whom})" if theirs else ""
        return f"{entrant.name} {show(column[entrant].value)}{place}"

    text = ", ".join(map(placed, ours[:_NAMED]))
    text += f", and {len(ours) - _NAMED} more." if len(ours) > _NAMED else "."
    if theirs:
        text += f" The best in {contest.paper} is {theirs[0].name}, with {show(column[theirs[0]].value)}."
    return text


def imitations_headline(view: ShownStudy) -> list[str]:
    runs = view.data.results.runs
    imitated = runs[by_run(view.data, "imitation") == 1]
    if imitated.empty:
        return []
    counts = [f"{count(len(own), 'run')} of {name}" for name, own in imitated.groupby("method", sort=False)]
    return [f"Imitations, which match with a formula that is larger than the law: {some(counts)}."]


def verdicts(view: ShownStudy) -> Table | None:
    problems = list(view.scores("recovered").dropna(how="all").index)
    if not problems:
        return None
    counted = ~np.isnan(by_run(view.data, "recovered"))
    found = {measure: by_run(view.data, measure) == 1 for measure in (*RATES, "imitation")}
    rows = []
    for problem in problems:
        cells = [_verdict_cell(found, view.data.rows(problem, method), counted) for method in view.methods]
        rows.append([Cell(problem), *cells])
    caption = (
        f"Runs that recovered each law by {RULES['recovered']}, and in brackets by {RULES['recovered_srbench']}. "
        "Where others matched too, the number that matched follows."
    )
    if found["imitation"].any():
        caption += f" * marks imitations among them. {_IMITATION}"
    return Table("verdicts", caption, ["Problem", *view.methods], rows)


def _verdict_cell(
    by_measure: dict[str, NDArray[np.bool_]], every: NDArray[np.intp], counted: NDArray[np.bool_]
) -> Cell:
    """`every` has the rows of the cell's runs. The other two say what holds of each run of the study."""
    judged = every[counted[every]]
    runs = len(judged)
    if not runs:  # its method gives no formula
        matches = int(by_measure["matched"][every].sum())
        return Cell(f"{matches} of {len(every)} matched" if matches else BLANK)
    found = {measure: int(holds[judged].sum()) for measure, holds in by_measure.items()}
    text = f"{found['recovered']} ({found['recovered_srbench']}) of {runs}"
    if found["matched"] > found["recovered"] or found["imitation"]:
        text += f", {found['matched']} matched"
    if found["imitation"]:
        text += "*"
    numbers: dict[str, float] = {
        "{}": found["recovered"],
        "{} by SRBench": found["recovered_srbench"],
        "{} runs": runs,
        "{} matched": found["matched"],
        "{} imitations": found["imitation"],
    }
    return Cell(text, value=found["recovered"], numbers=numbers)
