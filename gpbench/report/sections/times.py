"""The table of CPU times, and what a time may hold or lack."""

import numpy as np

from gpbench.analysis.run_data import Sample
from gpbench.analysis.timing import LOAD
from gpbench.report.document import Cell, Table
from gpbench.report.shown_study import ShownStudy
from gpbench.report.wording import BLANK, number
from gpbench.wording import count, some

# With fewer runs, one slow run moves the median.
FEWEST_FOR_MEDIAN = 3


def table(view: ShownStudy) -> Table:
    """Medians, because a cost that is paid once a process falls on whichever run comes first."""
    problems = view.data.problems
    samples = [view.samples(problem, "seconds") for problem in problems]
    brief = not any(sample.median >= 1 for row in samples for sample in row)
    unit, unit_name = (0.001, "milliseconds") if brief else (1, "seconds")
    rows = [
        [Cell(problem), *(_cell(sample, unit, _is_quickest(sample, row)) for sample in row)]
        for problem, row in zip(problems, samples, strict=True)
    ]
    caption = (
        f"CPU time of the search in {unit_name}: the median and the range of {view.runs_behind(problems, 'seconds')}. "
        f"A median is in bold if every run of the other methods took over {LOAD:g} times as long, and each has at "
        f"least {FEWEST_FOR_MEDIAN} runs."
    )
    return Table("time", caption, ["Problem", *view.methods], rows, notes=notes(view, problems))


def _cell(sample: Sample, unit: float, bold: bool) -> Cell:
    if not len(sample.values):
        return Cell(BLANK)
    least, most = float(sample.values.min()), float(sample.values.max())
    text = number(sample.median / unit)
    if len(sample.values) > 1:
        text += f" [{number(least / unit)}, {number(most / unit)}]"
    return Cell(text, bold, sample.median, {"{}": sample.median, "{} least": least, "{} most": most})


def _is_quickest(sample: Sample, row: list[Sample]) -> bool:
    others = [other for other in row if other is not sample and len(other.values)]
    if not others or any(len(each.values) < FEWEST_FOR_MEDIAN for each in (sample, *others)):
        return False
    return all(other.values.min() > LOAD * sample.median for other in others)


def start_up(view: ShownStudy) -> list[str]:
    """A sentence if a method runs code whose imports and compiling gpbench cannot keep off the clock."""
    coded = [name for name in view.methods if view.suite.methods[name].has_users_code]
    if not coded:
        return []
    return [f"The first run in each process includes any start-up of the code of {some(coded)}, such as compiling."]


def notes(view: ShownStudy, problems: list[str]) -> list[str]:
    """For a table that shows times on these problems."""
    chosen = view.data.results.runs["problem"].isin(problems).to_numpy()
    untimed = int(np.sum(chosen & view.data.failed))
    found = start_up(view)
    if untimed:
        found.append(f"Times leave out {count(untimed, 'failed run')}.")
    return found
