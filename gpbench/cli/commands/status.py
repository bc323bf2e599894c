from pathlib import Path

import click

from gpbench.cli import options


@click.command("status")
@click.argument("results", type=options.PATH)
def command(results: Path) -> None:
    """Show the runs that are done, failed and missing, and the time left."""
    from gpbench.results import store
    from gpbench.runner.forecast import progress
    from gpbench.runner.overdue import last_seen
    from gpbench.system.processes import available_cores

    stored = store.read(results, ["seconds", "reason"])
    cells, suite = progress(stored), stored.study.suite
    done, failed, missing = (sum(getattr(cell, count) for cell in cells) for count in ("done", "failed", "missing"))
    click.echo(f"{suite.name}, seed {suite.seed}: {done:,} done, {failed:,} failed, {missing:,} missing")
    if missing and done:
        left, cores = sum(cell.seconds_left or 0 for cell in cells), available_cores()
        cpu, clock = options.duration(left), options.duration(left / cores)
        click.echo(f"Time left: about {cpu} of CPU time, or {clock} on {cores} cores")
    stored_keys = stored.keys()
    for run in last_seen(results):
        if any((run.problem, run.method, number) not in stored_keys for number in run.runs):
            click.echo(f"Overdue: {run.name()}, had been going for {options.duration(run.seconds)} when last seen")
    if open_cells := [cell for cell in cells if cell.failed or cell.missing]:
        click.echo()
        rows = [(cell.problem, cell.method, cell.done, cell.failed, cell.missing) for cell in open_cells]
        options.print_table(["Problem", "Method", "Done", "Failed", "Missing"], rows, "llrrr")
    if failed:
        click.echo()
        reasons = stored.runs[stored.runs["status"] != "ok"].groupby(["method", "reason"], sort=False).size()
        lines = [(method, runs, reason) for (method, reason), runs in reasons.items()]
        options.print_table(["Method", "Runs", "Why they failed"], lines, "lrl")
