from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, cli

import gpbench
from gpbench import GpbenchError, Model, load_suite
from gpbench.datasets.problem import prepare
from gpbench.runner.execute import Batch
from gpbench.runner.plan import pinned
from gpbench.runner.worker import execute_batch

REGRESSORS = """
import ctypes, numpy as np, threadpoolctl

class Mean:
    def __init__(self, fault=None, n_jobs=-1):
        self.fault, self.n_jobs = fault, n_jobs
    def fit(self, X, y):
        assert self.n_jobs == 1 and all(pool["num_threads"] == 1 for pool in threadpoolctl.threadpool_info())
        print("chatter")
        if self.fault == "hang":
            ctypes.PyDLL(None).sleep(600)  # holds the GIL
        if self.fault == "crash":
            ctypes.string_at(0)
        self.mean = np.nan if self.fault == "nan" else y.mean()
        y[:] = 0
    def predict(self, X):
        return np.full(len(X) + (self.fault == "shape"), self.mean)
"""


def own_suite(settings):
    Path("own.py").write_text(REGRESSORS)
    Path("s.toml").write_text(f'runs = 1\n[methods.M]\nestimator = "own.py:Mean"\n{settings}\n[problems.f4-20]\n')
    return "s.toml"


def first_run(suite, method, problem):
    prepared = prepare(problem, suite.problems[problem])
    settings = pinned(suite.narrowed(None, [method])).methods[method]
    return execute_batch(Batch(problem, method, settings, 0, [0]), prepared)[0], prepared, settings


@pytest.mark.parametrize(
    ("method", "package"), [("gplearn", "gplearn"), ("Operon", "pyoperon"), ("Lasso", "sklearn"), ("Forest", "sklearn")]
)
def test_the_examples_work_with_the_real_packages(method, package):
    pytest.importorskip(package)
    # gplearn's constants lie in [-1, 1], so in six generations it reaches only targets of that scale.
    scaled = {"time_limit": None, "standardize": True, "standardize_target": True}
    suite = load_suite(ROOT / "examples/outside-methods.toml", settings=scaled)
    (row, problem, settings), (again, *_) = (first_run(suite, method, "pump") for _ in range(2))
    assert row["status"] == "ok", row["reason"]
    assert row["test_r2"] == again["test_r2"] > 0.5
    assert package.replace("sklearn", "scikit-learn") in settings.version
    if method == "Forest":
        assert not row.keys() & {"model", "size"}
    else:
        test = problem.sets(0, 0)["test"]
        errors = Model.parse(row["model"], problem.variables).predict(test.X) - test.y
        assert np.mean(errors**2) == pytest.approx(row["test_mse"], rel=1e-2)


@pytest.mark.parametrize(
    ("fault", "reason"),
    [("hang", "time limit of 0.5 s"), ("crash", "died"), ("nan", "not finite"), ("shape", "predicted shape")],
)
def test_a_faulty_regressor_fails_its_run(fault, reason):
    limit = 0.5 if fault == "hang" else 60
    row, *_ = first_run(load_suite(own_suite(f'time_limit = {limit}\nparams.fault = "{fault}"')), "M", "f4-20")
    assert reason in row["reason"]


def test_a_regressor_without_a_formula_has_blank_cells_and_cannot_write_to_stdout():
    assert cli("run", "--suite", own_suite("")).stdout == ""
    header, row = (line.split(",") for line in cli("export", "results/s.h5").stdout.splitlines())
    row = dict(zip(header, row, strict=True))
    assert [row[name] for name in ("status", "model", "size", "depth", "evaluations")] == ["ok", "", "", "", ""]
    assert float(row["train_r2"]) == pytest.approx(0, abs=1e-12)


def test_bad_params_are_refused_before_anything_runs():
    with pytest.raises(GpbenchError, match=r"refuses its params.*depth"):
        gpbench.run(own_suite("params.depth = 3"))
