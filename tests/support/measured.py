"""Made-up tables."""

import numpy as np

from gpbench.fitting.result import Measurements
from gpbench.models.model import Model


def table(x, y, sigma=None, first=2):
    X = np.asarray(x, dtype=float).reshape(len(y), -1)
    return Measurements(
        X, np.asarray(y, dtype=float), None if sigma is None else sigma**-2.0, first + np.arange(len(y))
    )


def noise(rows, seed=0):
    return np.random.default_rng(seed).normal(size=rows)


def line(slope, intercept):
    return Model.parse(f"{float(slope)!r}*x + {float(intercept)!r}", ["x"])
