from gpbench.engine.arrays import Floats, Roots

class Tuner:
    def tune(self, roots: Roots, budget: int = ..., deadline: float = ...) -> tuple[Roots, Floats, int]: ...
