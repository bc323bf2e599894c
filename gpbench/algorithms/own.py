"""A user's own algorithm."""

import inspect
import json
import random
from dataclasses import replace
from typing import Annotated, Any, ClassVar, Literal, get_type_hints

import numpy as np
from pydantic import BeforeValidator, Field, JsonValue, PydanticUserError, TypeAdapter, ValidationError

from gpbench.algorithms.method import SteppedMethod
from gpbench.algorithms.user.code import UserCode, blaming, check_signature, label, load, read_code
from gpbench.errors import GpbenchError, suggest
from gpbench.schema import Count, whole
from gpbench.search import Run
from gpbench.search.declaration import version_of
from gpbench.search.internal.attempt import Attempt
from gpbench.search.outcome import Outcome
from gpbench.search.run import LoopRules


class OwnAlgorithm(SteppedMethod):
    NAME: ClassVar[str] = "own"

    algorithm: Annotated[UserCode, BeforeValidator(read_code)]
    params: dict[str, JsonValue] = Field(default_factory=dict)
    version: Count = 0  # as the function declares it, once it has been loaded
    loop_version: Literal[1, 2] = 2  # of `run.generations`; runs that were stored with the first must still repeat

    def identity(self) -> tuple[str, int]:
        return label(self.algorithm), self.version

    def search(self, run: Run) -> Any:
        function, params = load(self.algorithm), self._typed_params(self.algorithm)
        with blaming(self.algorithm):
            return function(run, **params)

    def _conduct(self, attempt: Attempt) -> Outcome:
        """A run that is seen to draw on the global generators is not reproducible. `verify --rerun` tests the rest."""
        load(self.algorithm)  # importing it may draw on them too
        random.seed(attempt.run.seed)
        np.random.seed(attempt.run.seed % 2**31)  # noqa: NPY002
        before = _global_states()
        outcome = super()._conduct(attempt)
        return outcome if _global_states() == before else replace(outcome, reproducible=False)

    @property
    def reproducible(self) -> bool:
        return self.time_limit is None and self.user_code().keys() == {"algorithm"}

    def _check_code(self, role: str, code: UserCode) -> dict[str, Any]:
        if role != "algorithm":
            return super()._check_code(role, code)
        version = version_of(load(code))
        if version is None:
            raise GpbenchError(f"{label(code)} is not marked as one; put @search.algorithm(version=1) above it")
        parameters = inspect.signature(load(code)).parameters
        if not any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters.values()):
            for key in sorted((code.params | self.params).keys() - parameters):
                remedy = suggest(key, [*parameters][1:]) if len(parameters) > 1 else "it has none"
                raise GpbenchError(f"{label(code)} has no parameter {key!r}; {remedy}")
        check_signature(code, ("run",), self._typed_params(code))
        return {"version": version}

    def _typed_params(self, code: UserCode) -> dict[str, Any]:
        """The params as the function's annotations want them, where it has any."""
        params = code.params | self.params
        try:
            hints = get_type_hints(load(code)) if params else {}
        except (NameError, TypeError):  # annotations that only a type checker can resolve
            hints = {}
        return {key: _as_type(value, hints.get(key, Any), f"{label(code)}'s {key}") for key, value in params.items()}

    def _loop_rules(self) -> LoopRules:
        if self.loop_version == 1:
            return LoopRules()
        return LoopRules(overdraft=True, follows_offers=True)

    def _label(self) -> str:
        return label(self.algorithm)


def _as_type(value: Any, hint: Any, name: str) -> Any:
    try:
        return TypeAdapter(hint).validate_json(json.dumps(whole(value) if hint is int else value), strict=True)
    except ValidationError as error:
        raise GpbenchError(f"{name} {error.errors()[0]['msg'].removeprefix('Input ')}; got {value!r:.60}") from None
    except PydanticUserError:  # a type that a suite cannot express, so the function must cope
        return value


def _global_states() -> tuple[Any, ...]:
    _, words, *rest = np.random.get_state()  # noqa: NPY002
    return random.getstate(), np.asarray(words).tobytes(), rest
