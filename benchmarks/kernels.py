"""The evaluator and the gradient kernel alone, in billions of operations on one row a second.

Executed operations are the steps that ran, the losses' included. Equivalent operations are the function
nodes that evaluating every tree alone would have computed.
"""

import numpy as np

from benchmarks.measure import gecco, gecco_method, last_generation, least_seconds, show
from gpbench.engine.data import Data
from gpbench.engine.forest import Forest
from gpbench.engine.machine import Machine
from gpbench.engine.objective import Objective
from gpbench.engine.random import Random
from gpbench.engine.tuning.descent import GradientDescent
from gpbench.engine.tuning.tape import Tape
from gpbench.search.internal.grove import Grove

ROWS = 1024


def _evaluator(label: str, forest: Forest, data: Data, trees: np.ndarray) -> list[object]:
    machine = Machine(forest, data)
    seconds = least_seconds(lambda: Objective(machine).score(trees))  # a new objective remembers no fitness
    tally = machine.count_operations()
    Objective(machine).score(trees)
    equivalent = int((forest.sizes(trees) // 2).sum())
    return [label, tally.total() * data.rows / seconds / 1e9, equivalent * data.rows / seconds / 1e9]


def main() -> None:
    # With so many variables, hardly any two trees have a subtree in common. It also keeps operands out of L1.
    rng = np.random.default_rng(0)
    data = Data(rng.normal(size=(ROWS, 200)), rng.normal(size=ROWS))
    grove = Grove(data, [f"x{i}" for i in range(200)], gecco_method("GP", constant_probability=0.2))
    forest, unrelated = grove.forest, grove.breeder(grove.settings, Random(0)).ramped(1024, 5, 6)
    last, _ = last_generation(gecco_method("GP"), gecco("concrete")["train"], 0)
    rows = [
        _evaluator("unrelated random trees", forest, data, unrelated),
        _evaluator("a last generation on Concrete", last._grove.forest, last._grove.data, last._roots),
    ]
    show(["Evaluator", "Executed", "Equivalent"], rows)

    machine = Machine(forest, data)
    tape = Tape(Objective(machine))
    constants = sum(len(forest.tree(root).constants) for root in unrelated)
    forward = least_seconds(lambda: Objective(machine).score(unrelated))
    gradient = least_seconds(lambda: [tape.gradient(root) for root in unrelated])
    steps = GradientDescent(tape, 3, 0.5).tune(unrelated)[1] / 2
    step = least_seconds(lambda: GradientDescent(tape, 3, 0.5).tune(unrelated)) / steps  # a new one remembers nothing
    per_tree = forward / len(unrelated)
    print(
        f"The random trees have {forest.sizes(unrelated).mean():.0f} nodes "
        f"and {constants / len(unrelated):.0f} constants on average.\n"
    )
    show(
        ["Gradient kernel", "Microseconds", "Evaluations of the tree"],
        [
            ["one tree's whole gradient", 1e6 * gradient / len(unrelated), gradient / forward],
            ["one step of descent: a derivative and a trial", 1e6 * step, step / per_tree],
        ],
    )
