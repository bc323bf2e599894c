"""What one search is to fit: rows, what is known of their errors, and which forms it may return."""

from typing import NamedTuple

from gpbench.algorithms.laws.dimensions import Analysis
from gpbench.search import Rows


class Task(NamedTuple):
    rows: Rows
    knows_errors: bool = False  # the rows' weights, or the lack of them, are right; otherwise errors may be relative
    is_robust: bool = False
    analysis: Analysis | None = None

    def sampled(self, count: int) -> "Task":
        return self if len(self.rows) <= count else self._replace(rows=self.rows.sample(count))
