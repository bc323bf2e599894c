from pathlib import Path

import pytest
from conftest import cli, exported

import gpbench
from gpbench import GpbenchError, load_suite
from gpbench.datasets.problem import prepare
from gpbench.results import store
from gpbench.runner.execute import Batch
from gpbench.runner.plan import pinned
from gpbench.runner.verify import verify
from gpbench.runner.worker import execute_batch

HEAD = """import numpy as np
from gpbench import search

def unused(): return np.random.rand()

@search.algorithm(version=3)
def mine(run, *, size: int = 10, depths: tuple[int, int] = (1, 3)):
    space, objective = run.space(initial_depth=depths), run.objective()
    """
SAMPLING = """for _ in run.generations():
        trees = space.ramped(size)
        run.offer(trees, objective, objective(trees))"""


def write(body=SAMPLING, method=""):
    Path("mine.py").write_text(HEAD + body + "\n")
    Path("s.toml").write_text(
        "runs = 2\n[gp]\npopulation = 5\ngenerations = 4\nscaling = 'final'\n"
        f'[methods.M]\nalgorithm = "mine.py:mine"\n{method}\n[problems.f4-20]\n'
    )


def attempt(body, method=""):
    write(body, method)
    suite = pinned(load_suite("s.toml"))
    return execute_batch(Batch("f4-20", "M", suite.methods["M"], 0, [0]), prepare("f4-20", suite.problems["f4-20"]))[0]


def test_an_own_algorithm_is_gridded_sharded_resumed_verified_and_hashed():
    write(method="max_evaluations = 45\nparams.depths = [2, 2]\ngrid.params.size = [5, 2e1]")
    whole = gpbench.run("s.toml", jobs=2)
    runs = gpbench.read_results(whole)
    assert (runs["evaluations"].tolist(), set(runs["depth"])) == ([25, 25, 40, 40], {2})
    record = store.read(whole).study.suite.methods["M-5"]
    assert (record.algorithm, record.version) == ("mine.py:mine", 3)
    cli("run", "--suite", "s.toml", "--shard", "2/2", "--out", "parts.h5", "--jobs", 1)
    assert exported(gpbench.run("s.toml", out="parts.h5", jobs=1)) == exported(whole)
    findings = verify(whole, 9, load_suite("s.toml"))
    assert (findings.faults, findings.repeated) == ([], 4)
    Path("mine.py").write_text(Path("mine.py").read_text().replace("ramped(size)", "ramped(size + 1)"))
    with pytest.raises(GpbenchError, match="algorithm code was edited"):
        gpbench.run("s.toml")


@pytest.mark.parametrize(
    ("line", "reproducible"),
    [
        ("run.random.normal()", True),
        ("np.random.default_rng(run.seed).random()", True),
        ("np.random.random()", False),
        ("from random import choice; choice([1, 2])", False),
        ("__import__('random').random()", False),
        ("run.numpy_random.random()", False),
    ],
)
def test_only_the_runs_own_chance_is_reproducible(line, reproducible):
    row = attempt(f"{line}\n    {SAMPLING}")
    assert (row["status"], row["reproducible"]) == ("ok", reproducible)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("return 1 / 0", "mine.py:mine raised ZeroDivisionError: division by zero (line 9)"),
        ("space.ramped(3)[7]", "IndexError"),
        ("run.space(max_dept=3)", "did you mean 'max_depth'"),
        ("pass", "offered no tree"),
        ("return space.ramped(2)", "returned Trees, not"),
        ("run.offer(space.parse('log(0)'), objective)", "finite fitness"),
        ("run.log(best='x')", "log takes numbers"),
    ],
)
def test_a_fault_fails_its_run_with_a_reason(body, reason):
    assert reason in attempt(body)["reason"]


def test_a_hanging_algorithm_is_stopped():
    assert "time limit" in attempt("while True: pass", "time_limit = 0.05")["reason"]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("params.sise = 3", "no parameter 'sise'; did you mean 'size'"),
        ("params.size = 'ten'", "size should be a valid integer; got 'ten'"),
        ("population = 3", "unknown key 'population'"),
    ],
)
def test_settings_are_checked_before_anything_runs(method, message):
    write(method=method)
    with pytest.raises(GpbenchError, match=message):
        gpbench.run("s.toml")
    assert not list(Path().rglob("*.h5"))


def test_an_algorithm_must_be_marked_or_built_in():
    write()
    Path("s.toml").write_text(Path("s.toml").read_text().replace(":mine", ":unused"))
    with pytest.raises(GpbenchError, match=r"put @search\.algorithm"):
        gpbench.run("s.toml")
    Path("s.toml").write_text("[methods.A]\nalgorithm = 'GP'\n[methods.B]\nalgorithm = 'gpp'\n[problems.f4-20]")
    with pytest.raises(GpbenchError, match=r"methods\.B\.algorithm: .*did you mean 'gp'"):
        load_suite("s.toml")
