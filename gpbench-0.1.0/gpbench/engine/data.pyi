from gpbench.engine.arrays import Floats

class Data:
    rows: int
    width: int
    inputs: Floats
    targets: Floats
    def __init__(self, inputs: Floats, targets: Floats | None = None) -> None: ...

def mean_and_deviation(values: Floats) -> tuple[float, float]: ...
