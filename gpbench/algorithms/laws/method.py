"""The settings of the default search."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Self

from pydantic import Field

from gpbench.algorithms.laws.discovery import discover
from gpbench.algorithms.laws.writing import STAND_INS
from gpbench.algorithms.method import Method
from gpbench.errors import GpbenchError
from gpbench.schema import OrNone, Whole, one_of
from gpbench.search import Result, Run
from gpbench.search.brief import NO_BRIEF, Brief
from gpbench.search.internal.arrays import Floats
from gpbench.search.losses import relative_weights
from gpbench.search.run_settings import Common, Evaluations, Functions, Settings

STAGES = ("products", "sums", "ratios", "curves", "edits", "parts", "leaves", "evolution", "ramps")
LOSSES = ("squared", "absolute", "huber", "relative")
_FUNCTIONS = "add sub mul div square cube sqrt pow abs exp log sin cos tanh asin acos atan"
_USABLE = (*_FUNCTIONS.split(), *STAND_INS.values())


class Laws(Method):
    NAME: ClassVar[str] = "laws"
    VERSION: ClassVar[int] = 1

    max_evaluations: Evaluations = None
    functions: Functions = tuple(_FUNCTIONS.split())
    max_length: Annotated[Whole, Field(ge=1, le=10_000)] = 400
    stages: tuple[Annotated[str, one_of("stage", *STAGES)], ...] = STAGES
    loss: OrNone[Annotated[str, one_of("loss", *LOSSES)]] = None

    def search(self, run: Run) -> Result:
        return self._briefed_search(NO_BRIEF, run)

    def pinned(self) -> Self:
        self.check_functions()  # here and not among the fields' checks, which a stored run must pass too
        return super().pinned()

    def check_functions(self, of_starts: Collection[str] = ()) -> None:
        """Refuse a function that the search would never try. It keeps those of a formula that it starts from."""
        if unusable := [name for name in self.functions if name not in (*_USABLE, *of_starts)]:
            raise GpbenchError(
                f"functions: the default search cannot use {' or '.join(unusable)}; "
                f"search by GP, or choose from {', '.join(_USABLE)}"
            )

    def check_data(self, inputs: Floats, targets: Floats, variables: Sequence[str]) -> None:
        super().check_data(inputs, targets, variables)
        if self.loss == "relative":
            relative_weights(targets)

    def share_done(self, generations: int, evaluations: int) -> float:
        # A run without a budget ends when it stops gaining, typically after some five rounds.
        return evaluations / self.max_evaluations if self.max_evaluations else generations / 6

    def _briefed_search(self, brief: Brief, run: Run) -> Result:
        if self.standardize or self.standardize_target:
            if brief.starts or brief.dimensions or (self.loss == "relative" and self.standardize_target):
                raise GpbenchError("a start, units and relative errors need the data as it is; do not standardize it")
            brief = replace(brief, arrivals=None)
        return discover(run, self, brief)

    def _run_settings(self) -> Settings:
        shared = {key: getattr(self, key) for key in (*Common.model_fields, "max_evaluations")}
        return Settings.check(shared | {"generations": 10**9})
