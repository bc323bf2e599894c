"""What a method hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from gpbench.engine.arrays import Floats
from gpbench.engine.tree import Tree


class Candidate(NamedTuple):
    model: Tree  # scaled, and in the data's own units
    size: int  # of the evolved tree alone
    depth: int


@dataclass(frozen=True)
class Outcome:
    seconds: float
    best: Candidate | None = None
    size: int | None = None  # for an outside regressor that reports its own
    evaluations: int | None = None
    champions: Sequence[Candidate] = ()  # the best of each generation
    front: Sequence[Candidate] = ()  # smallest first
    predict: Callable[[Floats], Floats] | None = None  # where the predictions are not the model's
