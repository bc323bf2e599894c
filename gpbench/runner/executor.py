"""All that the runner knows about where runs happen."""

from concurrent.futures import Future
from typing import Protocol

from gpbench.datasets.problem import Problem
from gpbench.runner.execute import Batch, Row


class Executor(Protocol):
    batch_seconds: float
    """How long a batch should last to make its trip worthwhile."""

    def capacity(self) -> int:
        """How many batches may be in flight now."""

    def submit(self, batch: Batch, problem: Problem) -> Future[list[Row]]:
        """Start a batch. If its worker dies, the future raises BrokenExecutor."""

    def close(self) -> None:
        """Abandon whatever is in flight, at once."""
