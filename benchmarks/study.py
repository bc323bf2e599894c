"""Start-up, and the whole CEC 2015 study on all cores."""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import command, show


def _help_seconds() -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-m", "gpbench", "--help"], stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started


def main() -> None:
    with TemporaryDirectory() as folder:
        table, out = Path(folder, "table.csv"), Path(folder, "results.h5")
        X = np.random.default_rng(0).random((1000, 10))
        y = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]
        np.savetxt(table, np.column_stack([X, y]), delimiter=",", header=",".join("abcdefghijy"))
        usages = {
            "fit, 1,000 rows by 10 columns": command(
                "fit", table, "--target", "y", "--out", Path(folder, "model.json")
            ),
            "run --suite cec2015": command("run", "--suite", "cec2015", "--out", out),
            "report, on that study": command("report", out),
        }
    rows = [
        ["--help", np.median([_help_seconds() for _ in range(9)])],
        *([name, *usage] for name, usage in usages.items()),
    ]
    show(["Command", "Seconds", "Main MB", "Worker MB"], rows)
