from pathlib import Path

import click

from gpbench.cli import options


@click.command("predict")
@click.argument("model", type=options.PATH, metavar="MODEL.json")
@click.argument("table", type=options.PATH)
@options.table_format
def command(model: Path, table: Path, decimal: str | None, sheet: str | None) -> None:
    """Print a saved model's prediction for each row of a table. Columns are matched by name."""
    from gpbench.fitting.saved import load, predict_table

    predictions = predict_table(load(model), table, decimal, sheet)
    click.echo("\n".join(["prediction", *map(repr, predictions.tolist())]))
