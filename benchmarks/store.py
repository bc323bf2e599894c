"""The runner's cost a run, and commands on 100,000 stored runs.

The stored runs are copies of real runs of cec2015, renumbered, with noise on their errors and histories.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.measure import command, show
from gpbench import read_results
from gpbench.results import store

RUNS, REAL = 1430, 5  # of each of the 70 cells


def main() -> None:
    with TemporaryDirectory() as folder:
        out = Path(folder, "trivial.h5")
        trivial = "--set", "population=2", "--set", "generations=0", "--methods", "GP"
        usage = command("run", "--suite", "cec2015", *trivial, "--runs", 3000, "--jobs", 1, "--out", out)
        runs = read_results(out)
        cost = 1e3 * (usage.seconds - runs["seconds"].sum()) / len(runs)
        print(
            f"All but the search (start-up, sampling, scoring, messages, storing): "
            f"{cost:.2f} ms a run, over {len(runs):,} runs.\n"
        )

        out = Path(folder, "big.h5")
        study = "run", "--suite", "cec2015", "--out", out, "--runs"
        command(*study, REAL)
        real = store.read(out)
        copies = pd.concat(real.runs.assign(run=real.runs["run"] + start) for start in range(0, RUNS, REAL))
        rng = np.random.default_rng(0)
        errors = [name for name in copies if name.endswith(("mse", "r2"))]
        copies[errors] *= rng.uniform(0.5, 1, copies[errors].shape)
        copies["history"] = [history * np.float32(rng.uniform(0.5, 1)) for history in copies["history"]]
        with store.writing(out) as writer:
            writer.replace(store.Results(real.study, store.combine(real.study, [copies])))
        command(*study, RUNS)
        usages = {
            "status": command("status", out),
            "run, with nothing missing": command(*study, RUNS),
            "run, adding one run": command(*study, RUNS + 1, "--problems", "f1-20", "--methods", "GP"),
            "report": command("report", out),
        }
        print(f"{len(copies):,} runs take {out.stat().st_size / 1e6:.0f} MB.\n")
        show(
            ["Command", "Seconds", "MB"],
            [[name, usage.seconds, round(usage.main_mb)] for name, usage in usages.items()],
        )
