"""How fast the compiled step edits, in episodes on the odd-numbered nested laws.

An edit is made, tidied and, unless it is past a limit or was tried before, screened for and tuned. Its time grows in a
straight line with the rows. The limit is the part that grows, which is the arithmetic on the rows.
"""

import time

import numpy as np

from benchmarks.laws import NESTED, problems_of
from benchmarks.measure import show
from gpbench.algorithms.laws import Recipe
from gpbench.engine.edits.episode import Episode

ROWS = (24, 48, 96, 192)
EFFORT = 3e7  # nanoseconds
LIMITS = {"price": 0.05, "most_free": 5, "most_nats": 60, "max_length": 400, "most_passes": 2**60}


def main() -> None:
    tables = [problem.sets(0, 0)["train"] for problem in problems_of(NESTED)[::2]]
    costs, passes = [], []
    for rows in ROWS:
        seconds, episodes = 0.0, []
        for seed, table in enumerate(tables):
            X, y = table.X[:rows], table.y[:rows]
            choices = {"columns": range(X.shape[1]), "functions": Recipe.functions, "grows": True, "is_tame": False}
            started = time.thread_time()
            episodes.append(Episode(X, y, 1 / np.abs(y), [], seed=seed, effort=EFFORT, **choices, **LIMITS))
            episodes[-1].run()
            seconds += time.thread_time() - started
        edits = sum(episode.edits for episode in episodes)
        costs.append(seconds / edits)
        passes.append(sum(episode.passes for episode in episodes) / edits)
    by_row = np.polyfit(ROWS, costs, 1)[0]
    lines = zip(ROWS, [round(1 / cost) for cost in costs], passes, np.divide(costs, ROWS) / by_row, strict=True)
    show(["Rows", "Edits a second", "Evaluations an edit", "Time / limit"], lines)
