"""A table's rows in an order of their own, which of them are copies, and which columns lie far from zero."""

import numpy as np
from numpy.typing import NDArray

from gpbench.engine.arrays import Floats, Indices
from gpbench.fitting.result import Measurements

_FAR = 5.0  # times its range; further from 0, as years are, a column's own zero tells nothing about its law


def take(rows: Measurements, which: NDArray[np.integer]) -> Measurements:
    weights = None if rows.weights is None else rows.weights[which]
    return Measurements(rows.X[which], rows.y[which], weights, rows.row_numbers[which])


def in_order(rows: Measurements) -> Measurements:
    """Sorted by their values, so that the order in which they came changes nothing."""
    last_keys = [rows.y] if rows.weights is None else [rows.weights, rows.y]
    return take(rows, np.lexsort([*last_keys, *rows.X.T[::-1]]))


def originals_of(X: Floats, y: Floats) -> Indices:
    """A number for each row, counted from 0, which it shares with its copies."""
    return np.unique(np.column_stack([X, y]) + 0.0, axis=0, return_inverse=True)[1].ravel()  # -0 is a copy of 0


def is_far_from_zero(column: Floats) -> bool:
    return bool(0 < _FAR * np.ptp(column) < np.abs(column).min())
