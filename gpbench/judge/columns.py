"""What the judge adds to a run's row."""

from collections.abc import Mapping
from typing import Any

from gpbench.datasets.problem import Problem
from gpbench.judge.size import size_as_searched
from gpbench.judge.srbench import recovered_srbench
from gpbench.judge.verdict import MISMATCH, NO, recovered
from gpbench.models.model import Model
from gpbench.results.hdf5 import JUDGE_VERSION, JUDGED, VERDICTS


def judged(run: Mapping[str, Any], problem: Problem, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The judge's columns for a run of a method with these settings. Those that do not apply are blank."""
    return JUDGED | _findings(run, problem, settings) | {"judge_version": JUDGE_VERSION}


def _findings(run: Mapping[str, Any], problem: Problem, settings: Mapping[str, Any]) -> dict[str, Any]:
    if run["status"] != "ok":
        return dict.fromkeys(VERDICTS, NO) if problem.truth else {}
    if run.get("mismatched_formula"):
        return dict.fromkeys(VERDICTS, MISMATCH) if problem.truth else {}
    if not run.get("model"):
        return {}
    model = Model.parse(run["model"], problem.variables)
    return {
        "recovered": recovered(model, problem),
        "recovered_srbench": recovered_srbench(model, problem, run["test_r2"]),
        "simplified_size": size_as_searched(model, settings),
    }
