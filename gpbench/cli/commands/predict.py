import sys
from pathlib import Path

import click

from gpbench.cli import options


@click.command("predict")
@click.argument("model", type=options.PATH, metavar="MODEL.json")
@click.argument("table", type=options.PATH)
@click.option("--size", type=int, metavar="N", help="Use the saved front's formula of this size [the pick].")
@click.option(
    "--interval", type=float, metavar="LEVEL", help="Add limits that hold a new measurement with a chance such as 0.9."
)
@click.option("--keep-columns", is_flag=True, help="Print the table's columns too, with the prediction last.")
@options.table_format
def command(
    model: Path, table: Path, size: int | None, interval: float | None, keep_columns: bool, **form: str | None
) -> None:
    """Print a saved model's prediction for each row of a table. Columns are matched by name.

    A row that lacks a value gets a blank. A TABLE of - is standard input.
    """
    from gpbench.datasets.definitions import TableFormat
    from gpbench.fitting.prediction import predict_table, write_alone, write_beside_columns
    from gpbench.models.stored import read

    predictions = predict_table(read(model), size, table, TableFormat.check(form), interval)
    (write_beside_columns if keep_columns else write_alone)(predictions, sys.stdout)
