"""What peers and outside regressors share: a fit in a guest, and the result that is made of it."""

import shutil
from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, NamedTuple

import numpy as np
from pydantic import Field, JsonValue

from gpbench.algorithms.method import Method
from gpbench.algorithms.peers.guests import Guest, LateError, RegressorError
from gpbench.errors import GpbenchError
from gpbench.guest.driver import column_names
from gpbench.models.model import Model, tree_of
from gpbench.schema import OrNone
from gpbench.search import Result, Run, Tree
from gpbench.search.numeric import Floats

Told = list[tuple[float, str | None]]  # a regressor's formulas on its way, each with the seconds that it took


class Fit(NamedTuple):
    """What a guest tells of a fit. Its formulas are over x0, x1 and so on."""

    seconds: float
    formula: str | None = None
    size: int | None = None
    evaluations: int | None = None
    earlier: Told | None = None


class Outside(Method):
    """A regressor that gpbench did not write. Each has a field `version`, of the packages that the study began with."""

    OUTSIDE: ClassVar[bool] = True

    params: dict[str, JsonValue] = Field(default_factory=dict)
    python: OrNone[str] = Field(default=None, exclude=True)  # where it lies is no part of a study

    def check_runnable(self) -> None:
        if self.python is not None and not shutil.which(self.python):
            raise GpbenchError(
                f"python: there is no program {self.python}; name an environment's Python, as in envs/pysr/bin/python"
            )

    @abstractmethod
    def _params(self) -> dict[str, Any]:
        """All that the regressor is built with, but for its seed and its threads."""

    @property
    def _patience(self) -> float | None:
        """The seconds after which a guest that has not answered is killed."""
        return self.time_limit

    def _seed(self, run: Run) -> int:
        return run.seed % 2**31  # many regressors keep it in a C int

    def _check_version(self, installed: str) -> None:
        wanted = dict(self)["version"]
        if installed != wanted:
            raise GpbenchError(f"this worker has {installed}, but the study uses {wanted}")

    def _fit(self, guest: Guest, run: Run) -> Fit:
        """The guest then holds this regressor, in place of the one before."""
        rows = {"inputs": np.asarray(run.rows.X), "targets": np.asarray(run.rows.y)}
        settings = {"params": self._params(), "seed": self._seed(run), "limit": self.time_limit}
        before = guest.descendants_seconds()
        seconds = self._ask(guest, "fit", **rows, **settings)
        seconds += max(0.0, guest.descendants_seconds() - before)
        return Fit(seconds, **self._ask(guest, "findings"))

    def _result(self, fit: Fit, guest: Guest, run: Run) -> Result:
        def predict(inputs: Floats) -> Any:
            return self._ask(guest, "predict", inputs=inputs)

        tree = None if fit.formula is None else self._tree(fit.formula, guest, run)
        return Result(tree, predict=predict, size=fit.size, evaluations=fit.evaluations, seconds=fit.seconds)

    def _tree(self, formula: str, guest: Guest, run: Run) -> Tree:
        """For the regressor that the guest holds."""
        try:
            model = Model.parse(formula, column_names(run.rows.X))
        except GpbenchError as error:
            raise GpbenchError(f"{self._label()} gave a formula that does not parse: {error}") from None
        return run.space().build([tree_of(model).tokens()])[0]

    def _ask(self, guest: Guest, call: str, **arguments: Any) -> Any:
        try:
            with self._blaming():
                return guest.ask(call, self._patience, **arguments)
        except LateError:
            raise GpbenchError(f"stopped at its time limit of {self.time_limit:g} s") from None

    @contextmanager
    def _blaming(self) -> Iterator[None]:
        try:
            yield
        except RegressorError as error:
            raise GpbenchError(f"{self._label()} raised {self._explain(error)}") from None

    def _explain(self, error: RegressorError) -> str:
        return str(error)
