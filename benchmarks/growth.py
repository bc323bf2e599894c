"""How time and memory grow. Plain GP for 10 generations on 10 columns, through the command line."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measure import Usage, command, show
from gpbench import read_results

FORMULA = """
formula = "10 * sin(a * b) + 20 * (c - 0.5)**2 + 10 * d + 5 * e"
variables = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"]
train = {{ points = {rows}, range = [0, 1] }}
test = {{ points = 100, range = [0, 1] }}
"""


def study(folder: Path, problem: str, method: str = "", *flags: object) -> tuple[float, Usage]:
    suite, out = folder / "suite.toml", folder / "results.h5"
    suite.write_text(f"runs = 1\n[gp]\ngenerations = 10\n[methods.GP]\n{method}\n[problems.friedman]\n{problem}")
    out.unlink(missing_ok=True)
    usage = command("run", "--suite", suite, "--out", out, *flags)
    return read_results(out)["seconds"].mean(), usage


def main() -> None:
    with TemporaryDirectory() as name:
        folder, rows = Path(name), []
        for size, population in [*((10**power, 1024) for power in range(2, 7)), (1000, 10240), (10**4, 10240)]:
            runs = 10 if size * population < 2e7 else 2 if size < 10**6 else 1
            seconds, usage = study(
                folder, FORMULA.format(rows=size), f"population = {population}", "--runs", runs, "--jobs", 1
            )
            rows.append([size, population, seconds, 1e9 * seconds / (size * population * 11), usage.worker_mb])
        show(["Rows", "Population", "Seconds", "ns a row and tree", "Worker MB"], rows)

        np.savetxt(
            folder / "big.csv",
            np.random.default_rng(0).random((10**6, 11)),
            "%.6f",
            ",",
            header=",".join("abcdefghijy"),
        )
        table, brief = 'file = "big.csv"\ntarget = "y"', "generations = 1\n"
        cases = {"no tuning": brief, "Levenberg-Marquardt": brief + 'tuning = { optimizer = "lm", top = 0.01 }'}
        usages = {label: study(folder, table, method)[1] for label, method in cases.items()}
        show(
            ["A CSV of 1,000,000 rows (88 MB as numbers)", "Worker MB", "Main MB"],
            [[k, round(u.worker_mb), round(u.main_mb)] for k, u in usages.items()],
        )

        flags = FORMULA.format(rows=1000), "generations = 100", "--runs", 60
        clocks = [study(folder, *flags, "--jobs", jobs)[1].seconds for jobs in (1, 2)]
        show(
            ["Workers", "Seconds for 60 runs", "Speed-up"],
            [[jobs, t, clocks[0] / t] for jobs, t in enumerate(clocks, 1)],
        )
