import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT

import gpbench
from gpbench import GpbenchError, Model, load_suite
from gpbench.algorithms.laws.method import Laws
from gpbench.engine.kernels import AVAILABLE_SIMD
from gpbench.models.model import tree_of
from gpbench.runner.verify import verify


def solve(X, y, **settings):
    names = [f"x{i}" for i in range(X.shape[1])]
    outcome = Laws.check(settings).solve(X, y, names, 0)
    return Model(outcome.best.model, names), outcome


def inputs(rows, width, low=0.5, high=3):
    return np.random.default_rng(rows + width).uniform(low, high, (rows, width))


@pytest.mark.parametrize(
    ("law", "low", "size"),
    [
        ("2.5 * x0 * x1 / (x2 + x1)", 0.5, 9),
        ("x0**0.7 * x1**0.25", 0.5, 7),
        ("x0 / (1 + 37 * exp(-x1 * x2))", 0.5, 12),
        ("sqrt(x0 * tanh(x0 * x1))", 0.5, 7),
        ("3 * sin(2.6 * x0) + 0.5 * x1 * x2", -3, 12),
        ("x1 * x2 * exp(-2.3 * exp(-1.4 * x0))", 0.5, 12),
    ],
)
def test_a_law_is_found_exactly_and_holds_beyond_the_rows(law, low, size):
    truth, X = Model.parse(law, ["x0", "x1", "x2"]), inputs(200, 3, low)
    model, outcome = solve(X, truth.predict(X))
    np.testing.assert_allclose(model.predict(4 * X), truth.predict(4 * X), rtol=1e-9, atol=1e-9)
    assert model.size <= size
    assert outcome.reproducible


def test_simple_laws_come_out_bare():
    X = inputs(100, 1, -3)
    assert str(solve(X, X[:, 0] ** 2)[0]) == "square(x0)"
    X = np.random.default_rng(0).normal(size=(300, 300))
    assert str(solve(X, X[:, 17] * X[:, 211])[0]) == "x17 * x211"
    X = np.random.default_rng(0).integers(-2, 3, (100, 3)).astype(float)
    assert str(solve(X, X[:, 0] * X[:, 1] ** 2 - 3 * X[:, 2])[0]) == "x0 * square(x1) - 3.0 * x2"
    X = 10 ** inputs(100, 2, -1, 1) * [1e-29, 1e29]
    assert str(solve(X, 3 * X[:, 1] / X[:, 0] ** 2)[0]) == "3.0 * x1 / square(x0)"


def test_powers_and_phases_are_written_plainly():
    X = inputs(100, 1)
    for law in ("2.5 * pow(x0, 0.75)", "3 * sin(4.7 * x0 + 0.4)"):
        model = solve(X, Model.parse(law, ["x0"]).predict(X))[0]
        assert model.size == Model.parse(law, ["x0"]).size
        assert max(map(abs, tree_of(model).constants)) < 4.71


def test_ramps_fit_steps_in_several_columns():
    X = np.exp(np.random.default_rng(0).normal(size=(1400, 4)))
    y = (X[:, 0] > 1) * (X[:, 1] > 2) * 3.0 + (X[:, 2] > 0.5) + np.random.default_rng(1).normal(0, 0.3, len(X))
    with_ramps, without = (solve(X[:700], y[:700], stages=stages)[0] for stages in (["ramps"], []))
    assert np.std(with_ramps.predict(X[700:]) - y[700:]) < 0.45 < 0.8 < np.std(without.predict(X[700:]) - y[700:])


def test_a_linear_target_of_many_inputs_is_exact():
    X, slopes = inputs(200, 30, -1, 1), np.linspace(-2.05, 3, 30)
    np.testing.assert_allclose(solve(X, X @ slopes + 2)[0].predict(5 * X), 5 * X @ slopes + 2, atol=1e-9)


def test_under_noise_the_form_is_found_and_its_numbers_are_simple():
    X = inputs(600, 3)
    y = X[:, 0] * np.exp(-X[:, 1] / 2) + np.random.default_rng(1).normal(0, 0.01, 600)
    assert str(solve(X, y, max_evaluations=40_000)[0]) == "x0 * exp((-0.5) * x1)"


def test_rounding_and_noise_are_no_signal():
    rng = np.random.default_rng(3)
    X = np.column_stack([rng.uniform(1, 2, 50), 1 + rng.integers(2, size=50) * 2.0**-52])
    model, _ = solve(X, X[:, 0] + rng.normal(0, 0.1, 50), max_evaluations=60_000)
    assert model.predict([[1.5, 1.001]]) == pytest.approx(1.5, abs=0.1)
    assert solve(rng.normal(size=(40, 3)), rng.normal(size=40), max_evaluations=60_000)[0].size == 1


def test_without_a_law_there_is_no_pole_between_the_rows():
    X = inputs(60, 1, -1, 1)
    model, _ = solve(
        X, np.sign(X[:, 0]) * np.exp(-4 * abs(X[:, 0])) + np.resize([0.05, -0.05], 60), max_evaluations=8e4
    )
    assert np.abs(model.predict(np.linspace(X.min(), X.max(), 100_001))).max() < 3


@pytest.mark.parametrize(("rows", "value"), [(1, 2.5), (2, 0.0), (40, 0.1)])
def test_a_constant_target_gives_that_constant(rows, value):
    assert str(solve(inputs(rows, 2), np.full(rows, value))[0]) == repr(value)


@pytest.mark.parametrize(
    "settings",
    [
        {"max_evaluations": 1},
        {"max_evaluations": 900},
        {"time_limit": 0.05},
        {"functions": ["add", "mul", "pdiv"], "max_length": 9, "max_evaluations": 20_000},
        {"functions": ["sin"], "max_evaluations": 3000},
    ],
)
def test_limits_hold(settings):
    X = inputs(100, 2)
    _, outcome = solve(X, np.sin(X[:, 0]) / X[:, 1] + np.resize([0.1, -0.1], 100), **settings)
    method = Laws.check(settings)
    assert outcome.evaluations <= (method.max_evaluations or np.inf)
    for member in [outcome.best, *outcome.front]:
        assert member.size <= method.max_length
        assert {node for node in member.model.tokens() if isinstance(node, str)} <= {*method.functions}


SEARCH = """
from hashlib import sha256
from gpbench import Model
from gpbench.algorithms.laws.method import Laws
from gpbench.engine.random import Random
X = Random(1).uniform(-2, 2, 90 * 12).reshape(90, 12)
y = Model.parse("sin(2 * a) * b + exp(c / 3)").predict(X[:, :3]) + 0.2 * Random(2).normal(90)
outcome = Laws(max_evaluations=220_000).solve(X, y, "abcdefghijkl", 3)
narrow = Laws(stages=["curves", "ramps"]).solve(X[:, :3], y + 2 * (X[:, 2] > 0.7), "abc", 3)
for outcome in (outcome, narrow):
    found = [member.model.tokens() for member in (outcome.best, *outcome.front)], outcome.evaluations
    print(len(outcome.history), sha256(repr(found).encode()).hexdigest()[:16], end=" ")
"""


@pytest.mark.parametrize("simd", dict.fromkeys([AVAILABLE_SIMD[0], AVAILABLE_SIMD[-1]]))
def test_a_seed_gives_the_bits_of_version_1(simd):
    """On the baseline, NumPy's own vector code is switched off too."""
    env = {"GPBENCH_SIMD": simd, "PYTHONHASHSEED": str(len(simd))}
    env |= (
        {"NPY_DISABLE_CPU_FEATURES": " ".join(np._core._multiarray_umath.__cpu_dispatch__)}
        if simd == "baseline"
        else {}
    )
    done = subprocess.run([sys.executable, "-c", SEARCH], env=os.environ | env, capture_output=True, text=True)
    assert done.stdout.strip() == "4 ac8ebfbcc88eeba5 4 339036bc1a40e5c7", done.stderr


def test_a_column_with_a_subnormal_value_is_searched_like_any_other():
    X = np.random.default_rng(5).uniform(1, 3, (40, 2))
    X[7, 1] = 3e-312
    y = 4 * X[:, 0] - 3 * X[:, 1] + np.random.default_rng(6).normal(0, 0.05, 40)
    assert gpbench.GPRegressor(max_evaluations=30_000).fit(X, y).score(X, y) > 0.99


def test_a_study_whose_default_was_nsga2_goes_on_under_that_name_only():
    shutil.copy(ROOT / "tests/formats/default-1.h5", "old.h5")
    source = (ROOT / "tests/formats/default-1.toml").read_text()
    Path("s.toml").write_text(source)
    with pytest.raises(GpbenchError, match="--redo Default"):
        gpbench.run(load_suite("s.toml", runs=2), out="old.h5", jobs=1)
    former = '[methods.Default]\nalgorithm = "nsga2"\nstandardize = true\nstandardize_target = true'
    Path("s.toml").write_text(source.replace("[methods.Default]", former))
    path = gpbench.run(load_suite("s.toml", runs=2), out="old.h5", jobs=1)
    findings = verify(path, 2)
    assert (findings.faults, findings.repeated) == ([], 2)
