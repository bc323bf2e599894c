"""What the benchmarks share."""

import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import count, takewhile
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import psutil
from tabulate import tabulate

from gpbench.algorithms.gp import evolution
from gpbench.algorithms.gp.evolution import GP
from gpbench.datasets.problem import prepare
from gpbench.datasets.sample import Dataset
from gpbench.search import Objective, Run, Trees
from gpbench.suites.loader import load_suite


def show(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    print(tabulate(list(rows), header, tablefmt="pipe", floatfmt=".3g", intfmt=","), end="\n\n", flush=True)


def gecco(problem: str, run: int = 0) -> dict[str, Dataset]:
    return prepare(problem, load_suite("gecco2023").problems[problem]).sets(0, run)


def gecco_method(name: str, **changes: Any) -> GP:
    method = load_suite("gecco2023", settings=changes).methods[name]
    assert isinstance(method, GP)
    return method


def last_generation(
    method: GP, train: Dataset, seed: int, watch: Callable[[Trees, Objective], object] = lambda *_: None
) -> tuple[Trees, Objective]:
    """Do a run of the built-in GP, and show `watch` each population just before it is scored."""
    score, latest = evolution._score, []

    def watched(run: Run, trees: Trees, objective: Objective, *others: Any) -> Any:
        watch(trees, objective)
        scored = score(run, trees, objective, *others)
        latest[:] = [(scored[0], objective)]
        return scored

    with patch.object(evolution, "_score", watched):
        method.solve(train.X, train.y, train.variables, seed)
    return latest[0]


def least_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        started = time.thread_time()
        work()
        times.append(time.thread_time() - started)
    return min(times)


class Usage(NamedTuple):
    seconds: float  # on the clock
    main_mb: float  # peak resident memory
    worker_mb: float


def command(*arguments: object) -> Usage:
    """Run gpbench, and watch it and its workers. Linux only."""
    started, peaks = time.perf_counter(), {}
    process = psutil.Popen(
        [sys.executable, "-m", "gpbench", *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    members: list[psutil.Process] = []
    for tick in takewhile(lambda _: process.poll() is None, count()):
        with suppress(psutil.Error, OSError):
            if tick % 10 == 0:  # finding the children reads all of /proc, which would take a core from the study
                members = [process, *process.children()]
            for member in members:
                # The kernel's own high-water mark, so that polling cannot miss a peak. It restarts at exec.
                if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{member.pid}/status").read_text()):
                    peaks[member.pid] = int(found[1]) * 1024 / 1e6
        time.sleep(0.05)
    if process.returncode:
        raise SystemExit(process.stderr.read().decode())
    return Usage(time.perf_counter() - started, peaks.pop(process.pid), max(peaks.values(), default=0))
