"""The types of the arrays that cross into the engine."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Roots = NDArray[np.intc]
Indices = NDArray[np.intp]
Token = float | int | str
