from pathlib import Path
from typing import Any

import click

from gpbench.cli import options
from gpbench.errors import GpbenchError

_MOST_ROWS = 10_000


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
@click.option("--guess", multiple=True, metavar='"a=2, b=0.1"', help="Values for unknowns to start from.")
@click.option("--bounds", multiple=True, metavar='"0<a<5, b>0"', help="Limits on unknowns.")
@click.option("--units", multiple=True, metavar='"A=km/s, B=Mpc"|table', help="The columns' units, or the table's own.")
@click.option("--time", "seconds", type=float, metavar="SECONDS", help="Search for so long, unless a formula is exact.")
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

    from gpbench.datasets.definitions import TableProblem
    from gpbench.fitting.hints import Hints
    from gpbench.fitting.request import Request
    from gpbench.fitting.table import read_table
    from gpbench.fitting.units.columns import units_of
    from gpbench.suites.loader import parse_setting
    from gpbench.system.processes import available_cores

    wishes = {key: given.pop(key) for key in ("loss", "starts", "seconds")}
    wishes["hints"] = Hints.read(given.pop("guess"), given.pop("bounds"))
    request = Request.of(dict(map(parse_setting, assignments)), cores=available_cores(), **wishes)
    if request.seconds and request.method.time_limit:
        raise GpbenchError("--time and the setting time_limit both limit the search; give one")
    sigma, weights = given.pop("sigma"), given.pop("weights")
    definition = TableProblem.check(_table_settings(**given))
    if given["test_fraction"] == 0:  # which no study may have
        definition = definition.replaced(test_fraction=0.0)
    table = read_table(definition, sigma, weights)
    from gpbench.cli.fit_steps import check_outputs, fit_and_save  # slow, so a faulty table is reported first

    check_outputs(table, out, report)
    request = replace(request, column_units=units_of(units, table.unit_row))
    fit_and_save(table, request, seed, out, report)


def _table_settings(columns: tuple[str, ...], ignore: tuple[str, ...], **given: Any) -> dict[str, Any]:
    """As a suite would write them."""
    if given["max_train_rows"] is None and given["test_fraction"] != 0:
        given["max_train_rows"] = _MOST_ROWS
    if not given["test_fraction"]:
        del given["test_fraction"]
    return given | {"columns": options.names(columns), "ignore": options.names(ignore) or ()}
