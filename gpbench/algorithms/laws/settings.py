"""The settings of the default search."""

from typing import Annotated

from pydantic import Field

from gpbench.schema import OrNone, Whole, one_of
from gpbench.search.losses import LOSSES, SQUARED, Loss
from gpbench.search.run_settings import CommonSettings, Evaluations, Functions

STAGES = ("products", "sums", "ratios", "curves", "edits", "parts", "leaves", "evolution", "ramps")
FUNCTIONS = "add sub mul div square cube sqrt pow abs exp log sin cos tanh asin acos atan".split()  # noqa: SIM905


class LawSettings(CommonSettings):
    max_evaluations: Evaluations = None
    functions: Functions = tuple(FUNCTIONS)
    max_length: Annotated[Whole, Field(ge=1, le=10_000)] = 400
    stages: tuple[Annotated[str, one_of("stage", *STAGES)], ...] = STAGES
    loss: OrNone[Annotated[str, one_of("loss", *LOSSES)]] = None

    @property
    def asked_loss(self) -> Loss:
        """Least squares, where the choice is left to the search."""
        return LOSSES[self.loss] if self.loss else SQUARED
