"""This checkout against an earlier release, by their commands. The two take turns, a few runs at a time.

"Times as fast" is the release's seconds over ours. For runs, those are the stored CPU seconds of the searches.
Where the bits differ, the test errors are compared by Wilcoxon's signed-rank test, on the same splits.
"longer" tunes on a sample too, and has half as many generations again as the release.
"""

import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.stats import wilcoxon

from benchmarks.measure import show
from benchmarks.tuned_runs import SAMPLE
from gpbench import read_results

SEEDS, AT_A_TIME = 30, 5
CEC_RUNS, CEC_TURNS = 100, 2
STARTS = 15

SUITE = """
[gp]
fitness = "correlation"
scaling = "final"
scaling_fit = "ridge"

[methods]
{methods}

[problems]
{problems}
"""
# The settings of tuned_runs.py, and those of the preset `nsga2` for a fixed number of generations.
TUNED = "generations = 5, weight_probability = 1, max_length = 400, max_depth = 11, initial_depth = [1, 3]"
NSGA2 = (
    'algorithm = "nsga2", generations = 60, max_evaluations = "none", '
    'fitness = "rmse", scaling = "every", scaling_fit = "least_squares"'
)
# A label, the problems, the settings, and the keys of `tuning`.
WORK = (
    ("GPCorLLS", ("yacht", "concrete"), "generations = 100", ""),
    ("Tuning every tree", ("concrete", "winered", "tower"), TUNED, 'optimizer = "lm", steps = 3'),
    ("NSGA-II with tuning", ("concrete", "winered", "tower"), NSGA2, 'optimizer = "lm", steps = 3, top = 0.25'),
)
PRECISIONS = ("float64", "float32")
DECAY = "t,y\n0,5.02\n1,3.71\n2,2.73\n3,2.05\n4,1.49\n5,1.13\n6,0.82\n7,0.62\n"


def seconds_of(python: str, folder: Path, *arguments: object) -> float:
    """By the wall clock. In another folder than this checkout, each Python imports its own gpbench."""
    started = time.perf_counter()
    done = subprocess.run([python, *map(str, arguments)], cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - started


def methods_of(settings: str, tuning: str, with_sample: bool) -> str:
    variants = {"all": f"{settings}, tuning = {{ {tuning} }}" if tuning else settings}
    if tuning and with_sample:
        variants["sample"] = f"{settings}, tuning = {{ {tuning}, rows = {SAMPLE} }}"
    if settings == NSGA2 and with_sample:  # there a sample gains less in a generation
        variants["longer"] = variants["sample"].replace("generations = 60", "generations = 90")
    return "\n".join(
        f'{variant}-{precision} = {{ {keys}, precision = "{precision}" }}'
        for variant, keys in variants.items()
        for precision in PRECISIONS
    )


def runs_in_turn(pythons: dict[str, str], problem: str, settings: str, tuning: str) -> dict[str, pd.DataFrame]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        for side in pythons:
            methods = methods_of(settings, tuning, with_sample=side == "ours")
            (folder / f"{side}.toml").write_text(SUITE.format(methods=methods, problems=f"{problem} = {{}}"))
        for runs in range(AT_A_TIME, SEEDS + 1, AT_A_TIME):
            for side, python in pythons.items():
                options = "--suite", f"{side}.toml", "--out", f"{side}.h5", "--runs", runs, "--jobs", 1
                seconds_of(python, folder, "-m", "gpbench", "run", *options)
        return {side: read_results(folder / f"{side}.h5").sort_values("run") for side in pythons}


def has_same_bits(old: pd.DataFrame, new: pd.DataFrame) -> bool:
    return all(np.array_equal(old[column], new[column]) for column in ("train_mse", "test_mse", "size", "evaluations"))


def searches(pythons: dict[str, str]) -> None:
    rows = []
    for label, problems, settings, tuning in WORK:
        for problem in problems:
            results = runs_in_turn(pythons, problem, settings, tuning)
            for method, new in results["ours"].groupby("method", observed=True):
                tuned_on, precision = method.split("-")
                old = results["release"][results["release"].method == f"all-{precision}"]
                p = "same bits" if has_same_bits(old, new) else f"{wilcoxon(old.test_rmse, new.test_rmse).pvalue:.2g}"
                times = old.seconds.mean(), new.seconds.mean(), old.seconds.sum() / new.seconds.sum()
                errors = (f"{runs.test_rmse.median():.4g}" for runs in (old, new))
                rows.append([label, problem, tuned_on if tuning else "", precision, *times, *errors, p])
    header = ["Work", "Dataset", "Rows tuned on", "Precision", "Release (s)", "Ours (s)", "Times as fast"]
    show([*header, "Release's median test RMSE", "Ours", "p"], rows)


def cec_study(pythons: dict[str, str], folder: Path) -> list[object]:
    seconds = dict.fromkeys(pythons, 0.0)
    for turn in range(CEC_TURNS):
        for side, python in pythons.items():
            options = "--suite", "cec2015", "--runs", CEC_RUNS, "--out", f"{side}{turn}.h5"
            seconds[side] += seconds_of(python, folder, "-m", "gpbench", "run", *options) / CEC_TURNS
    old, new = (read_results(folder / f"{side}0.h5").sort_values(["problem", "method", "run"]) for side in pythons)
    remark = "same bits" if has_same_bits(old, new) else "OTHER BITS"
    return ["run --suite cec2015", *seconds.values(), seconds["release"] / seconds["ours"], remark]


def small_fit(pythons: dict[str, str], folder: Path) -> list[object]:
    (folder / "decay.csv").write_text(DECAY)
    times = []
    for turn in range(STARTS):
        fit = "-m", "gpbench", "fit", "decay.csv", "--target", "y", "--start", "a*exp(-b*t)", "--out"
        fits = [seconds_of(python, folder, *fit, f"{side}{turn}.json") for side, python in pythons.items()]
        times.append([*fits, seconds_of(sys.executable, folder, "-c", "import numpy, pandas")])
    old, new, imports = np.median(times, axis=0)
    remark = f"{old / imports:.2f} and {new / imports:.2f} times the import of NumPy and pandas"
    return ["fit, two unknowns on eight rows", old, new, old / new, remark]


def main(release: str | None) -> None:
    if release is None:
        print("This part needs --release.")
        return
    pythons = {"release": str(Path(release).absolute()), "ours": sys.executable}
    searches(pythons)
    with TemporaryDirectory() as folder:
        rows = [cec_study(pythons, Path(folder)), small_fit(pythons, Path(folder))]
    show(["Command", "Release (s)", "Ours (s)", "Times as fast", ""], rows)
