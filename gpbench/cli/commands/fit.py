import signal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gpbench.cli import options
from gpbench.errors import GpbenchError

if TYPE_CHECKING:
    from gpbench.datasets.definitions import TableProblem
    from gpbench.fitting.request import Request
    from gpbench.fitting.result import Fit
    from gpbench.fitting.table import MeasuredTable

_MOST_ROWS = 10_000
_SIGNALLED = 128  # plus the signal's number, is the exit status that shells give a killed command


class _Losses(click.types.StringParamType):
    """Listed only for the help, because importing their table would slow every command's start."""

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        from gpbench.search.losses import LOSSES

        return f"[{'|'.join(LOSSES)}]"


@click.command("fit")
@click.argument("file", metavar="TABLE")
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("--columns", multiple=True, metavar="A,B", help="Use only these columns as inputs.")
@click.option("--ignore", multiple=True, metavar="A,B", help="Leave these columns out.")
@click.option("--drop-incomplete", is_flag=True, help="Leave out the rows that lack a value.")
@click.option("--sigma", metavar="COLUMN", help="The target's error bars, as standard deviations.")
@click.option("--weights", metavar="COLUMN", help="How much each row's squared error counts.")
@click.option("--loss", type=_Losses(), help="The error to minimise [squared or relative, as the data suggest].")
@click.option(
    "--start",
    "starts",
    multiple=True,
    metavar="FORMULA",
    help='Search from this formula, or fit it as it stands if it has unknowns, as in "a*exp(-b/T)".',
)
@click.option("--units", multiple=True, metavar='"A=km/s, B=Mpc"|table', help="The columns' units, or the table's own.")
@click.option("--time", "seconds", type=float, metavar="SECONDS", help="Search for so long, on all cores.")
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", show_default=True)
@click.option("--out", type=options.PATH, default="model.json", metavar="MODEL.json", show_default=True)
@click.option("--report", type=options.PATH, metavar="PAGE.html", help="Also write a page with the fit's figures.")
@click.option("--test-fraction", type=float, metavar="F", help="The share of rows to hold out [0.2; 0 under 50 rows].")
@click.option("--max-train-rows", type=int, metavar="N", help=f"The most rows that the search sees [{_MOST_ROWS}].")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change one of the method's [gp] keys.")
@options.table_format
def command(
    seed: int, out: Path, report: Path | None, assignments: tuple[str, ...], units: tuple[str, ...], **given: Any
) -> None:
    """Find a formula for a table: CSV, TSV, spaced text, xlsx or Parquet. A TABLE of - is standard input.

    Ctrl-C or SIGTERM ends the search, and prints and saves the best formula so far.
    """
    from dataclasses import replace

    from gpbench.fitting.request import Request
    from gpbench.fitting.table import read_table
    from gpbench.fitting.units.columns import units_of
    from gpbench.suites.loader import parse_setting
    from gpbench.system.processes import available_cores

    wishes = {key: given.pop(key) for key in ("loss", "starts", "seconds")}
    request = Request.of(dict(map(parse_setting, assignments)), cores=available_cores(), **wishes)
    if request.seconds and request.method.time_limit:
        raise GpbenchError("--time and the setting time_limit both limit the search; give one")
    sigma, weights = given.pop("sigma"), given.pop("weights")
    table = read_table(_definition(**given), sigma, weights)
    _check_outputs(table, out, report)
    request = replace(request, column_units=units_of(units, table.unit_row))
    _fit(table, request, seed, out, report)


def _fit(table: "MeasuredTable", request: "Request", seed: int, out: Path, report: Path | None) -> None:
    # These imports are slow, and a signal during them must end the command: there is no formula to save yet.
    from dataclasses import replace

    from gpbench.cli.live import live_line
    from gpbench.fitting.clock import Clock
    from gpbench.fitting.display import quickly_rounded
    from gpbench.fitting.holdout import fit_table
    from gpbench.fitting.residuals import advice
    from gpbench.models.algebra.shortening import shortened
    from gpbench.models.model import Model
    from gpbench.search.losses import LOSSES, SQUARED
    from gpbench.system.signals import noted_signals

    def text_of(model: Model) -> str:
        tidy = shortened(model, table.rows.X[:100]) if request.needs_simplifying else model
        return quickly_rounded(tidy, table.rows, LOSSES.get(request.loss or "", SQUARED))

    with noted_signals(second_aborts=True) as signals:
        clock = Clock(request.seconds, signals.name)
        with live_line(table.problem.target, text_of, signals.name) as watch:
            fit = fit_table(table, replace(request, watch=watch), seed, clock)
            warnings = advice(fit.pick.model, fit.rows, fit.errors, len(fit.pick.constants))
        _deliver(replace(fit, warnings=(*fit.warnings, *warnings)), table, out, report)
    if fit.is_timed or signals.first:
        click.echo(f"{fit.ending} In all, the fit took {clock.elapsed:.1f} s.", err=True)
    else:
        click.echo(fit.ending, err=True)
    if signals.first not in (None, signal.SIGINT):  # Ctrl-C is an ordinary way to end a search
        raise click.exceptions.Exit(_SIGNALLED + signals.first)


def _deliver(fit: "Fit", table: "MeasuredTable", out: Path, report: Path | None) -> None:
    from gpbench.cli.fit_output import print_front, print_pick
    from gpbench.fitting.saving.model_file import save

    notes = []
    try:  # a full disk must not cost the formula, nor a closed pipe or terminal the files
        if earlier := save(fit, out, table.problem):
            notes.append(f"The earlier {out} is kept as {earlier}.")
        notes.append(f"Saved in {out}. Next: gpbench predict {options.quoted(out)} TABLE")
        if report:
            from gpbench.report.fit.page_file import write_page

            if earlier := write_page(fit, report, table.problem):
                notes.append(f"The earlier {report} is kept as {earlier}.")
            notes.append(f"Wrote {report}.")
    finally:
        print_front(fit)
        print_pick(fit)
        for warning in fit.warnings:
            click.echo(f"Warning: {warning}", err=True)
        for note in notes:
            click.echo(note, err=True)


def _definition(
    columns: tuple[str, ...],
    ignore: tuple[str, ...],
    test_fraction: float | None,
    max_train_rows: int | None,
    **rest: Any,
) -> "TableProblem":
    from gpbench.datasets.definitions import TableProblem

    rest |= {"columns": options.names(columns), "ignore": options.names(ignore) or ()}
    rest["max_train_rows"] = _MOST_ROWS if max_train_rows is None and test_fraction != 0 else max_train_rows
    table = TableProblem.check(rest | ({"test_fraction": test_fraction} if test_fraction else {}))
    return table.replaced(test_fraction=0.0) if test_fraction == 0 else table  # which no study may have


def _check_outputs(table: "MeasuredTable", out: Path, report: Path | None) -> None:
    from gpbench.fitting.saving.model_file import check_replaceable
    from gpbench.system.outputs import check_output

    check_output(out, "--out")
    check_replaceable(out, table.problem)
    if not report:
        return
    from gpbench.report.fit.page_file import check_page_path

    check_output(report, "--report")
    model, page = out.resolve(), report.resolve()
    if page.is_relative_to(model) or model.is_relative_to(page):
        raise GpbenchError(f"--report {report} and --out {out} take the same place; give each its own file")
    check_page_path(report, table.problem)
