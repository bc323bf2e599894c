"""Each grid as one method, with its settings chosen on validation rows and its errors measured on test rows."""

from collections import Counter
from dataclasses import replace

from gpbench.analysis.choice import Choice
from gpbench.report.document import Block, Cell, Table, Text
from gpbench.report.sections import error_tables
from gpbench.report.sections.study_design import as_written
from gpbench.report.shown_study import ShownStudy
from gpbench.report.wording import measure_name
from gpbench.wording import count, listed


def blocks(view: ShownStudy) -> list[Block]:
    if not (view.choice and view.chosen):
        return []
    sizes = Counter(view.choice.stand_ins.values())
    rule = (
        f"{listed([f'{name} stands for a grid of {size} settings' for name, size in sizes.items()])}. In each run, "
        f"it is the one whose model has the best {measure_name(view.measure('validation'))} in that run, so no test "
        "row has a say. It costs the runs of its whole grid."
    )
    if others := [name for name in view.data.problems if name not in view.chosen.data.problems]:
        rule += f" Nothing is chosen on {listed(others)}, for lack of validation rows."
    tables = [
        error_tables.medians(view.chosen, "test", view.metrics[0]),
        error_tables.errors(view.chosen, "test"),
        error_tables.evidence(view.chosen, "test"),
    ]
    note = "With each grid's settings chosen on validation rows. "
    tables = [replace(table, name=f"chosen-{table.name}", caption=note + table.caption) for table in tables]
    return [Text(rule), tables[0], _choices(view, view.choice), *tables[1:]]


def favourites(view: ShownStudy) -> str:
    """For the summary: what each grid's choice was most often."""
    if not view.choice:
        return ""
    wins: dict[str, Counter[str]] = {}
    for (_, name), winners in view.choice.winners.items():
        wins.setdefault(name, Counter()).update(winners)
    leaders = []
    for tally in filter(None, wins.values()):
        most = max(tally.values())
        names = [method for method in view.methods if tally[method] == most]
        each = "each " if len(names) > 1 else ""
        leaders.append(f"{listed(names)} ({each}in {most:,} of {count(tally.total(), 'run')})")
    return f"Chosen most often on {measure_name(view.measure('validation'))}: {'; '.join(leaders)}."


def _choices(view: ShownStudy, choice: Choice) -> Table:
    rows = []
    for (problem, _), winners in choice.winners.items():
        tally = Counter(winners)
        for method in sorted((name for name in view.methods if tally[name]), key=lambda name: -tally[name]):
            values = view.suite.grids[method].values
            settings = "; ".join(f"{key} = {as_written(value)}" for key, value in values.items())
            runs = Cell(f"{tally[method]}/{len(winners)}", tally[method] == max(tally.values()), tally[method])
            rows.append([Cell(problem), Cell(method), Cell(settings), runs])
    caption = (
        f"What was chosen: the runs in which each setting had its grid's best "
        f"{measure_name(view.measure('validation'))}, with the most in bold. Settings that never had are left out."
    )
    return Table("chosen-settings", caption, ["Problem", "Method", "Settings", "Runs"], rows, 2, frozenset({2}))
