import numpy as np
import pandas as pd

from gpbench.datasets.definitions import TableProblem
from gpbench.fitting.hints import Hints
from gpbench.fitting.holdout import fit_table
from gpbench.fitting.request import Request
from gpbench.fitting.table import read_table


def measured(values):
    return np.array([float(f"{value:.5g}") for value in values])


def fit_of(x, y, start=None, *, seed=0, guess="", bounds="", loss=None, sigma=None, **settings):
    """What `gpbench fit` makes of a table of x and y."""
    pd.DataFrame({"x": x, "y": y} | ({} if sigma is None else {"s": sigma})).to_csv("t.csv", index=False)
    request = Request.of(settings, loss, starts=[start] if start else [], hints=Hints.read([guess], [bounds]))
    return fit_table(read_table(TableProblem(file="t.csv", target="y"), None if sigma is None else "s"), request, seed)


def constants_of(fit):
    return {constant.name: constant.value for constant in fit.pick.constants}
