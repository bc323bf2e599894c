from gpbench.engine.tape import Tape
from gpbench.engine.tuning import Tuner

class LevenbergMarquardt(Tuner):
    def __init__(self, tape: Tape, steps: int) -> None: ...

def repeat_products(repeats: int) -> int: ...
