"""A catalog problem's data, outside any study."""

from pathlib import Path

import numpy as np

from gpbench.datasets.catalog.problems import find, problem_table
from gpbench.datasets.definitions import read_definition
from gpbench.datasets.problem import prepare
from gpbench.datasets.sample import Dataset
from gpbench.errors import GpbenchError
from gpbench.system.outputs import Output, write_outputs


def load_dataset(name: str) -> Dataset:
    """Return `(X, y, variables, target)`: all of a published dataset, or a synthetic problem's first training set."""
    name, _ = find(name)
    problem = prepare(name, read_definition(problem_table(name)))
    return problem.table or problem.sets(0, 0)["train"]


def write_sets(name: str, seed: int, folder: Path) -> list[Path]:
    name, entry = find(name)
    if entry.sources:
        raise GpbenchError(f"{name} is real data and cannot be generated; use `gpbench datasets fetch {name}`")
    definition = read_definition(problem_table(name))
    sets = {f"{split}.csv": rows for split, rows in prepare(name, definition).sets(seed, 0).items()}
    write_outputs([Output(folder, "sets", {file: _csv(rows) for file, rows in sets.items()})])
    return [folder / file for file in sets]


def _csv(rows: Dataset) -> bytes:
    lines = [[*rows.variables, rows.target], *np.column_stack([rows.X, rows.y]).tolist()]
    return "".join(",".join(map(str, line)) + "\n" for line in lines).encode()
