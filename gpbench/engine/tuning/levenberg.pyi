from gpbench.engine.tuning.tape import Tape
from gpbench.engine.tuning.tuner import Tuner

class LevenbergMarquardt(Tuner):
    def __init__(self, tape: Tape, steps: int, *, on_sample: bool = False) -> None: ...

def repeat_products(repeats: int) -> int: ...
