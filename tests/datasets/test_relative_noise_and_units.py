"""The two keys that make a formula's rows more like measured ones."""

from pathlib import Path

import numpy as np
import pytest

import gpbench
from gpbench import Model, load_suite
from gpbench.datasets.problem import prepare

SUITE = """
runs = 1
[methods.Default]
algorithm = "default"
[problems.decay]
formula = "a * exp(-t)"
variables = ["a", "t"]
train = { points = 4000, range = [0.1, 12] }
test = { points = 100, range = [0.1, 12] }
"""


def drawn(settings="", run=0):
    Path("s.toml").write_text(SUITE + settings)
    problem = prepare("decay", load_suite("s.toml").problems["decay"])
    return problem, problem.sets(0, run)


def test_relative_noise_is_the_same_share_of_small_and_large_targets_and_spares_the_test_rows():
    (_, clean), (_, noisy) = drawn(), drawn("relative_noise = 0.05")
    errors = noisy["train"].y / clean["train"].y - 1
    for part in np.split(errors[np.argsort(clean["train"].y)], 2):
        assert part.std() == pytest.approx(0.05, rel=0.06)
        assert abs(part.mean()) < 0.004
    np.testing.assert_array_equal(noisy["train"].X, clean["train"].X)
    np.testing.assert_array_equal(noisy["test"].y, clean["test"].y)


def test_random_units_give_each_column_one_factor_in_all_sets_and_runs():
    factors = []
    for run in (0, 1):
        (_, plain), (problem, scaled) = drawn("irrelevant = 1", run), drawn("irrelevant = 1\nrandom_units = true", run)
        for name, rows in scaled.items():
            factors += [*np.column_stack([rows.X / plain[name].X, rows.y / plain[name].y])]
            assert Model.parse(problem.truth, rows.variables).predict(rows.X) == pytest.approx(rows.y, rel=1e-12)
    np.testing.assert_allclose(factors, [factors[0]] * len(factors))
    assert len({1.0, *factors[0].round(6)}) == 5


def test_a_law_is_judged_in_its_random_units_and_rates_are_kept_apart():
    Path("s.toml").write_text(SUITE.replace("4000", "100") + "grid = { random_units = [false, true] }")
    path = gpbench.run("s.toml", jobs=1)
    assert list(gpbench.read_results(path)["recovered"]) == ["yes", "yes"]
    conditions = gpbench.read_report(path).tables["recovery-rates"].index.get_level_values("Problems")
    assert list(conditions) == ["no noise", "no noise, random units"]
