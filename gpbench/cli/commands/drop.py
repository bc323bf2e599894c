from pathlib import Path

import click

from gpbench.cli import options
from gpbench.wording import count


@click.command("drop")
@click.argument("results", type=options.PATH)
@click.option("--methods", multiple=True, required=True, metavar="A,B", help="Methods, grids, or patterns like 'GP-*'.")
def command(results: Path, methods: tuple[str, ...]) -> None:
    """Remove methods and their runs, keeping a backup of the file."""
    from gpbench.results import store
    from gpbench.results.revise import drop_methods

    known = store.read(results, []).study.suite.methods
    counts, backup = drop_methods(results, options.names(methods, known) or ())
    dropped = ", ".join(f"{name} ({count(runs, 'run')})" for name, runs in counts.items())
    click.echo(f"Dropped {dropped} from {results}. The file as it was is {backup}.", err=True)
    path = options.quoted(results)
    click.echo(f"To undo: gpbench merge {path} {options.quoted(backup)} --out {path}", err=True)
