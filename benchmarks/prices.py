"""Chooses the two prices of `fit`'s pick, on other simulated tables than those that `picks` judges it on.

The rule: of the prices under which lines and noise get a line or a constant in 97% of the tables, which leaves 95% a
margin for chance, take those with the least mean logarithm of the error ratios.
"""

from itertools import product
from unittest.mock import patch

import numpy as np

from benchmarks.measure import show
from benchmarks.picks import each, error_ratios, fitted
from benchmarks.tables import Table, tables
from gpbench import Model
from gpbench.algorithms.laws.pick import is_plane
from gpbench.fitting import searched
from gpbench.fitting.choice.contenders import Prices
from gpbench.fitting.choice.weighing import weighed

SEED, REPEATS = 0, 2
GRID = [Prices(bend, node) for bend, node in product((1, 2, 3, 4, 5), (0.5, 1, 1.5, 2))]
LEAST_LINES = 0.97
WORST_RATIO = 100  # one formula that runs off must not decide the mean


def under_each_price(table: Table) -> list[list[float]]:
    """Whether the pick is a line, and its error ratios. The contenders are found and fitted once."""
    with patch.object(searched, "weighed", wraps=weighed) as spy:
        fitted(table.x, table.y, "x")
    all_tried, y, _ = spy.call_args.args
    scores = []
    for prices in GRID:
        pick = weighed(all_tried, y, prices)[0]
        tree = pick.contender.curve.tree(pick.likeliest.values.tolist())
        scores.append([is_plane(tree.tokens()), *error_ratios(table, Model(tree, "x").predict(table.new_x))])
    return scores


def main() -> None:
    all_tables = list(tables(SEED, REPEATS))
    scores = np.array(each(under_each_price, all_tables))
    lines = scores[[table.family in ("line", "noise") for table in all_tables], :, 0].mean(axis=0)
    losses = np.log(np.minimum(scores[:, :, 1:], WORST_RATIO)).mean(axis=(0, 2))
    best = np.where(lines >= LEAST_LINES, losses, np.inf).argmin()
    rows = [[*prices, f"{lines[i]:.1%}", losses[i], "*" if i == best else ""] for i, prices in enumerate(GRID)]
    show(["A bend", "A node", "Lines and noise get a line", "Mean log error ratio", "Chosen"], rows)
