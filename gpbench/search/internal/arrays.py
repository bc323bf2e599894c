"""Arrays on their way from an algorithm into the engine."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from gpbench.engine.arrays import Floats, Indices
from gpbench.errors import GpbenchError
from gpbench.models.model import as_floats

__all__ = ["Floats", "Indices", "as_count", "as_indices", "as_vector", "read_only"]

COUNT_LIMIT = 10**8
_FLOAT = np.dtype(np.float64)
_WHOLE = (int, np.integer)


def as_count(value: Any, name: str, least: int = 0) -> int:
    if not (isinstance(value, _WHOLE) and least <= value <= COUNT_LIMIT):
        raise GpbenchError(f"{name} must be a whole number from {least} to {COUNT_LIMIT:,}, not {value!r:.40}")
    return int(value)


def as_array(values: ArrayLike, name: str) -> Floats:
    if type(values) is np.ndarray and values.dtype is _FLOAT and values.flags.aligned:
        return values
    return as_floats(values, name)


def as_vector(values: ArrayLike, name: str, length: int | None = None) -> Floats:
    vector = as_array(values, name)
    if vector.ndim != 1 or length not in (None, len(vector)):
        wanted = "a row of numbers" if length is None else f"{length:,} numbers"
        raise GpbenchError(f"{name} must be {wanted}, not of shape {vector.shape}")
    return np.ascontiguousarray(vector)


def as_indices(values: ArrayLike, name: str) -> Indices:
    indices = np.asarray(values)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise GpbenchError(f"{name} must be a row of whole numbers, not {indices.dtype} of shape {indices.shape}")
    return np.ascontiguousarray(indices, dtype=np.intp)


def read_only(array: Floats) -> Floats:
    array.flags.writeable = False
    return array
