"""All that the runner knows about where runs happen."""

from concurrent.futures import Future
from typing import Protocol

from gpbench.datasets.problem import Problem
from gpbench.runner.execute import Batch, Row


class Executor(Protocol):
    batch_seconds: float
    """How long a batch should last to make its trip worthwhile."""

    def capacity(self, alone: bool) -> int:
        """How many batches may be in flight now, if each is to be alone on its worker or not. Asked at every tick."""

    def submit(self, batch: Batch, problem: Problem, alone: bool) -> Future[list[Row]]:
        """Start a batch. If its worker dies, the future raises BrokenExecutor.

        Batches that are to be alone are never in flight together with others.
        """

    def finished_runs(self, future: Future[list[Row]]) -> int | None:
        """How many runs of a batch in flight are done, where that can be known."""

    def close(self) -> None:
        """Abandon whatever is in flight, at once."""
