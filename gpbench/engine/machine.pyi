from collections import Counter

from gpbench.engine.arrays import Floats, Roots
from gpbench.engine.data import Data
from gpbench.engine.forest import Forest

class Machine:
    forest: Forest
    data: Data
    def __init__(self, forest: Forest, data: Data) -> None: ...
    def outputs(self, roots: Roots) -> Floats: ...
    def count_operations(self) -> Counter[str]: ...

def repeat_kernel(name: str, repeats: int) -> int: ...
