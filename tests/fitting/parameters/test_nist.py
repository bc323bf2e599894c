"""NIST's certified results, reached as `gpbench fit --start FORM` reaches them: with no starting values."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gpbench import load_dataset
from gpbench.datasets.catalog.download import local_path
from gpbench.datasets.catalog.problems import find, find_all
from gpbench.datasets.definitions import TableProblem
from gpbench.fitting.holdout import fit_table
from gpbench.fitting.request import Request
from gpbench.fitting.table import read_table


def certified(name):
    """The sum of squares, and each parameter's value and standard deviation."""
    text = Path(local_path(name, find(name)[1].sources[0].files[0])).read_text()
    parameters = re.findall(r"^\s+b\d+ =\s+\S+\s+\S+\s+(\S+)\s+(\S+)", text, re.MULTILINE)
    return float(re.search(r"Residual Sum of Squares:\s+(\S+)", text)[1]), np.array(parameters, dtype=float)


def test_there_are_27():
    assert len(find_all("nist:*")) == 27


@pytest.mark.parametrize("name", find_all("nist:*"))
def test_the_certified_optimum_is_reached(name, mirror):
    data, form = load_dataset(name), find(name)[1].form
    pd.DataFrame(data.X, columns=data.variables).assign(y=data.y).to_csv("t.csv", index=False)
    fit = fit_table(read_table(TableProblem(file="t.csv", target="y")), Request.of({}, starts=[form]), 0)
    squares, parameters = certified(name)
    predictions = fit.pick.model.predict(data.X)
    misses = np.log(predictions / data.y) if form.startswith("log") else predictions - data.y
    # Lanczos1's certified sum is 1.4e-25, of which float64 knows two digits. Its errors are in proportion to the root.
    digits = 1e-2 if name == "nist:Lanczos1" else 1e-7
    assert misses @ misses == pytest.approx(squares, rel=digits)
    # Terms of one kind may change places, so only the sets are compared.
    values, errors = np.sort(np.abs([constant[1:] for constant in fit.pick.constants]), axis=0).T
    assert values == pytest.approx(np.sort(np.abs(parameters[:, 0])), rel=1e-4)
    assert errors == pytest.approx(np.sort(parameters[:, 1]), rel=max(digits, 5e-4))
