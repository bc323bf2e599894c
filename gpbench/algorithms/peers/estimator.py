"""An outside regressor with scikit-learn's conventions. It runs in the worker, or in a guest if it has a `python`."""

from copy import deepcopy
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator

from gpbench.algorithms.peers.guests import Guest, RegressorError, guest_for
from gpbench.algorithms.peers.outside import Outside
from gpbench.algorithms.user import code as user
from gpbench.algorithms.user.code import UserCode, blaming, explain, label, load, package_version, read_code
from gpbench.errors import GpbenchError
from gpbench.guest.driver import seeded
from gpbench.guest.estimator import formula_and_size
from gpbench.models.printer import quote
from gpbench.search import Result, Run, Tree
from gpbench.search.numeric import Floats

_NO_REGRESSOR = "is no regressor: it needs fit(X, y) and predict(X)"


class Estimator(Outside):
    NAME = "estimator"
    VERSION = 1

    estimator: Annotated[UserCode, BeforeValidator(read_code)]
    formula: Annotated[UserCode, BeforeValidator(read_code)] | None = None
    version: str = ""  # of its package

    def search(self, run: Run) -> Result:
        if self.python is None:
            return self._search_here(run)
        guest = self._guest()
        self._check_version(guest.ask("version"))
        return self._result(self._fit(guest, run), guest, run)

    @property
    def kill_after(self) -> float | None:
        return None if self.python else super().kill_after  # a guest is stopped by whoever asks it

    def pinned(self) -> Self:
        return self._pinned_in_guest() if self.python else super().pinned()

    def _params(self) -> dict[str, Any]:
        return self.estimator.params | self.params

    def _label(self) -> str:
        return label(self.estimator)

    # In the worker

    def _search_here(self, run: Run) -> Result:
        # Imported here, as most workers never need them.
        from threadpoolctl import threadpool_limits

        from gpbench.system.cpu_time import cpu_seconds

        factory = load(self.estimator)
        self._check_version(package_version(factory))
        regressor = seeded(factory, self._params(), run.seed % 2**31)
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
        if not (hasattr(regressor, "fit") and hasattr(regressor, "predict")):
            raise GpbenchError(f"{label(code)} {_NO_REGRESSOR}")
        return {"version": package_version(factory)}

    # In a guest

    def _guest(self) -> Guest:
        formula = _for_guest(self.formula) if self.formula else None
        try:
            return guest_for(self.python, "estimator", estimator=_for_guest(self.estimator), formula=formula)
        except RegressorError as error:
            raise GpbenchError(f"{self.python} cannot load {self._label()}: {self._explain(error)}") from None

    def _pinned_in_guest(self) -> Self:
        """Files are read here. An installed module's text comes from the guest, as only that can import it."""
        try:
            files = {role: user.pinned(code) for role, code in self.user_code().items() if code.is_file}
            method = self.replaced(**files)
            guest = method._guest()
            with method._blaming():
                is_regressor = guest.ask("is_regressor", params=self._params())
            if not is_regressor:
                raise GpbenchError(f"{self._label()} {_NO_REGRESSOR}")
        except GpbenchError as error:
            raise GpbenchError(f"estimator: {error}") from None
        sources = guest.ask("sources")
        modules = {role: user.hashed(code, sources[role]) for role, code in self.user_code().items()}
        return method.replaced(**modules | files, version=guest.ask("version"))

    def _explain(self, error: RegressorError) -> str:
        """With the last line of the user's own files that it passed through."""
        files = {Path(name).name for code in self.user_code().values() for name in _files(code)}
        places = [f" ({Path(file).name}, line {line})" for file, line in error.frames if Path(file).name in files]
        return str(error) + "".join(places[-1:])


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


def _for_guest(code: UserCode) -> dict[str, Any]:
    place, _, name = label(code).rpartition(":")
    return {"place": place, "name": name, "params": code.params, "files": _files(code)}


def _files(code: UserCode) -> dict[str, str]:
    """The texts of a user's file and its siblings, by name. An installed module has none."""
    if code.source is None:
        return {}
    return {label(code).rpartition(":")[0]: code.source} | dict(code.siblings.files)
