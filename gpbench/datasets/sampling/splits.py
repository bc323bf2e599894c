"""Which of a table's rows a run trains, validates and tests on."""

import math
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from gpbench.datasets.definitions import Definition, FormulaProblem, Splitting, TableProblem
from gpbench.engine.random import Random
from gpbench.errors import GpbenchError


def split_rows(definition: Definition, rows: int, seed: int, fold: int) -> dict[str, NDArray[np.intc]]:
    """Training rows come first, then validation rows, then test rows, so that validating changes no test set."""
    in_order = isinstance(definition, Splitting) and definition.split == "order"
    order = np.arange(rows, dtype=np.intc) if in_order else Random(seed).permutation(rows)
    if definition.folds:
        # The fold moves to the end, so each fold validates on the rows before it.
        order = np.roll(order, -_fold_start(rows, definition.folds, fold + 1))
    test = rows - _test_rows(definition, rows, fold)
    validation = test - _share(definition.validation_fraction, rows)
    train = order[:validation][: _most(definition)][: definition.train_rows]
    parts = {"train": train, "validation": order[validation:test], "test": order[test:]}
    return {name: part for name, part in parts.items() if len(part)}


def check_rows(definition: Definition, rows: int) -> None:
    folds = definition.folds
    if folds and folds > rows:
        raise GpbenchError(f"{rows} rows cannot make {folds} folds; add rows or lower folds")
    test = _test_rows(definition, rows, (folds or 1) - 1)  # no fold is larger than the last
    train = rows - test - _share(definition.validation_fraction, rows)
    if train <= 0:
        keys = ["test_fraction"] if test and not folds else []
        if definition.validation_fraction:
            keys.append("validation_fraction")
        raise GpbenchError(f"{rows} rows leave none for training; add rows or lower {' or '.join(keys)}")
    train = min(train, _most(definition) or train)
    if definition.train_rows and definition.train_rows > train:
        cause = "max_train_rows is" if train == _most(definition) else "the rows left for training are"
        raise GpbenchError(f"train_rows is {definition.train_rows:,}, but {cause} {train:,}; lower train_rows")


def _most(definition: Definition) -> int | None:
    return definition.max_train_rows if isinstance(definition, Splitting) else None


def _test_rows(definition: Definition, rows: int, fold: int) -> int:
    if definition.folds:
        return _fold_start(rows, definition.folds, fold + 1) - _fold_start(rows, definition.folds, fold)
    if isinstance(definition, FormulaProblem) or (isinstance(definition, TableProblem) and definition.test_file):
        return 0
    return _share(definition.test_fraction, rows)


def _fold_start(rows: int, folds: int, fold: int) -> int:
    return rows * fold // folds


def _share(fraction: float | None, rows: int) -> int:
    """In exact decimals, so that a tenth of 30 rows is 3."""
    return math.ceil(Fraction(repr(fraction or 0)) * rows)
