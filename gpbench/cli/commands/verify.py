import sys
from pathlib import Path

import click

from gpbench.cli import options
from gpbench.wording import count

_SHOWN = 50


@click.command("verify")
@click.argument("results", type=options.PATH)
@click.option(
    "--rerun", type=click.IntRange(min=0), default=0, metavar="N", help="Also repeat N runs, drawn at random."
)
@click.option("--suite", "source", metavar="FILE", help="The suite, where the study has your own tables or code.")
@options.mirror
def command(results: Path, rerun: int, source: str | None) -> None:
    """Score every stored model again, and compare bit for bit.

    Exits with 1 if anything differs, and with 4 if --rerun could repeat no run.
    """
    from gpbench.runner.verify import verify
    from gpbench.suites.loader import load_suite

    findings = verify(results, rerun, load_suite(source) if source else None)
    for fault in findings.faults[:_SHOWN]:
        click.echo(fault)
    if len(findings.faults) > _SHOWN:
        click.echo(f"... and {len(findings.faults) - _SHOWN:,} more")
    for note in findings.notes:
        click.echo(f"Note: {note}.")
    faults = len(findings.faults)
    verdict = f"{count(faults, 'difference')}, named above" if faults else "no differences"
    click.echo(f"Scored {findings.scored:,} models again and repeated {findings.repeated:,} runs: {verdict}.")
    if rerun and not (findings.repeated or findings.faults):
        click.echo("No run could be repeated, so the searches themselves are unchecked.")
        sys.exit(4)
    sys.exit(1 if findings.faults else 0)
