"""A method as a results file holds it: plain facts, which open whatever has become of the algorithm since."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

from gpbench.algorithms.estimator import Estimator
from gpbench.algorithms.gp.settings import GP
from gpbench.algorithms.method import Method
from gpbench.algorithms.own import OwnAlgorithm
from gpbench.algorithms.registry import versions
from gpbench.errors import GpbenchError
from gpbench.schema import Schema, flatten


class MethodRecord(Schema):
    algorithm: str
    version: int
    settings: dict[str, Any]

    @classmethod
    def of(cls, method: Method) -> Self:
        algorithm, version = method.identity()
        return cls(algorithm=algorithm, version=version, settings=method.model_dump(mode="json"))

    @classmethod
    def from_format_1(cls, settings: Mapping[str, Any], search_version: int) -> Self:
        algorithm = Estimator.NAME if "estimator" in settings else GP.NAME
        return cls(algorithm=algorithm, version=search_version, settings=dict(settings))

    def restore(self) -> Method:
        """The method, to run again. None of its code is loaded."""
        kind = OwnAlgorithm if self.is_users else versions(self.algorithm).get(self.version)
        if kind is None:
            raise GpbenchError(f"this gpbench has no version {self.version} of the algorithm {self.algorithm}")
        try:
            return self.continued(kind.check(self.settings))
        except GpbenchError as error:
            raise GpbenchError(f"this gpbench does not understand its settings ({error})") from None

    def continued(self, method: Method) -> Method:
        """The method in this record's version, so that a study which began under an older release can go on."""
        if self.has_earlier_loop and isinstance(method, OwnAlgorithm):
            return method.model_copy(update={"loop_version": 1})
        kind = versions(self.algorithm).get(self.version)
        if kind and method.identity()[0] == self.algorithm and type(method) is not kind:
            with suppress(GpbenchError):  # the settings need the newer version, which is then refused as a change
                return kind.check({key: getattr(method, key) for key in method.model_fields_set})
        return method

    def completed(self, same: Self) -> Self:
        """This record, or another of the same method if only that has hashes of the parsed code."""
        ours, theirs = (
            any(value for key, value in flatten(record.settings) if key.endswith(".code_hash"))
            for record in (self, same)
        )
        return same if theirs and not ours else self

    @property
    def is_users(self) -> bool:
        """Whether the algorithm is a function of the user's, and not a built-in one."""
        return ":" in self.algorithm

    @property
    def has_earlier_loop(self) -> bool:
        """Whether a user's algorithm ran on the first version of `run.generations`, which files did not name."""
        return self.is_users and self.settings.get("loop_version", 1) == 1

    @property
    def outside(self) -> bool:
        """Whether the stored errors are of a regressor's own predictions, and not of its stored formula."""
        return self._nearest_kind().OUTSIDE

    def notable(self) -> dict[str, Any]:
        """The settings that a reader should be shown, by dotted key."""
        named = {} if self.algorithm in (GP.NAME, Estimator.NAME) else {"algorithm": self.algorithm}
        return named | self._nearest_kind().notable(dict(flatten(self.settings)))

    def flat(self) -> dict[str, Any]:
        """What decides a run, by dotted key. A setting that is newer than the record stands at its default."""
        try:
            settings = self.restore().model_dump(mode="json")
        except GpbenchError:
            defaults = ((key, field.default) for key, field in self._nearest_kind().model_fields.items())
            settings = {key: value for key, value in defaults if isinstance(value, str | int | float)} | self.settings
        # Where the code lies is no part of it.
        flat = {
            key: value.rpartition(":")[2] if key.endswith(".function") and isinstance(value, str) else value
            for key, value in flatten(settings)
        }
        return {"algorithm": self.algorithm.rpartition(":")[2], "algorithm version": self.version} | flat

    def _nearest_kind(self) -> type[Method]:
        known = versions(self.algorithm)
        return known.get(self.version) or (known[max(known)] if known else OwnAlgorithm)
