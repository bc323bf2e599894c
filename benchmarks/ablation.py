"""What each stage of the default method is worth: the search without it, on one seed.

Laws get at most 2 CPU seconds a fit. They are the half of the Feynman equations that the method was not developed on,
and curves of one variable that it was. The tables are odd-numbered PMLB sets, with default settings.
"""

import numpy as np

from benchmarks.measure import show
from gpbench import Model, load_suite
from gpbench.algorithms.laws.method import Laws
from gpbench.algorithms.laws.settings import STAGES
from gpbench.datasets.definitions import FormulaProblem
from gpbench.datasets.problem import Problem, prepare
from gpbench.judge.verdict import recovered

SECONDS = 2
CURVES = (
    "5 * exp(-3.1 * exp(-0.7 * x))",
    "4.7 * (1 - exp(-0.6 * (x - 2.2)))**2",
    "3.2 * exp(-0.21 * x) + 1.1 * exp(-2.3 * x)",
    "1 - exp(-(x / 3)**1.7)",
    "7 * exp(-(x - 3.3)**2 / 1.7) + 0.4",
)
TABLES = ("pmlb:581_fri_c3_500_25", "pmlb:583_fri_c1_1000_50", "pmlb:537_houses")
FOR_TABLES = ("edits", "evolution", "ramps")


def fitted(problem: Problem, without: str, time_limit: float | None) -> tuple[Model, float]:
    sets, method = problem.sets(0, 0), Laws(stages=[s for s in STAGES if s != without], time_limit=time_limit)
    train, test = sets["train"], sets["test"]
    model = Model(method.solve(train.X, train.y, train.variables, 0).best.model, train.variables)
    return model, 1 - np.mean((model.predict(test.X) - test.y) ** 2) / test.y.var()


def main() -> None:
    rows = {"points": 200, "range": [0.1, 8]}
    shape = {"variables": ["x"], "train": rows, "test": rows}
    curves = [prepare(law, FormulaProblem.check({"formula": law} | shape)) for law in CURVES]
    feynman = [prepare(*item) for item in list(load_suite("feynman").problems.items())[1::2]]
    tables = [prepare(name, load_suite("srbench").problems[name]) for name in TABLES]
    lines = []
    for without in ("nothing", *STAGES):
        line: list[object] = [without]
        for laws in (feynman, curves):
            if without not in ("evolution", "ramps"):  # they wait until a search has found no law
                line.append(sum(recovered(fitted(law, without, SECONDS)[0], law) == "yes" for law in laws))
            else:
                line.append(None)
        lines.append(
            line + [fitted(table, without, None)[1] for table in tables if without in ("nothing", *FOR_TABLES)]
        )
    show(["Without", f"Feynman, of {len(feynman)}", f"Curves, of {len(curves)}", *TABLES], lines)
