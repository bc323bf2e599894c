import sys
from pathlib import Path

import click

from gpbench.cli import options


@click.command("export")
@click.argument("results", type=options.PATH)
@click.option("--format", "form", type=options.choice("csv", "json"), default="csv", show_default=True)
@click.option("--fronts", is_flag=True, help="Print a row for each model on NSGA-II's fronts instead.")
def command(results: Path, form: str, fronts: bool) -> None:
    """Print a row a run, at full precision."""
    from gpbench.results.export import read_fronts, read_results, write_csv, write_json

    table = read_fronts(results) if fronts else read_results(results)
    if fronts and table.empty:
        click.echo('No run has a front: only methods with survival = "nsga2" store one.', err=True)
    (write_csv if form == "csv" else write_json)(table, sys.stdout)
