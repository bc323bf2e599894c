"""Runs a study: plans it, dispatches what is missing, and saves runs as they finish."""

import logging
import os
import shlex
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from gpbench.errors import GpbenchError
from gpbench.results import store
from gpbench.runner.dispatch import dispatch
from gpbench.runner.execute import Row
from gpbench.runner.executor import Executor
from gpbench.runner.local import LocalExecutor
from gpbench.runner.overdue import Watch
from gpbench.runner.plan import Plan, make_plan
from gpbench.runner.revision import typed
from gpbench.suites.loader import load_suite
from gpbench.suites.suite import Suite, choose
from gpbench.system.processes import available_cores
from gpbench.system.signals import Interrupted, noted_signals

log = logging.getLogger(__name__)

SAVE_SECONDS = 2.0
_MOST_NAMED = 10  # overdue runs, or reasons for failing; `status` has the rest


@dataclass(frozen=True)
class Options:
    """How to run a suite. None of this changes a run's result."""

    out: Path | None = None
    problems: Iterable[str] | None = None
    methods: Iterable[str] | None = None
    jobs: int | None = None
    shard: tuple[int, int] | None = None
    scheduler: str | None = None
    retry_failed: bool = False
    redo: Iterable[str] | None = None

    def path(self, suite: Suite) -> Path:
        shard = ".{}-of-{}".format(*self.shard) if self.shard else ""
        return self.out or Path("results", f"{suite.name}{shard}.h5")

    def plan(self, suite: Suite) -> Plan:
        chosen = suite.narrowed(self.problems, self.methods)
        redo = self.redone(suite)
        return make_plan(suite, chosen, self.path(suite), self.shard or (1, 1), self.retry_failed, redo)

    def redone(self, suite: Suite) -> list[str]:
        names = [*choose(suite.methods, self.redo or (), "method", suite.grids)]
        chosen = suite.narrowed(self.problems, self.methods).methods
        if left_out := [name for name in names if name not in chosen]:
            raise GpbenchError(f"--redo names {', '.join(left_out)}, which --methods leaves out; name it in both")
        return names

    def executor(self) -> Executor:
        if self.scheduler is None:
            return LocalExecutor(self.jobs)
        from gpbench.runner.cluster import DaskExecutor

        return DaskExecutor(self.scheduler)


def run(
    suite: Suite | str | os.PathLike[str],
    *,
    out: str | os.PathLike[str] | None = None,
    problems: Iterable[str] | None = None,
    methods: Iterable[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    redo: Iterable[str] | None = None,
) -> Path:
    """Do the suite's missing runs, as `gpbench run` does, and return the results file.

    A run that fails is stored with the status `failed`, and does not raise.
    """
    if jobs is not None and jobs < 1:
        raise GpbenchError(f"jobs must be at least 1, not {jobs}")
    loaded = suite if isinstance(suite, Suite) else load_suite(suite)
    problems, methods, redo = (x if x is None or isinstance(x, str) else [*x] for x in (problems, methods, redo))
    options = Options(None if out is None else Path(out), problems, methods, jobs, scheduler=scheduler, redo=redo)
    run_study(loaded, options)
    return options.path(loaded)


def run_study(suite: Suite, options: Options) -> int:
    """Return how many of the requested runs stand as failed."""
    path = options.path(suite)
    options.redone(suite)  # a misspelt name should leave no folder behind
    with store.writing(path) as writer:
        plan = options.plan(suite)
        announce(plan, suite, options, _revise(plan, writer))
        log.info(f"{suite.name}: {plan.missing:,} runs to do, {plan.planned - plan.missing:,} already in {path}")
        if not plan.batches:
            if writer.has_parts() or plan.redescribes:
                writer.compact(plan.study)
            return plan.failed
        with closing(options.executor()) as executor:
            if options.scheduler is None:  # cores that would have no run go to the others as threads
                threads = max(1, min(executor.capacity(alone=False), available_cores()) // plan.missing)
                plan = replace(plan, batches=[replace(batch, threads=threads) for batch in plan.batches])
            # Writing now shows a full disk or a bad path before any work is spent, and tells `status` the new plan.
            if plan.stored is None or any(plan.stored.conflicts(plan.study)):
                writer.compact(plan.study)
            elif plan.redescribes:
                writer.add(plan.study, [])
            watch = Watch(path)
            try:
                failed = _collect(plan, executor, writer, watch)
            except Interrupted as stop:
                message = f"{stop} in {store.whereabouts(path)}. Repeat the command to go on."
                for run in watch.overdue[:_MOST_NAMED]:
                    message += f"\n{run.name()}, had been going for {run.seconds:.0f} s."
                raise Interrupted(stop.signal_number, message) from None
        writer.compact(plan.study)
    return plan.failed + failed


def _revise(plan: Plan, writer: store.Writer) -> Path | None:
    """One write does it all, so a kill leaves the file either as it was or revised. Return the backup, if any."""
    if not plan.revision:
        return None
    stored = writer.settled()
    backup = writer.back_up() if any(plan.revision.removed.values()) else None
    writer.replace(plan.revision.applied(stored))
    return backup


def announce(plan: Plan, suite: Suite, options: Options, backup: Path | None = None) -> None:
    """Say what becomes of the stored methods."""
    for line in plan.revision.news(backup):
        log.warning("%s", line)
    if plan.stored is None:
        return
    path, redone = shlex.quote(str(options.path(suite))), {name.casefold() for name in plan.revision.removed}
    same = [name for name in options.redone(suite) if name in plan.stored.suite.methods]
    if same := [name for name in same if name.casefold() not in redone]:
        log.info("The stored runs of %s are of the present code and settings, so they stay.", ", ".join(same))
    if options.shard and plan.revision.renames and plan.missing:
        log.warning("Shards are dealt by name, so this one may now repeat runs of another; run every shard again.")
    if gone := [name for name in plan.study.suite.methods if name not in suite.methods]:
        log.warning(
            "%s also holds %s, which this suite lacks. `gpbench drop %s --methods %s` removes that, keeping a backup; "
            "`gpbench report %s --methods %s` leaves it out of a report.",
            *(options.path(suite), ", ".join(gone), path, typed(gone)),
            *(path, typed([name for name in plan.study.suite.methods if name not in gone])),
        )


def _collect(plan: Plan, executor: Executor, writer: store.Writer, watch: Watch) -> int:
    unsaved: list[Row] = []
    reasons: set[str] = set()
    saved_at, failed, done = time.monotonic(), 0, plan.planned - plan.missing
    with noted_signals() as stop, tqdm(total=plan.planned, initial=done, unit="run", smoothing=0, disable=None) as bar:
        try:
            for rows in dispatch(plan.batches, plan.problems, executor, watch.look_at):
                watch.note_finished(rows)
                unsaved += rows
                done += len(rows)
                bar.update(len(rows))
                for row in (row for row in rows if row["status"] != "ok"):
                    failed += 1
                    if row["reason"] not in reasons and len(reasons) < _MOST_NAMED:
                        reasons.add(row["reason"])
                        bar.clear()
                        log.warning("%(method)s on %(problem)s, run %(run)d, failed: %(reason)s", row)
                if stop.first:
                    raise Interrupted(stop.first, f"Stopped with {done:,} of {plan.planned:,} runs saved")
                if unsaved and time.monotonic() > saved_at + SAVE_SECONDS:
                    writer.add(plan.study, unsaved)
                    unsaved, saved_at = [], time.monotonic()
                    if writer.crowded():
                        writer.compact(plan.study)
        finally:
            if unsaved:
                writer.add(plan.study, unsaved)
    return failed
