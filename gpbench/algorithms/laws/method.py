"""The default search as a method."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from gpbench.algorithms.laws.discovery import discover
from gpbench.algorithms.laws.settings import FUNCTIONS, LawSettings
from gpbench.algorithms.laws.writing import STAND_INS
from gpbench.algorithms.method import Method
from gpbench.errors import GpbenchError
from gpbench.search import Result, Run
from gpbench.search.losses import relative_weights
from gpbench.search.numeric import Floats
from gpbench.search.run import LoopRules
from gpbench.search.run_settings import RunSettings

_USABLE = (*FUNCTIONS, *STAND_INS.values())
_USUAL_ROUNDS = 6  # after which a run without a budget has stopped gaining


class Laws(Method, LawSettings):
    NAME = "laws"
    VERSION = 1

    def search(self, run: Run) -> Result:
        brief = run.brief
        if self.standardize or self.standardize_target:
            if brief.starts or brief.dimensions or (self.asked_loss.is_relative and self.standardize_target):
                raise GpbenchError("a start, units and relative errors need the data as it is; do not standardize it")
            brief = replace(brief, arrivals=None)
        return discover(run, self, brief)

    def check_runnable(self) -> None:
        self.check_functions()

    def check_functions(self, of_starts: Collection[str] = ()) -> None:
        """Refuse a function that the search would never try. It keeps those of a formula that it starts from."""
        if unusable := [name for name in self.functions if name not in (*_USABLE, *of_starts)]:
            raise GpbenchError(
                f"functions: the default search cannot use {' or '.join(unusable)}; "
                f"search by GP, or choose from {', '.join(_USABLE)}"
            )

    def check_data(self, inputs: Floats, targets: Floats, variables: Sequence[str]) -> None:
        super().check_data(inputs, targets, variables)
        if self.asked_loss.is_relative:
            relative_weights(targets)

    def share_done(self, generations: int, evaluations: int) -> float:
        return evaluations / self.max_evaluations if self.max_evaluations else generations / _USUAL_ROUNDS

    def _loop_rules(self) -> LoopRules:
        return LoopRules(offers_its_pick=True)

    def _run_settings(self) -> RunSettings:
        """The search counts its own rounds, so `generations` is as high as it may be."""
        return RunSettings.of(super()._run_settings(), {"max_evaluations": self.max_evaluations, "generations": 10**9})
