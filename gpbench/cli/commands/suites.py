import click

from gpbench.cli import options


@click.command("suites")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the built-in suites, or print one as TOML to start from.

    cec2015 is Chen, Xue and Zhang's paper at IEEE CEC 2015, not the optimisation contest of that name.
    """
    from gpbench.errors import lookup
    from gpbench.suites.source import built_in_suites, locate

    if name:
        click.echo(locate(lookup(name, built_in_suites(), "suite")).read_text(encoding="utf-8"), nl=False)
        return
    rows = list(map(_row, built_in_suites()))
    options.print_table(["Suite", "Methods", "Problems", "Runs", "Description"], rows, "lrrrl")


def _row(name: str) -> tuple[str, int, int, int, str]:
    """A list needs no network, so a suite of fetched laws is counted from its file."""
    from gpbench.datasets.catalog.families import family_of
    from gpbench.suites.loader import load_suite
    from gpbench.suites.source import as_written

    file = as_written(name)
    for pattern, table in file.get("problems", {}).items():
        if family := family_of(pattern):  # each such suite has just this pattern
            return name, len(file["methods"]), table.get("sample", family.laws), file["runs"], file["description"]
    suite = load_suite(name)
    return name, len(suite.methods), len(suite.problems), suite.runs, suite.description
