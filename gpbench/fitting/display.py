"""A fitted formula, rounded no further than its error allows."""

from contextlib import suppress

import numpy as np

from gpbench.datasets.sample import Dataset
from gpbench.errors import GpbenchError
from gpbench.models.model import Model, tree_of
from gpbench.models.typeset import DIGITS, to_display


def rounded(model: Model, train: Dataset) -> str:
    """Rounding may move the outputs by a tenth of the model's error, or a thousandth of the target's deviation."""
    outputs = model.predict(train.X)
    with np.errstate(all="ignore"):
        tolerance = max(np.mean((outputs - train.y) ** 2) / 100, np.var(train.y) / 1e6)
        for digits in range(DIGITS, 16, 2):
            text = to_display(tree_of(model), model.variables, digits)
            with suppress(GpbenchError):  # simplifying can leave a formula undefined
                if np.mean((Model.parse(text, model.variables).predict(train.X) - outputs) ** 2) <= tolerance:
                    return text
    return str(model)
