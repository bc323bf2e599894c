"""An outside regressor with scikit-learn's conventions, which runs in gpbench's own environment."""

from copy import deepcopy
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from gpbench.algorithms.peers.outside import Outside
from gpbench.algorithms.user.code import UserCode, blaming, explain, label, load, read_code
from gpbench.errors import GpbenchError
from gpbench.guest.driver import seeded
from gpbench.guest.estimator import formula_and_size, is_regressor, package_version
from gpbench.models.printer import quote
from gpbench.search import Result, Run, Tree
from gpbench.search.numeric import Floats

NO_REGRESSOR = "is no regressor: it needs fit(X, y) and predict(X)"


class Estimator(Outside):
    NAME = "estimator"
    VERSION = 1

    estimator: Annotated[UserCode, BeforeValidator(read_code)]
    formula: Annotated[UserCode, BeforeValidator(read_code)] | None = None
    version: str = ""  # of its package

    def _params(self) -> dict[str, Any]:
        return self.estimator.params | self.params

    def _label(self) -> str:
        return label(self.estimator)

    def search(self, run: Run) -> Result:
        # Imported here, as most workers never need them.
        from threadpoolctl import threadpool_limits

        from gpbench.system.cpu_time import cpu_seconds

        factory = load(self.estimator)
        self._check_version(package_version(factory))
        regressor = seeded(factory, self._params(), self._seed(run))
        # Copies, because a regressor may change its data in place.
        training = np.array(run.rows.X, order="F"), np.array(run.rows.y)
        with threadpool_limits(1), blaming(self.estimator):
            seconds = cpu_seconds(lambda: regressor.fit(*training))

        def predict(rows: Floats) -> Any:
            with threadpool_limits(1), blaming(self.estimator):
                return regressor.predict(rows)

        tree, size = _formula(self.formula, regressor, run) if self.formula else (None, None)
        return Result(tree, size=size, predict=predict, seconds=seconds)

    def _check_code(self, role: str, code: UserCode) -> dict[str, Any]:
        if role != "estimator":
            return super()._check_code(role, code)
        factory = load(code)
        try:
            regressor = factory(**deepcopy(self._params()))  # it may change them, and they are stored
        except Exception as error:
            raise GpbenchError(f"{label(code)} refuses its params: {explain(error, code)}") from None
        if not is_regressor(regressor):
            raise GpbenchError(f"{label(code)} {NO_REGRESSOR}")
        return {"version": package_version(factory)}


def _formula(code: UserCode, regressor: Any, run: Run) -> tuple[Tree | None, int | None]:
    function = load(code)
    with blaming(code):
        returned = function(regressor, [quote(name) for name in run.variables], **code.params)
    try:
        found = formula_and_size(returned)
    except TypeError:
        raise GpbenchError(f"{label(code)} must return a formula, or a formula (or None) and a size") from None
    try:
        return None if found["formula"] is None else run.space().parse(found["formula"]), found["size"]
    except GpbenchError as error:
        raise GpbenchError(f"{label(code)} returned a formula that does not parse: {error}") from None
