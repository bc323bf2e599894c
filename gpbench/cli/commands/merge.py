from pathlib import Path

import click

from gpbench.cli import options


@click.command("merge")
@click.argument("results", type=options.PATH, nargs=-1, required=True)
@click.option("--out", type=options.PATH, required=True, metavar="FILE", help="Runs that it already holds are kept.")
def command(results: tuple[Path, ...], out: Path) -> None:
    """Join shards, further runs and further methods into one file."""
    from gpbench.results.merge import merge

    merged = merge(results, out)
    missing = len(merged.study.planned() - merged.keys())
    click.echo(f"{out} holds {len(merged.runs):,} runs" + (f"; {missing:,} are missing." if missing else "."), err=True)
