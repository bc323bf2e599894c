"""Each run has params of its own, whatever a user's code does to them."""

from pathlib import Path

import pytest

from gpbench import load_suite
from gpbench.datasets.problem import prepare
from gpbench.runner.execute import Batch
from gpbench.runner.plan import pinned
from gpbench.runner.worker import execute_batch

CODE = """
from gpbench import search

class Greedy:
    def __init__(self, stock):
        self.level = stock["left"].pop()
    def fit(self, X, y):
        pass
    def predict(self, X):
        return 0 * X[:, 0] + self.level

def formula(regressor, variables, stock):
    return str(stock["left"].pop())

@search.algorithm(version=1)
def algorithm(run, *, stock: Greedy):
    return run.space().parse(str(stock["left"].pop()))

def select(population, count, rng, stock):
    stock["left"].pop()
    return rng.integers(len(population), size=count)
"""
SUITE = """
[methods.Regressor]
estimator = "greedy.py:Greedy"
params.stock.left = [1]
formula = { function = "greedy.py:formula", params.stock.left = [1] }
[methods.Algorithm]
algorithm = "greedy.py:algorithm"
params.stock.left = [1]
[methods.Operator]
population = 20
generations = 1
crossover_probability = 0
mutation_probability = 1
elitism = 1
selection = { function = "greedy.py:select", params.stock.left = [1, 1] }
[problems.nguyen1]
"""


@pytest.mark.parametrize("name", ["Regressor", "Algorithm", "Operator"])
def test_code_that_uses_up_its_params_leaves_them_whole_for_the_next_run(name):
    Path("greedy.py").write_text(CODE)
    Path("s.toml").write_text(SUITE)
    suite = pinned(load_suite("s.toml"))
    batch = Batch("nguyen1", name, suite.methods[name], 0, range(4), seconds=1000)
    rows = execute_batch(batch, prepare("nguyen1", suite.problems["nguyen1"]))
    assert [row.get("reason") for row in rows] == [None] * 4
