import numpy as np
from numpy.typing import NDArray

from gpbench.engine.arrays import Roots
from gpbench.engine.forest import Forest
from gpbench.engine.tree import Tree

MAX_NODES: int
FORMULAS: dict[str, Tree]

def define(token: str, arity: int, formula: Tree) -> None: ...
def written_within(forest: Forest, roots: Roots, max_size: int, max_depth: int) -> NDArray[np.bool_]: ...
