from collections.abc import Sequence
from typing import NamedTuple

from gpbench.engine.arrays import Floats
from gpbench.engine.tree import Tree

EXACT: float

class Found(NamedTuple):
    tree: Tree
    error: float
    left_out_error: float
    nats: float
    free: int

class Episode:
    def __init__(
        self,
        inputs: Floats,
        targets: Floats,
        scale: Floats,
        starts: Sequence[Tree],
        *,
        columns: Sequence[int],
        functions: Sequence[str],
        max_length: int,
        seed: int,
        effort: float,
        price: float,
        most_free: int,
        most_nats: float,
        grows: bool,
        is_tame: bool,
        most_passes: int,
    ) -> None: ...
    @property
    def passes(self) -> int: ...
    @property
    def edits(self) -> int: ...
    def run(self) -> list[Found]: ...
