"""The settings of the default search."""

from typing import Annotated, ClassVar

from pydantic import Field

from gpbench.algorithms.laws.rounds import discover
from gpbench.algorithms.method import Method
from gpbench.schema import OrNone, Whole, one_of
from gpbench.search import Result, Run
from gpbench.search.settings import Common, Evaluations, Functions, Settings

STAGES = ("products", "sums", "ratios", "curves", "edits", "parts", "leaves", "evolution", "ramps")
LOSSES = ("squared", "absolute", "huber", "relative")
_FUNCTIONS = "add sub mul div square cube sqrt pow abs exp log sin cos tanh asin acos atan"


class Laws(Method):
    NAME: ClassVar[str] = "laws"
    VERSION: ClassVar[int] = 1

    max_evaluations: Evaluations = None
    functions: Functions = tuple(_FUNCTIONS.split())
    max_length: Annotated[Whole, Field(ge=1, le=10_000)] = 400
    stages: tuple[Annotated[str, one_of("stage", *STAGES)], ...] = STAGES
    loss: OrNone[Annotated[str, one_of("loss", *LOSSES)]] = None

    def search(self, run: Run) -> Result:
        return discover(run, self)

    def share_done(self, generations: int, evaluations: int) -> float:
        # A run without a budget ends when it stops gaining, typically after some five rounds.
        return evaluations / self.max_evaluations if self.max_evaluations else generations / 6

    def _run_settings(self) -> Settings:
        shared = {key: getattr(self, key) for key in (*Common.model_fields, "max_evaluations")}
        return Settings.check(shared | {"generations": 10**9})
