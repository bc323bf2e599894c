"""Formulas that match the test rows without being the law."""

from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from gpbench.models.algebra.forms import simplified_size
from gpbench.models.model import Model
from gpbench.suites.suite import Outline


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
