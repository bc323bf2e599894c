"""What the peers share: a suite's budget and functions in their terms, and the checks before a study."""

import inspect
import io
import math
import sys
import warnings
from abc import abstractmethod
from collections.abc import Mapping
from contextlib import redirect_stdout
from importlib import import_module
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from gpbench.algorithms.peers.estimator import Outside
from gpbench.algorithms.user.code import UserCode, load, versions
from gpbench.errors import GpbenchError, suggest
from gpbench.schema import OrNone, Whole, whole
from gpbench.search.run_settings import Functions

UNLIMITED = 2**31 - 1  # the most that every peer can count to
_LEAST = {"population_size": 1, "max_evaluations": 1, "max_fit_calls": 1, "generations": 0, "max_time": 0}
_GRACE_SECONDS = 30.0  # to end a generation and predict


class Peer(Outside):
    REUSES_PROCESS: ClassVar[bool] = True
    REGRESSOR: ClassVar[str]
    INSTALL: ClassVar[str]
    PACKAGE: ClassVar[str] = ""  # if it has another name than the algorithm

    params: dict[str, JsonValue] = Field(default_factory=dict)
    max_evaluations: OrNone[Annotated[Whole, Field(ge=1, le=2**62)]] = None
    version: str = ""  # of its package

    @field_validator("params")
    @classmethod
    def _counts_are_whole(cls, params: dict[str, JsonValue]) -> dict[str, JsonValue]:
        """Those that budgets are worked out from."""
        counts = {key: whole(value) for key, value in params.items() if key in _LEAST}
        for key, value in counts.items():
            if type(value) is not int or value < _LEAST[key]:
                raise ValueError(f"{key} should be a whole number from {_LEAST[key]}; got {value!r}")
        return params | counts

    def load_code(self) -> None:
        try:
            with warnings.catch_warnings():  # importing RILS-ROLS would silence all warnings
                import_module(self.REGRESSOR.partition(":")[0])
        except ImportError as error:
            state = "is not installed" if isinstance(error, ModuleNotFoundError) else "does not load"
            raise GpbenchError(f"algorithm: {self.NAME} {state} ({error}); run: {self.INSTALL}") from None

    def pinned(self) -> Self:
        self.load_code()
        accepted = inspect.signature(load(self._code())).parameters
        for key in self.params:
            if key not in accepted:
                raise GpbenchError(f"params: {self.NAME} has no parameter {key!r}; {suggest(key, accepted)}")
        return self.replaced(version=versions([self.PACKAGE or self.NAME]))

    @property
    def reproducible(self) -> bool:
        return False

    @property
    def kill_after(self) -> float | None:
        """A peer stops by itself, so this is only for one that hangs."""
        return None if self.time_limit is None else 2 * self.time_limit + _GRACE_SECONDS

    def share_done(self, generations: int, evaluations: int) -> float:
        return max(evaluations / self._evaluation_limit(), sys.float_info.epsilon)

    def untimed_budget(self) -> int:
        """About how many evaluations a run would spend without a time limit."""
        return round(self.replaced(time_limit=None)._evaluation_limit())

    def params_by_gpbench(self) -> dict[str, Any]:
        """What the regressor is given besides the suite's params, in place of its package's defaults."""
        return {key: value for key, value in self._params().items() if key not in self.params}

    @abstractmethod
    def _evaluation_limit(self) -> float:
        """About how many evaluations a run spends, if its time does not end first."""

    def _evaluations(self, own: int) -> int:
        """A suite's budget of either kind takes the place of the peer's own."""
        return min(self.max_evaluations or (UNLIMITED if self.time_limit else own), UNLIMITED)

    def _whole_seconds(self) -> int:
        """Rounded up, in the peer's favour."""
        return math.ceil(self.time_limit or UNLIMITED)

    def _code(self) -> UserCode:
        return UserCode(function=self.REGRESSOR)

    def _build(self, seed: int) -> Any:
        self.load_code()
        with redirect_stdout(io.StringIO()):  # RILS-ROLS announces its parameters
            return super()._build(seed)


class PeerWithFunctions(Peer):
    """One whose function set can be chosen."""

    FUNCTIONS: ClassVar[Mapping[str, str]]  # its nearest to each of ours
    FUNCTIONS_PARAMETER: ClassVar[str]
    DEFAULT_FUNCTIONS: ClassVar[tuple[str, ...]]

    primitives: dict[str, str] = Field(default_factory=dict)  # it has none, but [gp]'s functions may name them
    functions: OrNone[Functions] = None

    @model_validator(mode="after")
    def _has_a_function(self) -> Self:
        if not self._functions() and self.FUNCTIONS_PARAMETER not in self.params:
            raise ValueError(f"{self.NAME} has none of these functions; choose from {', '.join(self.FUNCTIONS)}")
        return self

    def pruned(self) -> Self:
        named = {name: formula for name, formula in self.primitives.items() if name in (self.functions or ())}
        return self.replaced(primitives=named)

    def advice(self) -> str | None:
        lacking = [name for name in self.functions or () if name not in self.FUNCTIONS]
        if lacking and self.FUNCTIONS_PARAMETER not in self.params:
            return f"{self.NAME} has no {' or '.join(lacking)}, and runs without; give it `functions` of its own"
        return None

    def _functions(self) -> list[str]:
        ours = self.functions or self.DEFAULT_FUNCTIONS
        return list(dict.fromkeys(self.FUNCTIONS[name] for name in ours if name in self.FUNCTIONS))
