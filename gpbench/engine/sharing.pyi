from gpbench.engine.arrays import Indices, Roots
from gpbench.engine.forest import Forest

MOST_THREADS: int

def deal(forest: Forest, roots: Roots, threads: int) -> list[Indices]: ...
