"""Error bars, weights, and the rows that they belong to."""

from pathlib import Path

import numpy as np
import pytest
from ohms_law import fitted, write

from gpbench.datasets.definitions import TableProblem
from gpbench.fitting.display import with_error
from gpbench.fitting.result import Constant, Measurements
from gpbench.fitting.scores import scores
from gpbench.fitting.table import read_table
from gpbench.fitting.units.columns import units_of
from gpbench.search.losses import RELATIVE


def test_error_bars_give_the_errors_of_weighted_least_squares():
    sigma = np.tile([0.05, 2.0], 15)
    table = write(noise=sigma, bar=sigma)
    printed, record = fitted("--sigma", "bar", "--start", "volts = R*amps + offset")
    line, covariance = np.polyfit(table.amps, table.volts, 1, w=1 / sigma, cov="unscaled")
    assert record["variables"] == ["amps"]
    for name, value, variance in zip(["R", "offset"], line, np.diag(covariance), strict=True):
        assert f"{name} = {with_error(Constant(name, value, variance**0.5))}" in printed.stdout
    chi2 = (((np.polyval(line, table.amps) - table.volts) / sigma) ** 2).sum()
    assert record["scores"]["train_reduced_chi2"] == pytest.approx(chi2 / 28)


def test_rows_keep_their_numbers_when_others_are_dropped():
    Path("t.csv").write_text("x,w,y\nm,1,s\n1,1,2\n2,,3\n# later\n3,0,4\n4,2,5\n")
    table = read_table(TableProblem(file="t.csv", target="y", drop_incomplete=True), weights="w")
    assert (table.rows.row_numbers.tolist(), table.rows.weights.tolist()) == ([3, 7], [1, 2])
    assert units_of(["table", "X = km"], table.unit_row) == {"x": "km", "w": "1", "y": "s"}


def test_a_whole_weight_scores_like_repeated_rows():
    rng = np.random.default_rng(0)
    y, f, counts = rng.uniform(1, 2, 20), rng.uniform(1, 2, 20), rng.integers(1, 4, 20)
    found = scores("s", f, Measurements(None, y, counts * 7.0, None), RELATIVE, 1)
    y, f = y.repeat(counts), f.repeat(counts)
    mse, relative = np.mean((y - f) ** 2), np.mean((f / y - 1) ** 2) ** 0.5
    assert [*found.values()] == pytest.approx(
        [mse, mse**0.5, 1 - mse / y.var(), np.corrcoef(y, f)[0, 1] ** 2, relative]
    )
