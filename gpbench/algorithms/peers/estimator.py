"""An outside regressor with scikit-learn's conventions."""

import inspect
import random
from abc import abstractmethod
from copy import deepcopy
from dataclasses import replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field, JsonValue

from gpbench.algorithms.method import Method
from gpbench.algorithms.user.code import UserCode, blaming, explain, label, load, package_version, read_code, versions
from gpbench.errors import GpbenchError
from gpbench.models.printer import quote
from gpbench.search import Result, Run, Tree
from gpbench.search.numeric import Floats

SEED_PARAMETERS = ("random_state", "seed", "random_seed")
THREAD_PARAMETERS = ("n_jobs", "n_threads", "nthread", "num_threads", "thread_count")


class Outside(Method):
    """How any regressor is seeded, fitted and timed. Each has a field `version`, of the packages that it began with."""

    OUTSIDE: ClassVar[bool] = True

    def search(self, run: Run) -> Result:
        # Imported here, as most workers never need them.
        from threadpoolctl import threadpool_limits

        from gpbench.system.cpu_time import cpu_seconds

        regressor = self._build(run.seed % 2**31)
        # Copies, because a regressor may change its data in place.
        training = np.array(run.rows.X, order="F"), np.array(run.rows.y)
        with threadpool_limits(1), blaming(self._code()):
            seconds = cpu_seconds(lambda: self._fit(regressor, *training))

        def predict(rows: Floats) -> Any:
            with threadpool_limits(1), blaming(self._code()):
                return self._predict(regressor, rows)

        return replace(self._read(regressor, run), predict=predict, seconds=seconds)

    @abstractmethod
    def _code(self) -> UserCode:
        """The regressor's class."""

    @abstractmethod
    def _params(self) -> dict[str, Any]: ...

    @abstractmethod
    def _read(self, regressor: Any, run: Run) -> Result:
        """What a fitted regressor tells of its model."""

    def _fit(self, regressor: Any, inputs: Floats, targets: Floats) -> None:
        regressor.fit(inputs, targets)

    def _predict(self, regressor: Any, inputs: Floats) -> Any:
        return regressor.predict(inputs)

    def _build(self, seed: int) -> Any:
        factory, wanted = load(self._code()), dict(self)["version"]
        installed = versions(package.partition(" ")[0] for package in wanted.split(", ") if package)
        if installed != wanted:
            raise GpbenchError(f"this worker has {installed}, but the study uses {wanted}")
        imposed = dict.fromkeys(SEED_PARAMETERS, seed) | dict.fromkeys(THREAD_PARAMETERS, 1)
        accepted = inspect.signature(factory).parameters
        regressor = factory(**self._params() | {key: value for key, value in imposed.items() if key in accepted})
        if hasattr(regressor, "get_params"):
            nested = {key: key.rpartition("__")[2] for key in regressor.get_params()}
            regressor.set_params(**{key: imposed[name] for key, name in nested.items() if name in imposed})
        # For regressors that draw from the global generators.
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        return regressor


class Estimator(Outside):
    NAME = "estimator"
    VERSION = 1

    estimator: Annotated[UserCode, BeforeValidator(read_code)]
    params: dict[str, JsonValue] = Field(default_factory=dict)
    formula: Annotated[UserCode, BeforeValidator(read_code)] | None = None
    version: str = ""  # of its package

    def _code(self) -> UserCode:
        return self.estimator

    def _params(self) -> dict[str, Any]:
        return self.estimator.params | self.params

    def _read(self, regressor: Any, run: Run) -> Result:
        tree, size = _formula(self.formula, regressor, run) if self.formula else (None, None)
        return Result(tree, size=size)

    def _check_code(self, role: str, code: UserCode) -> dict[str, Any]:
        if role != "estimator":
            return super()._check_code(role, code)
        factory = load(code)
        try:
            regressor = factory(**deepcopy(code.params | self.params))  # it may change them, and they are stored
        except Exception as error:
            raise GpbenchError(f"{label(code)} refuses its params: {explain(error, code)}") from None
        if not (hasattr(regressor, "fit") and hasattr(regressor, "predict")):
            raise GpbenchError(f"{label(code)} is no regressor: it needs fit(X, y) and predict(X)")
        return {"version": package_version(factory)}

    def _label(self) -> str:
        return label(self.estimator)


def _formula(code: UserCode, regressor: Any, run: Run) -> tuple[Tree | None, int | None]:
    function = load(code)
    with blaming(code):
        found = function(regressor, [quote(name) for name in run.variables], **code.params)
    text, size = found if isinstance(found, tuple) and len(found) == 2 else (found, None)
    if text is None and isinstance(size, int | np.integer):
        return None, int(size)
    if not (isinstance(text, str) and isinstance(size, int | np.integer | None)):
        raise GpbenchError(f"{label(code)} must return a formula, or a formula (or None) and a size")
    try:
        return run.space().parse(text), None if size is None else int(size)
    except GpbenchError as error:
        raise GpbenchError(f"{label(code)} returned a formula that does not parse: {error}") from None
