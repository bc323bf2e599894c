"""The arrays that cross into the engine."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Roots = NDArray[np.intc]
Indices = NDArray[np.intp]
Token = float | int | str


def row_medians(values: Floats) -> Floats:
    """By NumPy's vectorised sort, which for many short rows is several times as fast as numpy.median."""
    ordered, count = np.sort(values), values.shape[-1]
    return np.asarray((ordered[..., (count - 1) // 2] + ordered[..., count // 2]) / 2)
