import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import gpbench
from gpbench.datasets.problem import prepare
from gpbench.engine.data import Data
from gpbench.engine.tree import Tree
from gpbench.models.metrics import mean_absolute_error
from gpbench.results import store
from gpbench.runner.verify import verify

SUITE = "runs = 2\n[gp]\npopulation = 20\ngenerations = 2\n[methods]\nA = {}\nB.scaling = 'every'\n[problems.nguyen1]"


@pytest.fixture
def path():
    Path("s.toml").write_text(SUITE)
    return gpbench.run("s.toml", jobs=1)


def rewrite(path, results):
    with store.writing(path) as writer:
        writer.replace(results)


@pytest.mark.parametrize(
    ("outputs", "error"),
    [([1, -2, 6], 3), ([2.0**53, 1, 1, 0], 2.0**51 + 0.5), ([np.nan, 1], np.inf), ([1.7e308] * 2, np.inf)],
)
def test_the_sum_is_exact_and_never_nan(outputs, error):
    data = Data(np.array(outputs, float)[:, None], np.zeros(len(outputs)))
    assert mean_absolute_error(Tree([0]), data) == error


def test_runs_store_it_and_verify_checks_it(path):
    problem = prepare("nguyen1", gpbench.load_suite("s.toml").problems["nguyen1"])
    for row in gpbench.read_results(path).itertuples():
        rows = problem.sets(0, row.run)["test"]
        errors = abs(gpbench.Model.parse(row.model, rows.variables).predict(rows.X) - rows.y)
        assert row.test_mae == float(sum(map(Fraction, errors))) / len(errors)
    results = store.read(path)
    results.runs.loc[0, ["train_mae", "test_mae"]] = np.nan  # as from an earlier release
    results.runs.loc[1, "test_mae"] = math.nextafter(results.runs.loc[1, "test_mae"], 0)
    rewrite(path, results)
    scored, repeated = verify(path, rerun=4).faults
    assert scored.startswith("A on nguyen1, run 1: test_mae is stored as")
    assert repeated == "A on nguyen1, run 1: repeating it gives another test_mae"
