import sys
from pathlib import Path

import click

from gpbench.cli import options
from gpbench.errors import GpbenchError

_PAPERS = ("cec2015", "gecco2023")


@click.group("datasets", cls=options.Commands)
def command() -> None:
    """List, describe, fetch and generate datasets."""


@command.command("list")
@click.argument("pattern", required=False)
@click.option("--pmlb", is_flag=True, help="List PMLB's regression datasets instead.")
def list_(pattern: str | None, pmlb: bool) -> None:
    """List the catalog, or the part that a pattern such as 'feynman:*' or a group such as srsd:easy stands for."""
    from gpbench.datasets.catalog.overview import overview
    from gpbench.datasets.catalog.problems import catalog, find_all, prefixes

    pattern = pattern or ("pmlb:*" if pmlb else None)
    names = find_all(pattern) if pattern else [name for name in catalog() if ":" not in name]
    options.print_table(["Name", "Rows", "Features", "Data", "Description"], list(map(overview, names)), "lrrll")
    if not pattern:
        families = [f"'{prefix}:*'" for prefix in prefixes()]
        click.echo(f"\nTo list a family, add its pattern: {', '.join(families)}.", err=True)


@command.command()
@click.argument("name")
def show(name: str) -> None:
    """Show a dataset's sources, citation, licence and caveats."""
    from gpbench.datasets.catalog.overview import facts

    for label, text in facts(name):
        click.echo(f"{label:<12}{text}")


@command.command()
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--suite", "source", metavar="NAME|FILE", help="Fetch what this suite needs.")
@options.mirror
def fetch(names: tuple[str, ...], source: str | None) -> None:
    """Download datasets. With no name, those of both papers. srbench-results is SRBench's published results."""
    from gpbench.analysis.published import is_in_srbench
    from gpbench.analysis.traits import traits_of
    from gpbench.datasets.catalog import srbench
    from gpbench.datasets.catalog.download import data_folder
    from gpbench.datasets.catalog.download import fetch as fetch_one
    from gpbench.datasets.catalog.families import family_of
    from gpbench.datasets.catalog.problems import find, find_all
    from gpbench.datasets.definitions import CatalogProblem
    from gpbench.suites.loader import load_suite

    suites = [load_suite(name) for name in ([source] if source else () if names else _PAPERS)]
    needed = [p.dataset for suite in suites for p in suite.problems.values() if isinstance(p, CatalogProblem)]
    named = [name for pattern in names if pattern.casefold() != srbench.NAME for name in find_all(pattern)]
    entries, failed = dict(find(name) for name in [*named, *needed] if not family_of(name)), []
    for name in [*named, *(name for suite in suites for name in suite.problems)]:
        if family := family_of(name):  # its laws are in one file
            entries[family.prefix] = family.download
    compared = any(is_in_srbench(traits_of(suite, name)) for suite in suites for name in suite.problems)
    if compared or srbench.NAME in map(str.casefold, names):
        entries[srbench.NAME] = srbench.ENTRY
    for name, entry in entries.items():
        try:
            if entry.sources:
                fetch_one(name, entry)
            state = "ready" if entry.sources else "generated from its formula; nothing to fetch"
            click.echo(f"{name}: {state}", err=True)
        except GpbenchError as error:
            failed.append(name)
            click.echo(f"Error: {error}", err=True)
    summary = f"{len(entries) - len(failed)} of {len(entries)} datasets are ready in {data_folder()}"
    click.echo(summary + (f"; failed: {', '.join(failed)}" if failed else ""), err=True)
    sys.exit(1 if failed else 0)


@command.command()
@click.argument("name")
@click.option("--seed", type=click.IntRange(min=0), default=0, metavar="N", help="The study's seed.")
@click.option("--out", type=options.PATH, required=True, metavar="DIR")
def generate(name: str, seed: int, out: Path) -> None:
    """Write a synthetic problem's sets as DIR/train.csv and so on. They are those of a study's first run."""
    from gpbench.datasets.generate import write_sets

    for path in write_sets(name, seed, out):
        click.echo(f"Wrote {path}", err=True)
