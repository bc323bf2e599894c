"""Peers and regressors in other Python environments, with stand-ins for the tools."""

import json
from pathlib import Path

import h5py
import numpy as np
import pytest
from environments import bare_python

import gpbench
from gpbench import GpbenchError, Model, load_suite
from gpbench.algorithms.peers import ladder
from gpbench.algorithms.peers.guests import close_guests
from gpbench.datasets.problem import prepare
from gpbench.guest import eggp, pysr
from gpbench.runner.execute import Batch
from gpbench.runner.plan import pinned
from gpbench.runner.worker import execute_batch

LAW = """
[problems.line]
formula = "3 * `secret name`"
variables = ["idle", "secret name"]
train = { points = 20, range = [1, 2] }
test = { points = 20, range = [1, 2] }
"""

REGRESSOR = """
import ctypes, importlib.util, os
import numpy as np

class Slope:
    def __init__(self, fault=None, n_jobs=-1, random_state=None):
        self.fault, self.n_jobs, self.seed = fault, n_jobs, random_state
    def fit(self, X, y):
        assert self.n_jobs == 1 and os.environ["OMP_NUM_THREADS"] == "1" and self.seed is not None
        assert type(X) is np.ndarray and importlib.util.find_spec("pandas") is None
        print("chatter")
        if self.fault == "hang":
            ctypes.PyDLL(None).sleep(600)
        if self.fault == "crash":
            ctypes.string_at(0)
        if self.fault == "raise":
            raise ValueError("no slope")
        self.slope = float(y.sum() / X[:, 1].sum())
    def predict(self, X):
        return self.slope * X[:, 1]

def formula(regressor, names):
    assert names == ["x0", "x1"]
    return f"{regressor.slope!r} * {names[1]}", os.getpid()
"""

# The parameters are those that PySR documents, from 1.0 on or before it. Its answer gets better with its time.
PYSR = """
import os, time
import numpy as np

class PySRRegressor:
    compiled = False
    def __init__(self, *, binary_operators=None, unary_operators=None, niterations=100, maxsize=30, precision=32,
                 timeout_in_seconds=None, max_evals=None, early_stop_condition=None, print_precision=5, progress=True,
                 verbosity=1, temp_equation_file=False, update=False, random_state=None, deterministic=False, THREADS):
        assert SERIAL and deterministic and random_state is not None and os.environ["JULIA_NUM_THREADS"] == "1"
        self.limit = timeout_in_seconds
    def fit(self, X, y):
        seconds = (self.limit or 0) if PySRRegressor.compiled else 0.5
        PySRRegressor.compiled = True
        deadline = time.process_time() + seconds
        while time.process_time() < deadline:
            pass
        self.power = 1.0 if (self.limit or 0) >= 0.1 else -2.0
    def get_best(self):
        return {"equation": f"(3.0 * (x1 ^ {self.power}))", "complexity": 5}
    def predict(self, X):
        return 3 * X[:, 1] ** self.power
"""
INTERFACES = {
    "2.7.2": ("parallelism=None", "parallelism == 'serial'"),
    "0.16.8": ("procs=4, multithreading=None", "procs == 0 and multithreading is False"),
}


@pytest.fixture(autouse=True)
def _no_process_is_left():
    yield
    close_guests()


def suite_of(methods, runs=1):
    Path("s.toml").write_text(f"runs = {runs}\n{methods}\n{LAW}")
    return load_suite("s.toml")


def rows_of(suite):
    suite, problem = pinned(suite), prepare("line", suite.problems["line"])
    return [execute_batch(Batch("line", name, method, 0, [0]), problem)[0] for name, method in suite.methods.items()]


def slope(name, settings="", module="own.py"):
    return f'[methods.{name}]\nestimator = "{module}:Slope"\nformula = "{module}:formula"\npython = "env"\n{settings}\n'


@pytest.mark.parametrize("module", ["own.py", "installed"])
def test_a_regressor_runs_where_there_is_no_gpbench_and_its_place_is_not_stored(module):
    package = {"installed.py": REGRESSOR, "installed-1.2.dist-info/METADATA": "Name: installed\nVersion: 1.2\n"}
    bare_python(modules=package | {"installed-1.2.dist-info/top_level.txt": "installed"})
    Path("helper.py").write_text(REGRESSOR)
    Path("own.py").write_text("from helper import Slope, formula")
    path = gpbench.run(suite_of(slope("M", module=module), runs=2), jobs=1)
    runs = gpbench.read_results(path)
    assert runs[["status", "recovered", "matched"]].to_numpy().tolist() == [["ok", "yes", "yes"]] * 2
    assert Model.parse(runs["model"][0]).variables == ("secret name",)
    with h5py.File(path) as file:
        study = file["study"][0].decode()
    assert "env" not in json.dumps(json.loads(study)["suite"]["methods"])
    assert ("installed 1.2" in study) == (module == "installed")


def test_runs_share_a_guest_and_its_death_fails_one_run():
    bare_python()
    Path("own.py").write_text(REGRESSOR)
    faults = {"A": "", "B": "", "C": "crash", "D": "", "E": "hang", "F": "raise", "G": ""}
    methods = [
        slope(name, f'time_limit = {1 if fault == "hang" else 60}\nparams.fault = "{fault}"')
        for name, fault in faults.items()
    ]
    first, second, crashed, third, hung, raised, last = rows_of(suite_of("".join(methods)))
    assert len({first["size"], second["size"]}) == 1
    assert len({second["size"], third["size"], last["size"]}) == 3  # the numbers of their processes
    assert crashed["reason"] == "its process died with exit code -11"
    assert hung["reason"] == "stopped at its time limit of 1 s"
    assert raised["reason"] == "own.py:Slope raised ValueError: no slope (own.py, line 17)"


@pytest.mark.parametrize(
    ("python", "message"),
    [
        ("envs/none/bin/python", "python: there is no program .*envs/none/bin/python"),
        ("own.py/", "python: there is no program"),
        ("/bin/true", "its process died with exit code 0"),
        ("empty", "cannot load own.py:Slope: ModuleNotFoundError: No module named 'numpy'"),
    ],
)
def test_an_unusable_python_is_refused_before_anything_runs(python, message):
    bare_python("empty", with_numpy=False)
    Path("own.py").write_text(REGRESSOR)
    python = "./empty" if python == "empty" else python
    with pytest.raises(GpbenchError, match=f"methods.M.*{message}"):
        gpbench.run(suite_of(slope("M").replace('"env"', f'"{python}"')))
    assert not Path("results/s.h5").exists()


def test_a_conda_environment_is_activated_wherever_it_lies():
    bare_python("my $env")
    Path("my $env/conda-meta").mkdir()
    Path("my $env/etc/conda/activate.d").mkdir(parents=True)
    Path("my $env/etc/conda/activate.d/tool.sh").write_text('echo activated; export DEPOT="$CONDA_PREFIX/share"')
    Path("own.py").write_text(REGRESSOR + "\nassert os.environ['DEPOT'].endswith('my $env/share')")
    [row] = rows_of(suite_of(slope("M").replace('"env"', '"my $env/bin/python"')))
    assert row["status"] == "ok"


@pytest.mark.parametrize("version", INTERFACES)
def test_pysr_is_driven_by_either_interface_compiles_off_the_clock_and_climbs_a_ladder(version, monkeypatch):
    monkeypatch.setattr(ladder, "FIRST_RUNG", 0.025)
    parameters, serial = INTERFACES[version]
    tool = PYSR.replace("THREADS)", f"{parameters})").replace("SERIAL", serial)
    bare_python(modules={"pysr.py": tool, f"pysr-{version}.dist-info/METADATA": f"Name: pysr\nVersion: {version}\n"})
    [row] = rows_of(suite_of('[methods.PySR]\nalgorithm = "pysr"\npython = "env/bin/python"\ntime_limit = 0.15'))
    assert (row["status"], row.get("reason"), row["recovered"]) == ("ok", None, "yes")
    assert 0.15 <= row["seconds"] < 0.5
    checkpoints = json.loads(row["checkpoints"])
    assert [(each["limit"], each["recovered"]) for each in checkpoints] == [(0.025, "no"), (0.1, "yes")]
    assert checkpoints[0]["seconds"] < 0.5


def test_pysr_may_answer_with_a_bare_number():
    tool = PYSR.replace("THREADS)", "parallelism=None)").replace("SERIAL", "True")
    tool = tool.replace('f"(3.0 * (x1 ^ {self.power}))"', "np.float64(-4.5)").replace(
        "3 * X[:, 1] ** self.power", "np.full(len(X), -4.5)"
    )
    bare_python(modules={"pysr.py": tool, "pysr-2.0.dist-info/METADATA": "Name: pysr\nVersion: 2.0\n"})
    [row] = rows_of(suite_of('[methods.PySR]\nalgorithm = "pysr"\npython = "env"'))
    assert Model.parse(row["model"]).constants == (-4.5,)


def test_the_tools_own_spellings_become_formulas():
    inputs = np.array([[2.0, 4.0]])
    equation = "((-2.0 ^ x0) - -1.5e-3) + (square(x1) - 1e-2) * cube(-2.0)"
    assert Model.parse(pysr.formula(equation)).predict(inputs) == pytest.approx(4.0015 - 8 * 15.99)
    code = eggp.formula("(t[0] ** x[:, 0]) * np.sqrt(np.abs(t[1] - x[:, 1]))", ["-3.0", "-5.0"])
    assert Model.parse(code).predict(inputs) == pytest.approx(27)
