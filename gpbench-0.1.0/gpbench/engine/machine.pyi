from collections import Counter

from gpbench.engine.arrays import Floats, Roots
from gpbench.engine.data import Data
from gpbench.engine.forest import Forest

class Machine:
    forest: Forest
    data: Data
    single: bool
    def __init__(self, forest: Forest, data: Data, single: bool = False) -> None: ...
    def outputs(self, roots: Roots) -> Floats: ...
    def count_operations(self) -> Counter[str]: ...
    def repeat(self, name: str, repeats: int) -> int: ...
