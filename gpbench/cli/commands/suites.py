import click

from gpbench.cli import options


@click.command("suites")
@click.argument("name", required=False)
def command(name: str | None) -> None:
    """List the built-in suites, or print one as TOML to start from.

    cec2015 is Chen, Xue and Zhang's paper at IEEE CEC 2015, not the optimisation contest of that name.
    """
    from gpbench.errors import lookup
    from gpbench.suites.loader import load_suite
    from gpbench.suites.source import built_in_suites, locate

    if name:
        click.echo(locate(lookup(name, built_in_suites(), "suite")).read_text(encoding="utf-8"), nl=False)
        return
    suites = map(load_suite, built_in_suites())
    rows = [(suite.name, len(suite.methods), len(suite.problems), suite.runs, suite.description) for suite in suites]
    options.print_table(["Suite", "Methods", "Problems", "Runs", "Description"], rows, "lrrrl")
