from gpbench.engine.tuning.tape import Tape
from gpbench.engine.tuning.tuner import Tuner

class GradientDescent(Tuner):
    def __init__(self, tape: Tape, steps: int, rate: float) -> None: ...
