"""The engine's Levenberg-Marquardt with fixed, tied and bounded constants, against SciPy and exact answers."""

from fractions import Fraction

import numpy as np
import pytest
import sympy
from scipy.optimize import least_squares

from gpbench.engine.data import Data
from gpbench.engine.forest import Forest
from gpbench.engine.linear import triangular
from gpbench.engine.loss import RowLoss
from gpbench.engine.machine import Machine
from gpbench.engine.objective import Objective
from gpbench.engine.tuning.parameters import ParameterFit
from gpbench.engine.tuning.tape import Tape
from gpbench.models.curve import Curve, Scatter, Solver
from gpbench.models.model import Model, tree_of

X = np.linspace(0.5, 4, 37)
TIED = "a*exp(-k*x) + 0.25*sin(k*x) + b"


def curve_of(formula, names, bounds=None):
    return Curve(tree_of(Model.parse(formula, ["x", *names])).tokens(), 1, len(names), bounds or {})


def tied(a, k, b):
    return a * np.exp(-k * X) + 0.25 * np.sin(k * X) + b


def solved(curve, start, y, x=X, units=None, **options):
    rows = Scatter(x[:, None], y, np.ones(len(y)) if units is None else units)
    return Solver(curve, rows, 500, **options).refined(np.array(start, dtype=float), 1e-16)


def noisy(seed):
    random = np.random.default_rng(seed)
    units = random.uniform(0.01, 0.05, len(X))
    return tied(3, 0.9, 1) + units * random.normal(size=len(X)), units


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    "bounds",
    [{}, {1: (0, 0.8)}, {1: (1, 5)}, {0: (0, 2.5), 2: (1.2, np.inf)}, {1: (0.1, 10)}, {1: (0.7, 0.7 + 1e-9)}],
    ids=str,
)
def test_tied_fixed_and_bounded_constants_agree_with_scipy(seed, bounds):
    y, units = noisy(seed)
    low, high = np.array([bounds.get(k, (-np.inf, np.inf)) for k in range(3)]).T
    start = np.clip([1.0, 0.5, 0], low, high)
    tight = dict.fromkeys(["xtol", "ftol", "gtol"], 1e-15)
    oracle = least_squares(lambda values: (tied(*values) - y) / units, start, bounds=(low, high), **tight)
    found = solved(curve_of(TIED, "akb", bounds), [1, 0.5, 0], y, units=units)
    assert found == pytest.approx(oracle.x, rel=1e-6)
    assert ((low <= found) & (found <= high)).all()


def test_hubers_penalty_agrees_with_scipy():
    y, units = noisy(0)
    y[[3, 20]] += 5
    oracle = least_squares(lambda v: (tied(*v) - y) / units, [3, 1, 1], loss="huber", f_scale=1.5, ftol=1e-15)
    found = solved(curve_of(TIED, "akb"), [1, 0.5, 0], y, units=units, penalty="huber", delta=1.5)
    assert found == pytest.approx(oracle.x, rel=1e-5)


def test_the_jacobian_sums_a_tied_parameters_places():
    units = np.linspace(1, 2, len(X))
    found = Solver(curve_of(TIED, "akb"), Scatter(X[:, None], X, units)).jacobian(np.array([3, 0.9, 1]))
    by_k = -3 * X * np.exp(-0.9 * X) + 0.25 * X * np.cos(0.9 * X)
    assert found == pytest.approx(np.array([np.exp(-0.9 * X), by_k, np.ones(len(X))]) / units)


def test_a_cubic_in_years_has_its_exact_coefficients():
    """Its normal equations have a condition number above 1e17."""
    years = np.arange(1995, 2021)
    y = np.round(np.sin(years / 4) * 100 + years % 7)
    design = sympy.Matrix([[int(year) ** power for power in range(4)] for year in years])
    exact = (design.T * design).solve(design.T * sympy.Matrix(y.astype(int).tolist()))
    found = solved(curve_of("a + b*x + c*x**2 + d*x**3", "abcd"), [1, 1, 1, 1], y, years.astype(float))
    assert found == pytest.approx([float(Fraction(value.p, value.q)) for value in exact], rel=1e-6)


@pytest.mark.parametrize(
    ("formula", "truth", "start", "x"),
    [
        ("a*exp(-b/x)", [4e13, 12000], [1, 1000], np.linspace(300, 380, 20)),
        ("a*exp(b/(x + c))", [0.004, 5000, 300], [1, 200_000, 20_000], np.linspace(40, 130, 16)),
        ("a*(1 - exp(-b*x))", [500, 0.3], [1, 2], np.array([1.0, 2, 3, 5, 8, 12])),
        ("a*exp(-b*x)", [3e-150, 2e150], [1e-150, 1e150], X * 1e-150),
    ],
)
def test_a_narrow_valley_is_followed_from_afar(formula, truth, start, x):
    curve = curve_of(formula, "abc"[: len(truth)])
    y = Scatter(x[:, None], x, x).outputs(curve, np.array(truth, dtype=float))
    assert solved(curve, start, y, x, np.full(len(x), y.max())) == pytest.approx(truth, rel=1e-7, abs=0)


def test_parameters_that_make_up_for_each_other_stay_moderate():
    a, b, c = solved(curve_of("a*x + b*x + exp(c)*x", "abc"), [1, 1, 0], 7 * X + np.sin(9 * X))
    assert a + b + np.exp(c) == pytest.approx(np.linalg.lstsq(X[:, None], 7 * X + np.sin(9 * X))[0].item())
    assert max(abs(a), abs(b), abs(c)) < 10


def test_a_start_at_which_the_formula_is_undefined_is_kept():
    assert solved(curve_of("sqrt(a - x)", "a"), [1], X).tolist() == [1]


def test_screening_solves_each_guesss_linear_parameters():
    y, units = noisy(1)
    guesses = np.column_stack([np.full(4, 9.0), [0.1, 0.9, 3, -500], np.zeros(4)])
    found, losses = Solver(curve_of(TIED, "akb"), Scatter(X[:, None], y, units)).screened(guesses, 1)
    for (a, k, b), loss in zip(found[:3], losses[:3], strict=True):
        basis = np.column_stack([np.exp(-k * X), np.ones(len(X))]) / units[:, None]
        oracle, squares, *_ = np.linalg.lstsq(basis, (y - 0.25 * np.sin(k * X)) / units)
        assert [a, b, loss] == pytest.approx([*oracle, squares.item() / len(X)])
    assert losses[3] == np.inf


def engine_fit(owners, linear=0, budget=1 << 26):
    data = Data(X[:, None], noisy(0)[0])
    machine = Machine(Forest(1), data)
    tape = Tape(Objective(machine, by_row=RowLoss(data, "squared", np.ones(len(X)))), budget)
    root = machine.forest.add([tree_of(Model.parse("2*exp(0.5*x) + 3", ["x"]))]).item()
    return ParameterFit(tape, 50, root, np.array(owners, np.intc), np.tile([-np.inf, np.inf], (3, 1)), linear)


def test_a_tape_in_tiles_gives_the_same_bits():
    whole, tiled = (engine_fit([0, 2, 1], 2, size).refined([1, 1, -0.5], 1e-12, bool) for size in (1 << 26, 1))
    assert whole.tolist() == tiled.tolist()
    assert whole[2] != -0.5


@pytest.mark.parametrize(("owners", "linear"), [([0, 1], 0), ([0, 1, 3], 0), ([0, 1, 2], 4)])
def test_the_engine_refuses_parameters_of_another_tree(owners, linear):
    with pytest.raises(ValueError, match="another tree"):
        engine_fit(owners, linear)


@pytest.mark.parametrize(("count", "rows"), [(1, 1), (3, 50), (7, 9), (6, 4)])
def test_triangular_vectors_keep_their_products(count, rows):
    vectors = np.random.default_rng(count).normal(size=(count, rows))
    factor = triangular(vectors, 1e-13)
    assert factor @ factor.T == pytest.approx(vectors @ vectors.T)
    assert not np.triu(factor, 1).any()
