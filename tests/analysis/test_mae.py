import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import gpbench
from gpbench.datasets.problem import prepare
from gpbench.engine.data import Data
from gpbench.engine.tree import Tree
from gpbench.models.evaluation import mean_absolute_error
from gpbench.report.scope import Scope
from gpbench.report.shown_study import ShownStudy
from gpbench.results import store
from gpbench.results.store import Results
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


def test_a_report_computes_it_for_runs_that_lack_it(path):
    results = store.read(path)
    old = Results(results.study, results.runs.drop(columns=["train_mae", "test_mae"]))
    mixed = Results(results.study, results.runs.copy())
    mixed.runs.loc[1:2, ["train_mae", "test_mae"]] = np.nan
    for lacking in (old, mixed):
        assert ShownStudy(lacking, "mae").data.column("test_mae").tolist() == results.runs["test_mae"].tolist()


def test_a_users_table_is_read_only_through_their_suite():
    Path("t.csv").write_text("x,y\n" + "".join(f"{i},{i * i}\n" for i in range(20)))
    Path("s.toml").write_text(SUITE.replace("nguyen1]", "mine]\nfile = 't.csv'\ntarget = 'y'"))
    results = store.read(gpbench.run("s.toml", jobs=1))
    old = Results(results.study, results.runs.drop(columns=["train_mae", "test_mae"]))
    with pytest.raises(gpbench.GpbenchError, match=r"needs t\.csv; pass the suite that defines it with --suite"):
        ShownStudy(old, "mae")
    scope = Scope(tables=gpbench.load_suite("s.toml").problems)
    assert ShownStudy(old, "mae", scope=scope).data.column("train_mae").tolist() == results.runs["train_mae"].tolist()
    Path("t.csv").write_text(Path("t.csv").read_text().replace("361", "360"))
    with pytest.raises(gpbench.GpbenchError, match="the data that they saw, which has changed"):
        ShownStudy(old, "mae", scope=scope)
