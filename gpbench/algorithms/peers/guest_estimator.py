"""An outside regressor that has a `python` of its own, and so runs in a guest."""

from pathlib import Path
from typing import Any, Self

from gpbench.algorithms.peers.estimator import NO_REGRESSOR, Estimator
from gpbench.algorithms.peers.guests import Guest, RegressorError, guest_for
from gpbench.algorithms.user.code import UserCode, hashed, label, pinned
from gpbench.errors import GpbenchError
from gpbench.search import Result, Run


class GuestEstimator(Estimator):
    def search(self, run: Run) -> Result:
        guest = self._guest()
        self._check_version(guest.ask("version"))
        return self._result(self._fit(guest, run), guest, run)

    @property
    def kill_after(self) -> float | None:
        return None  # a guest is stopped by whoever asks it

    def pinned(self) -> Self:
        try:
            # Files are read here, and the guest is given their texts.
            method = self.replaced(**{role: pinned(code) for role, code in self.user_code().items() if code.is_file})
            guest = method._guest()
            with method._blaming():
                builds_regressor = guest.ask("builds_regressor", params=self._params())
            if not builds_regressor:
                raise GpbenchError(f"{self._label()} {NO_REGRESSOR}")
        except GpbenchError as error:
            raise GpbenchError(f"estimator: {error}") from None
        # Only the guest can import an installed module, so its text comes from there.
        sources = guest.ask("sources")
        modules = {role: hashed(code, sources[role]) for role, code in self.user_code().items() if not code.is_file}
        return method.replaced(**modules, version=guest.ask("version"))

    def _guest(self) -> Guest:
        formula = _for_guest(self.formula) if self.formula else None
        try:
            return guest_for(self.python, "estimator", estimator=_for_guest(self.estimator), formula=formula)
        except RegressorError as error:
            raise GpbenchError(f"{self.python} cannot load {self._label()}: {self._explain(error)}") from None

    def _explain(self, error: RegressorError) -> str:
        """With the last line of the user's own files that it passed through."""
        files = {Path(name).name for code in self.user_code().values() for name in _files(code)}
        places = [f" ({Path(file).name}, line {line})" for file, line in error.frames if Path(file).name in files]
        return str(error) + "".join(places[-1:])


def _for_guest(code: UserCode) -> dict[str, Any]:
    place, _, name = label(code).rpartition(":")
    return {"place": place, "name": name, "params": code.params, "files": _files(code)}


def _files(code: UserCode) -> dict[str, str]:
    """The texts of a user's file and its siblings, by name. An installed module has none."""
    if code.source is None:
        return {}
    return {label(code).rpartition(":")[0]: code.source} | dict(code.siblings.files)
