import numpy as np
import oracle
import pytest
from scipy.optimize import least_squares

from gpbench.engine.data import Data
from gpbench.engine.forest import Forest
from gpbench.engine.kernels import ARITIES
from gpbench.engine.loss import RowLoss
from gpbench.engine.machine import Machine
from gpbench.engine.objective import Objective
from gpbench.engine.tree import Tree
from gpbench.engine.tuning.descent import GradientDescent
from gpbench.engine.tuning.levenberg import LevenbergMarquardt
from gpbench.engine.tuning.tape import Tape
from gpbench.models.definitions import define
from gpbench.models.parser import parse

OBJECTIVES = [
    {"summary": "mse"},
    {"summary": "rmse"},
    {"summary": "correlation"},
    *(
        {"summary": loss, "scaled": True, "fit": fit}
        for loss in ("mse", "rmse")
        for fit in ("least_squares", "ridge", "raw_ridge")
    ),
]


def setting(rows, seed=0, **settings):
    rng = np.random.default_rng(seed)
    X, y = rng.uniform(-2, 2, (rows, 3)), rng.normal(1, 2, rows)
    return rng, X, y, Objective(oracle.machine(X, y), **settings)


def with_constants(tokens, values):
    values = iter(values)
    return [float(next(values)) if isinstance(token, float) else token for token in tokens]


def check_gradients(rows, settings):
    rng, X, y, objective = setting(rows, rows, **settings)
    tape, checked = Tape(objective), 0
    for _ in range(60):
        tokens = [*oracle.random_tokens(rng, oracle.SMOOTH, 4), 0, "add"]
        if rows == 1 or np.ptp(oracle.evaluate(tokens, X)) > 1e-3:
            expected = oracle.gradient(tokens, X, y, **settings)
            found = tape.gradient(objective.machine.forest.add([Tree(tokens)])[0])
            np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-9 * (1 + np.abs(expected).max(initial=0)))
            checked += len(expected)
    assert checked > 40


@pytest.mark.parametrize("rows", oracle.ROW_COUNTS)
def test_the_gradient_matches_the_complex_step(rows):
    check_gradients(rows, {})


@pytest.mark.parametrize("settings", OBJECTIVES)
def test_the_gradient_is_that_of_the_fitness_in_use(settings):
    check_gradients(21, settings)


@pytest.mark.parametrize("name", ARITIES)
@pytest.mark.parametrize("sign", [1.0, -1.0])
def test_each_primitives_derivatives(name, sign):
    _, X, y, objective = setting(19)
    sign = 1.0 if name in ("sqrt", "log", "log10", "pow") else sign
    tokens = [0, 3 * sign, "add", *([1, -2.5 * sign, "add"] if ARITIES[name] == 2 else []), name]
    if name in ("asin", "acos"):
        tokens[-1:-1] = [5.1, "div"]
    if name in ("min", "max"):
        tokens[4] = 2.5 * sign
    found = Tape(objective).gradient(objective.machine.forest.add([Tree(tokens)])[0])
    np.testing.assert_allclose(found, oracle.gradient(tokens, X, y), rtol=1e-11)


def test_protected_division_has_no_derivative_at_zero():
    objective = Objective(oracle.machine(np.zeros((3, 1)), np.arange(3.0) + 5))
    assert Tape(objective).gradient(objective.machine.forest.add([Tree([2.0, 0, 0.0, "add", "pdiv"])])[0]).tolist() == [
        0,
        0,
    ]


def tuned(tokens, objective, tuner, *arguments, budget=64 << 20):
    forest = objective.machine.forest
    roots, spent = tuner(Tape(objective, budget), *arguments).tune(forest.add([Tree(tokens)]))
    return forest.tree(roots[0]).tokens(), objective.score(roots)[0], spent


def test_a_bad_step_is_undone():
    x = np.array([1.0, 2, 3])
    assert tuned([1.0, 0, "mul"], Objective(oracle.machine(x[:, None], 2 * x)), GradientDescent, 3, 0.5) == (
        [1.0, 0, "mul"],
        14 / 3,
        2,
    )


@pytest.mark.parametrize("settings", OBJECTIVES[:4])
def test_descent_on_changed_paths_equals_descent_on_whole_trees(settings):
    rng, X, y, objective = setting(70, **settings)

    def judge(tokens):
        fresh = Objective(oracle.machine(X, y), **settings)
        roots = fresh.machine.forest.add([Tree(tokens)])
        return fresh.score(roots)[0], Tape(fresh).gradient(roots[0])

    moved = 0
    for _ in range(30):
        start = tokens = oracle.random_tokens(rng, [*oracle.SMOOTH, "pdiv"], 4)
        for k in range(len(Tree(start).constants)):
            for _ in range(3):
                (loss, slopes), values = judge(tokens), Tree(tokens).constants
                values[k] -= 0.2 * slopes[k]
                if not judge(with_constants(tokens, values))[0] < loss:
                    break
                tokens = with_constants(tokens, values)
        moved += tokens != start
        assert tuned(start, objective, GradientDescent, 3, 0.2)[:2] == (tokens, judge(tokens)[0])
        assert tuned(start, objective, GradientDescent, 3, 0.2, budget=4000)[:2] == (tokens, judge(tokens)[0])
    assert moved > 10


@pytest.mark.parametrize("loss", ["mse", "rmse"])
@pytest.mark.parametrize("others", [[], ["sin", "aq"], [*ARITIES, define({"bump": "a * exp(-b*b)"})["bump"]]])
def test_a_path_in_one_call_has_the_bits_of_a_kernel_a_node(loss, others):
    """A tape with no memory to spare holds 8 rows at a time, and then calls the kernels."""
    rng, moved = np.random.default_rng(0), 0
    functions = ["add", "sub", "mul", "div", "pdiv", *others]
    trees = [Tree(oracle.random_tokens(rng, functions, 4)) for _ in range(40)]
    # A divisor of exactly 0 on the path, and off it.
    trees += [Tree([1, 0.5, 0, "mul", "pdiv", 0.25, "add"]), Tree([0.5, 1, "add", 0, "pdiv"])]
    for rows in [*range(9, 82), 100, 129, 257]:
        X = rng.uniform(-2, 2, (rows, 3))
        X[rng.integers(rows), 0] = 0
        objective = Objective(oracle.machine(X, rng.normal(1, 2, rows)), loss)
        roots = objective.machine.forest.add(trees)
        fast = GradientDescent(Tape(objective), 3, 0.1).tune(roots)
        np.testing.assert_equal(objective.score(fast[0]), objective.evaluate(fast[0]))
        np.testing.assert_equal(fast, GradientDescent(Tape(objective, 0), 3, 0.1).tune(roots))
        moved += (fast[0] != roots).sum()
    assert moved > 600


@pytest.mark.parametrize("terms", range(1, 9))
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("budget", [64 << 20, 0])
def test_a_step_of_levenberg_marquardt_solves_the_damped_normal_equations(terms, scaled, weighted, budget):
    rng, rows = np.random.default_rng(terms), 37 + terms
    X, start = rng.normal(size=(rows, terms + 1)), rng.uniform(1, 2, terms)
    y = X @ [1, *(start * 1.2)] + rng.normal(0, 0.1, rows)
    tokens = [0]
    for k, value in enumerate(start.tolist(), 1):  # each constant on another side of its product
        tokens += [*([value, k] if k % 2 else [k, value]), "mul", "add"]
    weights = rng.uniform(0.5, 2, rows) if weighted else np.ones(rows)
    root = np.sqrt(weights)
    jacobian, outputs, targets = X[:, 1:] * root[:, None], X @ [1, *start] * root, y * root
    floor, slope, residuals = 1e-7 * (jacobian**2).sum(axis=0), 1, outputs - targets
    if scaled:
        basis = np.column_stack([outputs, root])
        line = np.linalg.lstsq(basis, targets, rcond=None)[0]
        slope, residuals = line[0], basis @ line - targets
        jacobian = jacobian - basis @ np.linalg.lstsq(basis, jacobian, rcond=None)[0]
    curvature = jacobian.T @ jacobian
    step = np.linalg.solve(curvature + 1e-3 * np.diag(curvature.diagonal() + floor), -jacobian.T @ residuals / slope)

    data = Data(X, y)
    by_row = RowLoss(data, "squared", weights) if weighted else None
    objective = Objective(Machine(Forest(terms + 1), data), scaled=scaled, by_row=by_row)
    found = tuned(tokens, objective, LevenbergMarquardt, 1, budget=budget)[0]
    np.testing.assert_allclose(Tree(found).constants, start + step, rtol=1e-9)


@pytest.mark.parametrize(
    "text",
    ["1.0 * exp(0.5 * x) + 0.5 * y", "aq(2.0 * x + 0.5, 0.3 * y + 1.0) + 0.1", "sin(1.1 * x + 0.2) + 0.7 * y * z"],
)
@pytest.mark.parametrize("scaled", [False, True])
@pytest.mark.parametrize("budget", [64 << 20, 20_000])
def test_levenberg_marquardt_finds_scipys_minimum(text, scaled, budget):
    rng, X, _, _ = setting(300)
    tokens = parse(text, "xyz")[0].tokens()
    start = Tree(tokens).constants
    y = (3 if scaled else 1) * oracle.evaluate(with_constants(tokens, start * 1.3), X) + rng.normal(0, 0.05, 300)

    def residuals(p):
        return (p[-2] if scaled else 1) * oracle.evaluate(with_constants(tokens, p), X) + p[-1] * scaled - y

    expected = least_squares(residuals, [*start, 1, 0], xtol=1e-14, ftol=1e-14)
    found, fitness, spent = tuned(
        tokens, Objective(oracle.machine(X, y), scaled=scaled), LevenbergMarquardt, 10**6, budget=budget
    )
    assert fitness == pytest.approx(np.mean(expected.fun**2), rel=1e-8)
    assert fitness == pytest.approx(oracle.fitness(oracle.evaluate(found, X), y, scaled=scaled), rel=1e-9)
    assert spent < 50
    if not scaled:
        np.testing.assert_allclose(Tree(found).constants, expected.x[:-2], rtol=1e-4)


@pytest.mark.parametrize("settings", OBJECTIVES[:4])
@pytest.mark.parametrize(("tuner", "arguments"), [(LevenbergMarquardt, (4,)), (GradientDescent, (2, 0.5))])
def test_tuning_never_worsens_a_tree_or_passes_its_budget(settings, tuner, arguments):
    rng, _, _, objective = setting(33, **settings)
    forest = objective.machine.forest
    roots = np.tile(forest.add(Tree(oracle.random_tokens(rng, list(ARITIES))) for _ in range(300)), 2)
    tune = tuner(Tape(objective), *arguments).tune
    after, spent = tune(roots)
    fitness = objective.score(after)
    assert (fitness <= objective.score(roots)).all()
    assert (fitness < objective.score(roots)).sum() > 40
    np.testing.assert_array_equal(fitness, Objective(objective.machine, **settings).score(after))
    assert spent == 2 * tune(roots[:300])[1]
    assert 99 <= tune(roots, 101)[1] <= 101
