"""What each stage of the default method is worth: the laws that the search recovers without it, on one seed.

The laws are the odd-numbered ones, at no more than a CPU second each. The wide laws are a plane and a product of many
columns. `groups` is left out, as it needs units.
"""

from benchmarks.laws import NESTED, problems_of, solved
from benchmarks.measure import show
from gpbench.algorithms.laws.method import Laws
from gpbench.datasets.definitions import FormulaProblem
from gpbench.datasets.problem import Problem, prepare
from gpbench.judge.verdict import recovered

SECONDS = 1


def wide_laws() -> list[Problem]:
    names = [f"x{i}" for i in range(60)]
    plane = " + ".join(f"{1.3 + i / 7} * {name}" for i, name in enumerate(names[:40]))
    product = " * ".join(f"{name}**{(1, -1, 2, 0.5)[i % 4]}" for i, name in enumerate(names[:14]))
    rows = {"points": 500, "range": [0.5, 3]}
    shape = {"variables": names, "train": rows, "test": rows}
    return [prepare(law, FormulaProblem.check({"formula": law} | shape)) for law in (plane, product)]


def main() -> None:
    tables = {"Nested": problems_of(NESTED)[::2], "Feynman": problems_of("feynman")[::2], "Wide": wide_laws()}
    lines = []
    for without in ("nothing", *(stage for stage in Laws().stages if stage != "groups")):
        method = Laws(stages=[stage for stage in Laws().stages if stage != without], time_limit=SECONDS)
        counts = [sum(recovered(solved(law, method)[0], law) == "yes" for law in laws) for laws in tables.values()]
        lines.append([without, *counts])
    show(["Without", *(f"{name}, of {len(laws)}" for name, laws in tables.items())], lines)
