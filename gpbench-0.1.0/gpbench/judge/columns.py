"""What the judge adds to a run's row."""

from collections.abc import Mapping
from typing import Any

from gpbench.datasets.problem import Problem
from gpbench.judge.algebra import simplified_size
from gpbench.judge.srbench import recovered_srbench
from gpbench.judge.verdict import NO, recovered
from gpbench.models.model import Model


def judged(run: Mapping[str, Any], problem: Problem) -> dict[str, Any]:
    """The columns that apply to this run. A regressor that gives no formula gets none."""
    if run["status"] != "ok":
        return {"recovered": NO, "recovered_srbench": NO} if problem.truth else {}
    if not run.get("model"):
        return {}
    model = Model.parse(run["model"], problem.variables)
    return {
        "recovered": recovered(model, problem),
        "recovered_srbench": recovered_srbench(model, problem, run["test_r2"]),
        "simplified_size": simplified_size(model),
    }
