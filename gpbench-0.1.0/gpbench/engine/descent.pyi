from gpbench.engine.tape import Tape
from gpbench.engine.tuning import Tuner

class GradientDescent(Tuner):
    def __init__(self, tape: Tape, steps: int, rate: float) -> None: ...
