"""Rows of numbers with their targets."""

from hashlib import sha256
from typing import NamedTuple

import numpy as np

from gpbench.engine.arrays import Floats


class Dataset(NamedTuple):
    X: Floats
    y: Floats
    variables: tuple[str, ...]
    target: str


def digest(*arrays: Floats) -> str:
    """A hash of the numbers themselves, whatever file or layout they came from."""
    hashed = sha256()
    for array in arrays:
        hashed.update(repr(array.shape).encode())
        hashed.update(np.ascontiguousarray(array, dtype="<f8").data)
    return hashed.hexdigest()
