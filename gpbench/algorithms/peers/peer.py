"""What the peers share: a suite's budget and functions in their terms, the ladder of limits, and the checks."""

import math
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field, JsonValue, field_validator, model_validator

from gpbench.algorithms.peers.guests import Guest, RegressorError, guest_for
from gpbench.algorithms.peers.outside import Outside
from gpbench.errors import GpbenchError, suggest
from gpbench.schema import OrNone, Whole, whole
from gpbench.search import Result, Run, Tree
from gpbench.search.outcome import FIRST_CHECKPOINT, PeerResult
from gpbench.search.run_settings import Functions

UNLIMITED = 2**31 - 1  # the most that every peer can count to
_LEAST = {"population_size": 1, "nPop": 1, "max_evaluations": 1, "max_fit_calls": 1}
_LEAST |= {"generations": 0, "max_time": 0, "timeout_in_seconds": 1}
_GRACE_SECONDS = 30.0  # to end a generation and predict
_FIRST_RUNG = 1.0  # seconds; most peers count whole ones

Answer = tuple[float, float, Tree]  # the seconds that it took, the doubling time that it stands for, and its tree


class Peer(Outside):
    DRIVER: ClassVar[str]  # its module in gpbench.guest
    INSTALL: ClassVar[str]
    TELLS_EARLIER: ClassVar[bool] = False  # its driver gives the answers that it had on the way, so it needs no ladder

    max_evaluations: OrNone[Annotated[Whole, Field(ge=1, le=2**62)]] = None
    version: str = ""  # of its package

    _is_trial: bool = False

    @field_validator("params")
    @classmethod
    def _counts_are_whole(cls, params: dict[str, JsonValue]) -> dict[str, JsonValue]:
        """Those that budgets are worked out from."""
        counts = {key: whole(value) for key, value in params.items() if key in _LEAST}
        for key, value in counts.items():
            if type(value) is not int or value < _LEAST[key]:
                raise ValueError(f"{key} should be a whole number from {_LEAST[key]}; got {value!r}")
        return params | counts

    def search(self, run: Run) -> Result:
        self._check_version(self._guest().ask("version"))
        earlier = [*self._climb_ladder(run)] if self._ladder() else None
        guest = self._warm_guest()
        fit = self._fit(guest, run)
        if fit.earlier is not None:
            held = [(time, formula) for time, formula in _at_doubling_times(fit.earlier, fit.seconds) if formula]
            earlier = [(time, time, self._tree(formula, guest, run)) for time, formula in held]
        return PeerResult(**vars(self._result(fit, guest, run)), earlier=earlier)

    def pinned(self) -> Self:
        guest = self._guest()
        accepted = guest.ask("parameters")
        for key in self.params:
            if key not in accepted:
                raise GpbenchError(f"params: {self.NAME} has no parameter {key!r}; {suggest(key, accepted)}")
        return self.replaced(version=guest.ask("version"))

    @property
    def reproducible(self) -> bool:
        return False

    def trial(self, seconds: float) -> Self:
        trial = super().trial(seconds)
        trial._is_trial = True
        return trial

    def seconds_to_do(self, seconds: float) -> float:
        return seconds + sum(rung for rung in self._ladder() if rung < seconds)

    def share_done(self, generations: int, evaluations: int) -> float:
        if not evaluations and self.time_limit is None:
            return 1.0  # it does not count them, so there is no telling
        return max(evaluations / self._evaluation_limit(), sys.float_info.epsilon)

    def untimed_budget(self) -> int | None:
        """About how many evaluations a run would spend without a time limit, if that is known."""
        limit = self.replaced(time_limit=None)._evaluation_limit()
        return round(limit) if math.isfinite(limit) else None

    def params_by_gpbench(self) -> dict[str, Any]:
        """What the regressor is given besides the suite's params, in place of its package's defaults."""
        return {key: value for key, value in self._params().items() if key not in self.params}

    def _guest(self) -> Guest:
        try:
            return guest_for(self.python, self.DRIVER)
        except RegressorError as error:
            state = "is not installed" if error.lacks_package else "does not load"
            where = f" for {self.python}" if self.python else ""
            raise GpbenchError(f"algorithm: {self.NAME} {state}{where} ({error}); run: {self.INSTALL}") from None
        except GpbenchError as error:
            raise GpbenchError(f"algorithm: {self.NAME} does not load: {error}") from None

    def _warm_guest(self) -> Guest:
        guest = self._guest()
        with self._blaming():
            guest.ask("warm_up", params=self._params())
        return guest

    @property
    def _patience(self) -> float | None:
        """A peer stops by itself, so this is only for one that hangs."""
        return None if self.time_limit is None else 2 * self.time_limit + _GRACE_SECONDS

    def _ladder(self) -> list[float]:
        """The shorter limits under which a run is also done, to learn what it would have answered by then."""
        if self.time_limit is None or self.TELLS_EARLIER or self._is_trial:
            return []
        return [*_doubling(_FIRST_RUNG, self.time_limit)]

    def _climb_ladder(self, run: Run) -> Iterator[Answer]:
        for rung in self._ladder():
            guest = self._warm_guest()
            with suppress(GpbenchError):  # then it has no answer within this limit
                fit = self.replaced(time_limit=rung)._fit(guest, run)
                if fit.formula is not None:
                    yield fit.seconds, rung, self._tree(fit.formula, guest, run)
                if fit.seconds < rung / 2:  # it ended by itself, as it would on every higher rung
                    return

    def _evaluation_limit(self) -> float:
        """About how many evaluations a run spends, if its time does not end first."""
        return self.max_evaluations or math.inf

    def _evaluations(self, own: int) -> int:
        """A suite's budget of either kind takes the place of the peer's own."""
        return min(self.max_evaluations or (UNLIMITED if self.time_limit else own), UNLIMITED)

    def _whole_seconds(self) -> int:
        """Rounded up, in the peer's favour."""
        return math.ceil(self.time_limit or UNLIMITED)


def _doubling(first: float, end: float) -> Iterator[float]:
    time = first
    while time < end:
        yield time
        time *= 2


def _at_doubling_times(answers: list[tuple[float, str | None]], end: float) -> Iterator[tuple[float, str | None]]:
    """The latest answer by each time. The answers are in order, each with the seconds by which it was found."""
    for time in _doubling(FIRST_CHECKPOINT, end):
        if found := [formula for seconds, formula in answers if seconds <= time]:
            yield time, found[-1]


class PeerWithFunctions(Peer):
    """One whose function set can be chosen."""

    FUNCTIONS: ClassVar[Mapping[str, str]]  # its nearest to each of ours
    FUNCTIONS_PARAMETERS: ClassVar[tuple[str, ...]]  # its own, which take the place of `functions`
    DEFAULT_FUNCTIONS: ClassVar[tuple[str, ...]]

    primitives: dict[str, str] = Field(default_factory=dict)  # it has none, but [gp]'s functions may name them
    functions: OrNone[Functions] = None

    @model_validator(mode="after")
    def _has_a_function(self) -> Self:
        if not self._functions() and not self._has_own_functions():
            raise ValueError(f"{self.NAME} has none of these functions; choose from {', '.join(self.FUNCTIONS)}")
        return self

    def pruned(self) -> Self:
        named = {name: formula for name, formula in self.primitives.items() if name in (self.functions or ())}
        return self.replaced(primitives=named)

    def advice(self) -> str | None:
        lacking = [name for name in self.functions or () if name not in self.FUNCTIONS]
        if lacking and not self._has_own_functions():
            return f"{self.NAME} has no {' or '.join(lacking)}, and runs without; give it `functions` of its own"
        return None

    def _has_own_functions(self) -> bool:
        return any(parameter in self.params for parameter in self.FUNCTIONS_PARAMETERS)

    def _functions(self) -> list[str]:
        ours = self.functions or self.DEFAULT_FUNCTIONS
        return list(dict.fromkeys(self.FUNCTIONS[name] for name in ours if name in self.FUNCTIONS))
