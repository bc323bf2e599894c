"""Regressors that start processes of their own."""

import os
import signal
import subprocess
from pathlib import Path

import psutil
import pytest
from conftest import command
from test_faults import is_gone, wait_until

import gpbench
from gpbench.datasets.problem import prepare
from gpbench.runner.execute import Batch
from gpbench.runner.plan import pinned
from gpbench.runner.worker import execute_batch

REGRESSOR = """
import os, signal, subprocess, sys, time, numpy as np

BURN = "import time\\nwhile time.process_time() < 0.3: pass\\nprint(flush=True)\\ninput()"

class Parent:
    def __init__(self, then):
        self.then = then
    def fit(self, X, y):
        if self.then in ("waits", "keeps"):
            self.child = subprocess.Popen([sys.executable, "-c", BURN], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self.child.stdout.readline()
            if self.then == "waits":
                self.child.communicate(b"\\n")
            return
        os.system("sleep 40 & echo $! > draft")  # an orphan
        child = subprocess.Popen(["sleep", "40"], start_new_session=self.then in ("defies", "returns"))
        if not (fork := os.fork()):
            time.sleep(40)
            os._exit(0)
        os.system(f"echo {child.pid} {fork} >> draft; mv draft pids")
        if self.then == "defies":
            signal.alarm(0)
            for number in (signal.SIGALRM, signal.SIGTERM):
                signal.signal(number, signal.SIG_IGN)
        if self.then == "crashes":
            os._exit(7)
        if self.then in ("defies", "hangs"):
            time.sleep(20)
    def predict(self, X):
        if self.then == "keeps" and self.child.poll() is None:
            self.child.communicate(b"\\n")
        return np.zeros(len(X))
"""


def suite(then, limit=None):
    Path("own.py").write_text(REGRESSOR)
    method = f'estimator = "own.py:Parent"\nparams.then = "{then}"\n' + (f"time_limit = {limit}\n" if limit else "")
    Path("s.toml").write_text(f"runs = 1\n[methods.M]\n{method}[problems.f4-20]\n")
    return pinned(gpbench.load_suite("s.toml"))


def first_run(suite):
    problem = prepare("f4-20", suite.problems["f4-20"])
    return execute_batch(Batch("f4-20", "M", suite.methods["M"], 0, [0]), problem)[0]


def assert_no_child_is_left():
    for pid in map(int, Path("pids").read_text().split()):
        try:
            process = psutil.Process(pid)
        except psutil.NoSuchProcess:
            continue
        wait_until(lambda process=process: is_gone(process), seconds=5)


@pytest.mark.parametrize("then", ["waits", "keeps"])
def test_a_childs_time_counts_once(then):
    loaded = suite(then)
    assert [first_run(loaded)["seconds"] for _ in range(2)] == pytest.approx([0.4, 0.4], abs=0.15)


@pytest.mark.parametrize(
    ("then", "limit", "reason"),
    [
        ("defies", 0.7, "stopped at its time limit of 0.7 s"),
        ("crashes", 30, "its process died with exit code 7"),
        ("returns", 30, None),
    ],
)
def test_a_limited_run_ends_with_all_that_it_started(then, limit, reason):
    assert first_run(suite(then, limit)).get("reason") == reason
    assert_no_child_is_left()


@pytest.mark.parametrize(
    ("number", "limit"), [(None, None), (signal.SIGINT, None), (signal.SIGKILL, None), (signal.SIGKILL, 30)]
)
def test_no_child_outlives_the_study(number, limit):
    suite("hangs" if number else "leaves", limit)
    with subprocess.Popen(command("run", "--suite", "s.toml"), start_new_session=True) as study:
        wait_until(Path("pids").exists)
        if number:
            (os.killpg if number == signal.SIGINT else os.kill)(study.pid, number)
        study.wait(15)
    assert_no_child_is_left()
