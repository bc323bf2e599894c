"""Numeric recovery, as the benchmark srbf defines it, which follows from a run's test errors alone."""

import math
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpbench.models.algebra.forms import simplified_size
from gpbench.models.model import Model
from gpbench.suites.suite import Outline

MOST_UNEXPLAINED = 2.0**-23  # of the test targets' variance; it is float32's precision


def matched(test_r2: float, test_mse: float) -> str:
    """Return "yes" or "no". A constant target has no R², and must be matched exactly. A failed run has neither."""
    is_match = test_mse == 0 if math.isnan(test_r2) else 1 - test_r2 <= MOST_UNEXPLAINED
    return "yes" if is_match else "no"


def imitations(runs: pd.DataFrame, suite: Outline) -> NDArray[np.bool_]:
    """Which runs match the test rows with a formula that is larger than the law, and was not found to be the law."""
    suspects = ((runs["matched"] == "yes") & runs["recovered"].isin(["no", "undecided"])).to_numpy()
    sizes = runs["simplified_size"].where(runs["simplified_size"] >= 0, runs["size"]).to_numpy()
    law_sizes = [_size_of(suite.problems[name].truth) for name in runs["problem"][suspects]]
    found = np.zeros(len(runs), bool)
    found[suspects] = sizes[suspects] > law_sizes
    return found


@lru_cache(maxsize=1024)
def _size_of(truth: str) -> int:
    return simplified_size(Model.parse(truth))
