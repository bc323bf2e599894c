import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, cli

import gpbench
from gpbench import GpbenchError, Model, load_suite
from gpbench.algorithms.laws.method import Laws
from gpbench.engine.kernels import AVAILABLE_SIMD
from gpbench.models.model import tree_of
from gpbench.results.merge import merge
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


def test_steps_in_several_columns_are_approximated_and_said_to_be():
    X = np.exp(np.random.default_rng(0).normal(size=(1400, 4)))
    y = (X[:, 0] > 1) * (X[:, 1] > 2) * 3.0 + (X[:, 2] > 0.5) + np.random.default_rng(1).normal(0, 0.3, len(X))
    model, outcome = solve(X[:700], y[:700])
    assert np.std(model.predict(X[700:]) - y[700:]) < 0.45
    assert "no exact law" in outcome.remark
    assert model.size < 80


@pytest.mark.parametrize(
    ("law", "function"),
    [
        ("1.7 * tan(0.4 * x0) * x1", "tan"),
        ("x1 * sinh(1.3 * x0)", "sinh"),
        ("2.2 * cosh(x0 / x1)", "cosh"),
        ("x1 * erf(0.6 * x0) + 2", "erf"),
        ("x1 * log10(x0 + 4)", "log10"),
        ("min(x0, 0.8 * x1) + x0", "min"),
        ("3 * aq(x0, x1 * x0)", "aq"),
    ],
)
def test_a_function_that_is_asked_for_is_used(law, function):
    truth, X = Model.parse(law, ["x0", "x1"]), inputs(100, 2)
    model, _ = solve(X, truth.predict(X), functions=["add", "mul", "div", function])
    np.testing.assert_allclose(model.predict(1.2 * X), truth.predict(1.2 * X), rtol=1e-9)
    assert function in str(model)


def test_a_users_own_primitive_is_used():
    X, primitives = inputs(100, 2), {"bump": "exp(-a*a) * cos(3*a)", "sinh": "a / (1 + b*b*b)"}
    y = 2 * np.exp(-((0.7 * X[:, 0]) ** 2)) * np.cos(2.1 * X[:, 0]) + X[:, 0] / (1 + X[:, 1] ** 3)
    model, _ = solve(X, y, primitives=primitives, functions=["add", "mul", "bump", "sinh"])
    np.testing.assert_allclose(model.predict(X), y, atol=1e-10)


@pytest.mark.parametrize("seed", range(3))
def test_it_is_no_worse_than_a_plane_where_relative_errors_would_give_up_the_large_targets(seed):
    X = 10 ** np.random.default_rng(seed).uniform(-2, 2, (500, 3))
    y = np.minimum(X[:, 0] ** 2 * X[:, 1] / X[:, 2], 2e5)
    design = np.column_stack([X, np.ones(len(X))])
    model, _ = solve(X, y, max_evaluations=2000)
    assert np.mean((model.predict(X) - y) ** 2) < 1.01 * np.mean((design @ np.linalg.lstsq(design, y)[0] - y) ** 2)


@pytest.mark.parametrize("decimals", [2, 17])
def test_copies_of_rows_are_no_evidence(decimals):
    rng = np.random.default_rng(4)
    X, y = np.tile(rng.uniform(size=(30, 2)), (4, 1)), np.tile(rng.uniform(size=30).round(decimals), 4)
    assert solve(X, y, max_evaluations=20_000)[0].predict(X) == pytest.approx(y.mean())


@pytest.mark.parametrize("counts", [[0, 3, 0, 9, 1, 0, 0, 6, 2, 1], [0, 0, 2, 0, 0, 0, 31, 0, 0, 2, 0, 0]])
def test_a_few_counts_are_neither_rounded_to_one_nor_learnt_by_heart(counts):
    X, y = np.arange(len(counts), dtype=float)[:, None], np.array(counts, float)
    model, outcome = solve(X, y)
    assert np.mean((model.predict(X) - y) ** 2) <= y.var() * (1 + 1e-12)
    assert np.abs(model.predict(np.linspace(0, len(y) - 1, 500))).max() < 2 * y.max()
    assert "no exact law" in outcome.remark


def test_a_pole_just_beyond_the_rows_is_allowed():
    X = inputs(15, 1, 0.3, 5)
    assert solve(X, 6.3 / X[:, 0] + np.random.default_rng(0).normal(0, 0.05, 15))[0].size == 3


def test_a_noisy_plane_is_a_plane():
    X, slopes = inputs(200, 12), np.linspace(-1, 1.3, 12)
    y = X @ slopes + np.random.default_rng(0).normal(0, 0.3, 200)
    design = np.column_stack([X, np.ones(200)])
    model, _ = solve(X, y)
    assert {node for node in tree_of(model).tokens() if isinstance(node, str)} <= {"add", "sub", "mul"}
    assert np.std(model.predict(X) - y) < 1.1 * np.std(design @ np.linalg.lstsq(design, y)[0] - y)


def test_laws_are_written_as_people_write_them():
    x = np.linspace(0, 9, 40)[:, None]
    assert str(solve(x, 7 * x[:, 0] / (x[:, 0] + 2.5))[0]) == "7.0 * x0 / (x0 + 2.5)"
    assert str(solve(x + 1, 7 * (x[:, 0] + 1) / (x[:, 0] + 3.5))[0]) == "7.0 * x0 / (x0 + 2.5)"
    assert str(solve(x, 3 * np.abs(x[:, 0] - 2.5))[0]) == "3.0 * abs(x0 - 2.5)"


def test_it_does_not_stop_at_an_imitation():
    X = inputs(150, 3, 1, 3)
    model, _ = solve(X, X[:, 2] * np.sin(0.002 * X[:, 0] / X[:, 1]))
    assert model.predict([[900, 1, 2]]) == pytest.approx(2 * np.sin(1.8), rel=1e-4)


def test_a_power_stays_defined_just_below_a_column_that_may_turn_negative():
    X = inputs(30, 2, 0.05, 9)
    model, _ = solve(X, X[:, 0] ** 1.4 + X[:, 1])
    assert model.predict([[-0.1, 1]]) == pytest.approx(0.1**1.4 + 1)
    many = inputs(300, 1, 0, 9)
    assert "abs" not in str(solve(many, np.log(many[:, 0]) + np.sqrt(many[:, 0]))[0])
    chosen = np.linspace(0.1, 9, 30)[:, None]
    assert "abs" not in str(solve(chosen, chosen[:, 0] ** 1.4)[0])


def test_units_change_only_the_constants():
    X = inputs(200, 3)
    y = X[:, 0] / (np.exp(X[:, 1] / X[:, 2]) - 1)
    model, _ = solve(X * [1e-19, 3e7, 41], y * 2e9)
    np.testing.assert_allclose(model.predict(3 * X * [1e-19, 3e7, 41]), 6e9 * y, rtol=1e-8)
    assert model.size <= 13


@pytest.mark.parametrize("budget", [100, 300, 700, 2000])
def test_a_small_budget_loses_nothing_on_the_final_rows(budget):
    X = inputs(2600, 2)
    y = 3 * X[:, 0] * X[:, 1] + np.random.default_rng(0).normal(0, 0.2, len(X))
    assert np.std(solve(X, y, max_evaluations=budget)[0].predict(X) - y) < 0.3


def test_threads_change_nothing():
    X = inputs(200, 3)
    y = np.sin(X[:, 0]) / X[:, 1] + np.random.default_rng(0).normal(0, 0.05, 200)
    one, three = (Laws(max_evaluations=40_000).solve(X, y, "abc", 0, threads) for threads in (1, 3))
    assert (one.best.model.tokens(), one.evaluations) == (three.best.model.tokens(), three.evaluations)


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
noisy = Laws(max_evaluations=60_000).solve(X, y, "abcdefghijkl", 3)
exact = Laws().solve(X[:, :3], Model.parse("a + c / (1.3 + sin(b) * a * a)", [*"abc"]).predict(X[:, :3]), "abc", 3)
for outcome in (noisy, exact):
    found = [member.model.tokens() for member in (outcome.best, *outcome.front)], outcome.evaluations
    print(len(outcome.history), sha256(repr(found).encode()).hexdigest()[:16], end=" ")
"""


@pytest.mark.parametrize("simd", dict.fromkeys([AVAILABLE_SIMD[0], AVAILABLE_SIMD[-1]]))
def test_a_seed_gives_the_bits_of_version_2(simd):
    """On the baseline, NumPy's own vector code is switched off too."""
    env = {"GPBENCH_SIMD": simd, "PYTHONHASHSEED": str(len(simd))}
    env |= (
        {"NPY_DISABLE_CPU_FEATURES": " ".join(np._core._multiarray_umath.__cpu_dispatch__)}
        if simd == "baseline"
        else {}
    )
    done = subprocess.run([sys.executable, "-c", SEARCH], env=os.environ | env, capture_output=True, text=True)
    assert done.stdout.strip() == "13 3a711cccad7fad21 7 753cc681887996f4", done.stderr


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


def test_runs_of_the_earlier_search_open_score_merge_and_report_but_do_not_go_on():
    old, suite = Path(shutil.copy(ROOT / "tests/formats/laws-1.h5", "old.h5")), ROOT / "tests/formats/laws-1.toml"
    merge([old, old], Path("both.h5"))
    findings = verify(Path("both.h5"), 2)
    assert (findings.faults, findings.scored, findings.repeated) == ([], 2, 0)
    assert "from gpbench 0.2.0" in " ".join(findings.notes)
    assert "Default 100.0%" in cli("report", old, "--summary").stdout
    with pytest.raises(GpbenchError, match=r"gpbench 0\.2\.0.*--redo Default"):
        gpbench.run(load_suite(suite, runs=3), out=old, jobs=1)
    assert len(gpbench.read_results(gpbench.run(suite, out=old, jobs=1, redo=["Default"]))) == 2
