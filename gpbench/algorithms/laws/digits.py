"""What the digits of a table's numbers tell: whether they were measured, and how much they can prove."""

import numpy as np

from gpbench.search import numeric
from gpbench.search.numeric import Floats

_MEASURED, _COMPUTED = 8, 16  # the most digits that an instrument gives, and those of a float64
_BY_CHANCE = 3  # targets of no more digits may well be equal without being copies
_NATS = 2.3  # of a digit
_LOOKED_AT = 20  # values, which are enough to tell how a column was written


def is_rounded(values: Floats, digits: int) -> bool:
    """Whether they were written with at most so many digits."""
    return all(float(f"{value:.{digits}g}") == value for value in values[:: 1 + len(values) // _LOOKED_AT].tolist())


def were_measured(values: Floats) -> bool:
    return is_rounded(values, _MEASURED) or bool((values.astype(np.float32) == values).all())


def evidence_of(X: Floats, y: Floats) -> int:
    """The number of rows, without copies."""
    distinct = len(np.unique(np.column_stack([X, y]), axis=0))
    if not is_rounded(y, _BY_CHANCE):
        return distinct
    # Were most rows measured again, some would have come out differently.
    are_copies = 2 * distinct <= len(y) and distinct == len(np.unique(X, axis=0))
    return distinct if are_copies else len(y)


def listing_nats(y: Floats) -> float:
    """The length of a plain list of the targets: their distinct values, and which of those each row has."""
    values, counts = np.unique(y, return_counts=True)
    digits = next((digits for digits in range(1, _MEASURED) if is_rounded(values, digits)), _COMPUTED)
    return len(values) * _NATS * (digits + 1) - numeric.dot(counts, numeric.apply("log", counts / len(y)))
