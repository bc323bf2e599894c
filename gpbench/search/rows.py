"""The rows that an algorithm trains on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from gpbench.engine.data import Data
from gpbench.errors import GpbenchError
from gpbench.models.model import as_floats
from gpbench.search.internal.arrays import Floats, as_count, as_vector, read_only
from gpbench.search.random import Random


class Origin(NamedTuple):
    """What all of one run's rows share."""

    random: Random
    zero: float = 0  # where the data's own 0 lies among the targets, which may be standardised
    unit: float = 1  # of the targets, in the data's own


class Rows:
    """Inputs, targets and perhaps weights. They never change: each method gives other rows.

    Whatever is random is drawn from `run.random`.
    """

    def __init__(self, data: Data, origin: Origin, weights: Floats | None = None) -> None:
        self._data, self._origin, self._weights = data, origin, weights

    def __len__(self) -> int:
        return self._data.rows

    @property
    def X(self) -> Floats:
        """The inputs, as rows by variables."""
        return self._data.inputs

    @property
    def y(self) -> Floats:
        return self._data.targets

    @property
    def weights(self) -> Floats | None:
        return self._weights

    def take(self, index: slice | ArrayLike) -> "Rows":
        """The rows at these indices, in this slice or under this mask."""
        chosen = np.arange(len(self))[index if isinstance(index, slice) else np.asarray(index)]
        if chosen.ndim != 1 or not len(chosen):
            raise GpbenchError("take needs a row of indices that chooses at least one row")
        weights = None if self._weights is None else read_only(self._weights[chosen])
        return Rows(Data(self.X[chosen], self.y[chosen]), self._origin, weights)

    def sample(self, amount: int | float) -> "Rows":
        """So many rows, or such a share of them, drawn without replacement."""
        return self.take(np.sort(self._origin.random.permutation(len(self))[: self._count(amount, len(self))]))

    def split(self, amount: int | float) -> tuple["Rows", "Rows"]:
        """Hold out so many rows, or such a share, at random. Return the others, and then those."""
        count, order = self._count(amount, len(self) - 1), self._origin.random.permutation(len(self))
        return self.take(np.sort(order[count:])), self.take(np.sort(order[:count]))

    def folds(self, count: int) -> list[tuple["Rows", "Rows"]]:
        """Deal the rows into folds at random. Return, for each, the other rows and then its own."""
        if as_count(count, "the number of folds", 2) > len(self):
            raise GpbenchError(f"{len(self):,} rows cannot fill {count:,} folds")
        fold = self._origin.random.permutation(len(self)) % count
        return [(self.take(fold != i), self.take(fold == i)) for i in range(count)]

    def with_target(self, y: ArrayLike) -> "Rows":
        """The same inputs with other targets, such as a model's residuals."""
        targets = as_vector(y, "the targets", len(self))
        if not np.isfinite(targets).all():
            raise GpbenchError("the targets must be finite")
        return Rows(Data(self.X, targets), self._origin._replace(zero=0), self._weights)

    def with_inputs(self, X: ArrayLike) -> "Rows":
        """The same targets with other inputs, such as standardised ones. A model is still of the run's own."""
        inputs = as_floats(X, "the inputs")
        if inputs.shape != self.X.shape:
            raise GpbenchError(f"the inputs must be of shape {self.X.shape}, not {inputs.shape}")
        return Rows(Data(inputs, self.y), self._origin, self._weights)

    def with_weights(self, weights: ArrayLike) -> "Rows":
        """The same rows, each counting in every loss in proportion to its weight."""
        checked = as_vector(weights, "the weights", len(self)).copy()
        if not (np.isfinite(checked).all() and checked.min() >= 0 and checked.max() > 0):
            raise GpbenchError("the weights must be finite, not negative, and not all 0")
        return Rows(self._data, self._origin, read_only(checked))

    def _count(self, amount: int | float, most: int) -> int:
        is_share = isinstance(amount, float | np.floating) and 0 < amount <= 1
        count = max(1, round(amount * len(self))) if is_share else as_count(amount, "a number of rows", 1)
        if count > most:
            raise GpbenchError(f"of {len(self):,} rows, at most {most:,} can be taken here, not {count:,}")
        return count

    def __repr__(self) -> str:
        return f"<Rows: {len(self):,} by {self._data.width:,}>"
