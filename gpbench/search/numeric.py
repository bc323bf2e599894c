"""Functions and linear algebra with the same bits on every CPU, which NumPy's and BLAS's do not have.

A matrix holds a vector in each of its rows, as `Objective.outputs` gives them.
"""

import math
from typing import Any, overload

import numpy as np
from numpy.typing import ArrayLike

from gpbench.engine import linear
from gpbench.engine.kernels import ARITIES
from gpbench.errors import GpbenchError
from gpbench.search.internal.arrays import Floats, Indices, as_array, as_vector

__all__ = ["Floats", "Indices", "apply", "dot", "leverages", "regress", "rms", "screen"]


@overload
def apply(function: str, values: float) -> float: ...
@overload
def apply(function: str, values: Floats) -> Floats: ...
def apply(function: str, values: Any) -> Any:
    """A primitive of one argument, such as "log", of a number or of each number in an array."""
    if ARITIES.get(function) != 1:
        raise GpbenchError(f"{function!r} is no primitive of one argument")
    if isinstance(values, float | int):
        return linear.scalar(function, values)
    array = as_array(values, "the values")
    return linear.elementwise(function, array.ravel()).reshape(array.shape)


def dot(first: ArrayLike, second: ArrayLike) -> float:
    """The sum of two vectors' products."""
    return linear.dot(as_vector(first, "a vector"), as_vector(second, "a vector"))


def rms(values: ArrayLike) -> float:
    """A vector's root mean square. No square overflows on the way."""
    vector = as_vector(values, "a vector")
    largest = float(np.abs(vector).max())
    if not 0 < largest < math.inf:
        return largest
    return largest * math.sqrt(dot(vector / largest, vector / largest) / len(vector))


def regress(columns: ArrayLike, target: ArrayLike) -> tuple[Floats, Floats]:
    """The least-squares coefficients and residuals. A column that those before it express gets 0."""
    vector = as_vector(target, "the target")
    return linear.regress(_matrix(columns, len(vector)), vector)


def leverages(columns: ArrayLike) -> Floats:
    """Each row's leverage in a regression on the columns: leaving it out divides its residual by 1 less that."""
    matrix = as_array(columns, "the columns")
    return linear.leverages(_matrix(matrix, matrix.shape[-1] if matrix.ndim else 0))


def screen(
    candidates: ArrayLike, columns: ArrayLike, target: ArrayLike, scale: ArrayLike | None = None
) -> tuple[Floats, Floats]:
    """Add each candidate, times `scale`, to a regression on the columns.

    Return the share of the squared residual that each would leave, and its coefficient.
    """
    vector = as_vector(target, "the target")
    factors = np.ones(len(vector)) if scale is None else as_vector(scale, "the scale", len(vector))
    return linear.screen(_matrix(candidates, len(vector)), factors, _matrix(columns, len(vector)), vector)


def _matrix(vectors: ArrayLike, length: int) -> Floats:
    matrix = as_array(vectors, "the vectors")
    if matrix.size and (matrix.ndim != 2 or matrix.shape[1] != length):
        raise GpbenchError(f"the vectors must be rows of {length:,} numbers, not of shape {matrix.shape}")
    return np.ascontiguousarray(matrix) if matrix.size else np.empty((0, length))
