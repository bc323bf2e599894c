from pathlib import Path

import click

from gpbench.cli import options


@click.command("judge")
@click.argument("results", type=options.PATH)
@click.option("--suite", "source", metavar="FILE", help="The suite, where the study has your own tables.")
@options.mirror
def command(results: Path, source: str | None) -> None:
    """Judge which stored models recovered their problem's law.

    Sets recovered, recovered_srbench and simplified_size for every run. `gpbench run` does this as it goes, so it is
    needed only for a file that an earlier judge saw, or none, or after giving a table a truth.
    """
    from gpbench.judge.stored import judge_file
    from gpbench.suites.loader import load_suite

    runs = judge_file(results, load_suite(source) if source else None).runs
    click.echo(f"Runs judged: {(runs['recovered'] != '').sum():,} of {len(runs):,}.")
    if (runs["recovered"] != "").any():
        verdicts = ["yes", "no", "undecided"]
        if (runs["recovered"] == "mismatch").any():
            verdicts.append("mismatch")
        for column in ("recovered", "recovered_srbench"):
            counts = (f"{(runs[column] == verdict).sum():,} {verdict}" for verdict in verdicts)
            click.echo(f"{column}: {', '.join(counts)}")
    click.echo(f"Formulas sized: {(runs['simplified_size'] >= 0).sum():,}.")
