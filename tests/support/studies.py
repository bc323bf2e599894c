"""Made-up results with known answers."""

from pathlib import Path

import numpy as np

from gpbench import load_suite
from gpbench.datasets.problem import prepare
from gpbench.results.hdf5 import to_frame
from gpbench.results.store import Results
from gpbench.results.study import Request
from gpbench.runner.plan import describe

FORMULA = """
formula = "x"
variables = ["x", "=1+1 $y_%"]
train = { points = 2, range = [0, 1] }
test = { points = 2, range = [0, 1] }
"""


def study(errors, extra=""):
    """`errors` has, by problem and method, each run's RMSE on both sets, or None for a failed run."""
    methods = list(dict.fromkeys(method for cells in errors.values() for method in cells))
    tables = [f"[methods.'{name}']" for name in methods] + [f"[problems.'{name}']\n{FORMULA}" for name in errors]
    Path("made-up.toml").write_text("\n".join([*tables, extra]))
    suite, rows = load_suite("made-up.toml"), []
    for problem, cells in errors.items():
        for method, values in cells.items():
            for run, rmse in enumerate(values):
                rows.append(
                    {"problem": problem, "method": method, "run": run, "status": "failed" if rmse is None else "ok"}
                )
                if rmse is not None:
                    scores = {"mse": rmse * rmse, "rmse": rmse, "r2": 1 - rmse * rmse, "pearson_r2": 1 / (1 + rmse)}
                    rows[-1] |= {
                        f"{split}_{name}": value for split in ("train", "test") for name, value in scores.items()
                    }
                    history = np.full((3, 5), min(rmse, 1e30), np.float32)
                    rows[-1] |= {"model": "aq(x, 2.5 * `=1+1 $y_%`)", "size": 5, "seconds": 0.5, "history": history}
    runs = max(len(values) for cells in errors.values() for values in cells.values())
    problems = {name: prepare(name, definition) for name, definition in suite.problems.items()}
    return Results(
        describe(suite, problems, [Request(problems=list(errors), methods=methods, runs=runs)]), to_frame(rows)
    )
