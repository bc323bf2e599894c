import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from gpbench.cli import options

if TYPE_CHECKING:
    from gpbench.runner.study import Options
    from gpbench.suites.suite import Suite


def _shard(context: click.Context, _: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter(f"write I/N with I from 1 to N, as in 2/8; got {text!r}")
    return int(match[1]), int(match[2])


@click.command("run")
@click.option("--suite", "source", required=True, metavar="NAME|FILE", help="One of `gpbench suites`, or a TOML file.")
@click.option("--out", type=options.PATH, metavar="FILE", help="The results file [results/SUITE.h5].")
@click.option("--problems", multiple=True, metavar="A,B", help="Only these problems; 'strogatz:*' is a pattern.")
@click.option("--methods", multiple=True, metavar="A,B", help="Only these methods.")
@click.option("--runs", type=click.IntRange(min=1), metavar="N", help="Runs of each method on each problem.")
@click.option("--seed", type=click.IntRange(min=0), metavar="N", help="The study's seed.")
@click.option("--jobs", type=click.IntRange(1, 4096), metavar="N", help="Worker processes [all available cores].")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change a [gp] key for every method.")
@click.option("--dry-run", is_flag=True, help="List the work and estimate its time, without storing anything.")
@click.option("--shard", callback=_shard, metavar="I/N", help="Do every N-th run, starting with the I-th.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster: its address, or its scheduler file.")
@click.option("--retry-failed", is_flag=True, help="Also repeat the runs that are stored as failed.")
@click.option("--redo", multiple=True, metavar="A,B", help="Start these methods again if edited, keeping a backup.")
@options.mirror
def command(
    source: str, runs: int | None, seed: int | None, assignments: tuple[str, ...], dry_run: bool, **how: Any
) -> None:
    """Do a suite's runs. Repeating the command does only what is missing.

    Exits with 3 if any run failed.
    """
    from gpbench.runner.study import Options, run_study
    from gpbench.suites.loader import load_suite, parse_setting
    from gpbench.system.signals import Interrupted

    suite = load_suite(source, runs=runs, seed=seed, settings=dict(map(parse_setting, assignments)))
    how |= {kind: options.names(how[kind], getattr(suite, kind)) for kind in ("problems", "methods")}
    how["redo"] = options.names(how["redo"], suite.methods)
    chosen = Options(**how)
    if dry_run:
        _dry_run(suite, chosen)
        return
    try:
        failed = run_study(suite, chosen)
    except Interrupted as stop:
        click.echo(str(stop), err=True)
        sys.exit(128 + stop.signal_number)
    _close(chosen.path(suite), failed, is_shard=chosen.shard is not None)


def _close(path: Path, failed: int, is_shard: bool) -> None:
    if sys.stdout.isatty() and not is_shard:
        from gpbench.report.sections.summary import summarise_file

        click.echo("\n".join(summarise_file(path)))
    quoted = options.quoted(path)
    if failed:
        remedy = f"`gpbench status {quoted}` says why; --retry-failed repeats them"
        click.echo(f"{failed:,} of the runs failed: {remedy}.", err=True)
        sys.exit(3)
    step = "gpbench merge, once all shards are done" if is_shard else f"gpbench report {quoted}"
    click.echo(f"Next: {step}", err=True)


def _dry_run(suite: "Suite", chosen: "Options") -> None:
    from gpbench.runner.forecast import estimate
    from gpbench.runner.study import announce
    from gpbench.system.processes import available_cores

    plan = chosen.plan(suite)
    announce(plan, suite, chosen)
    trials = estimate(plan)
    if trials:
        rows = [(b.problem, b.method, len(b.runs), options.duration(seconds), note) for b, seconds, note in trials]
        options.print_table(["Problem", "Method", "Runs", "CPU time", "Note"], rows, "llrrl")
    total, jobs = sum(trial.seconds for trial in trials), min(chosen.jobs or available_cores(), max(plan.missing, 1))
    click.echo(
        f"\n{plan.missing:,} of {plan.planned:,} runs to do: about {options.duration(total)} of CPU time, "
        f"or {options.duration(total / jobs)} on {jobs} of this machine's cores."
    )
