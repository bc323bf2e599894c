"""Test rows that are copies of training rows. A model that only remembers gets them right."""

from dataclasses import replace

import numpy as np

from gpbench.datasets.definitions import Definition, FormulaProblem
from gpbench.datasets.problem import Problem
from gpbench.engine.arrays import Floats
from gpbench.errors import GpbenchError
from gpbench.wording import some

# Remembering a smaller share of the test rows lowers their RMSE by about 1% or less.
NOTABLE_SHARE = 0.02

# A small table's share varies from split to split, so runs are pooled until they have this many test rows.
_ENOUGH_ROWS = 1000
_MOST_RUNS = 30


def count_repeats(train: tuple[Floats, Floats], test: tuple[Floats, Floats]) -> int:
    """Each set is its inputs and its targets. A second measurement at the same inputs is no copy."""
    seen = set(_rows(*train))
    return sum(row in seen for row in _rows(*test))


def _rows(inputs: Floats, targets: Floats) -> list[bytes]:
    table = np.column_stack([inputs, targets]) + 0.0  # which gives −0 the bytes of 0
    return [row.tobytes() for row in table]


def repeated_share(problem: Problem, seed: int) -> float:
    """The share of the test rows that repeat a training row in a study's first runs, or 0 if it is not notable.

    It does not depend on how many runs are asked for, so all shards of a study agree on it.
    """
    if _draws_real_numbers(problem.definition):
        return 0.0
    # Added noise would hide that two rows are one.
    clean = replace(problem, definition=problem.definition.replaced(noise=0.0))
    folds = problem.definition.folds or 1
    repeated = tested = 0
    for run in range(_MOST_RUNS):
        if tested >= _ENOUGH_ROWS and run >= folds:
            break
        try:
            sets = clean.sets(seed, run)
        except GpbenchError:  # the run itself fails, and says why
            continue
        train, test = sets["train"], sets["test"]
        repeated += count_repeats((train.X, train.y), (test.X, test.y))
        tested += len(test.y)
    share = repeated / max(tested, 1)
    return share if share >= NOTABLE_SHARE else 0.0


def _draws_real_numbers(definition: Definition) -> bool:
    """Such rows never repeat, and to draw them for every problem would hold up the start of a large study."""
    if not isinstance(definition, FormulaProblem) or definition.train.step:
        return False
    return any(definition.train.distribution_of(name) != "integer" for name in definition.variables)


def repeats_warning(shares: dict[str, float]) -> str:
    """For a study, from the `repeated_share` of each problem that has one."""
    worst_first = sorted(shares, key=lambda name: -shares[name])
    places = some([f"{name} ({shares[name]:.0%})" for name in worst_first])
    return f"Test rows repeat training rows on {places}, so test errors there reward a model that only remembers."
