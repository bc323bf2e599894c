"""Warns where the rows that judge a fit are copies of rows that it was fitted to."""

import numpy as np

from gpbench.datasets.sampling.repeats import NOTABLE_SHARE, count_repeats
from gpbench.fitting.result import Measurements


def repeated_rows(train: Measurements, test: Measurements | None) -> list[str]:
    """One warning or none. Without held-out rows, the fitted ones judge each other by cross-validation."""
    if test is None:
        rows = len(train.y)
        repeated = rows - len(np.unique(np.column_stack([train.X, train.y]), axis=0))
        finding = f"{repeated:,} of the {rows:,} rows repeat another row, so cross-validated errors"
    else:
        rows = len(test.y)
        repeated = count_repeats((train.X, train.y), (test.X, test.y))
        finding = f"{repeated:,} of the {rows:,} held-out rows repeat a fitted row, so held-out errors"
    if repeated < NOTABLE_SHARE * rows:
        return []
    return [f"{finding} reward a formula that only remembers; remove the copies, unless each is a measurement"]
