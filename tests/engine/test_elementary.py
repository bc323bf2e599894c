from itertools import product

import mpmath
import numpy as np
import oracle
import pytest

from gpbench import Model
from gpbench.engine.tree import Tree

RNG = np.random.default_rng(0)
ANY_SIZE = np.ldexp(RNG.uniform(0.5, 1, 600), RNG.integers(-1073, 1024, 600))
ANGLES = [
    RNG.uniform(-10, 10, 800),
    RNG.uniform(-(2**20), 2**20, 400),
    np.pi / 2 * RNG.integers(1, 600_000, 400),  # where the reduction cancels most
    ANY_SIZE * RNG.choice([-1, 1], 600),
    [6381956970095103 * 2.0**797, 2.0**20, np.finfo(float).max],  # the first is the float nearest a multiple of pi/2
]
SINES = [
    RNG.uniform(-1, 1, 1500),
    RNG.uniform(0.49, 0.55, 300),
    1 - 10 ** RNG.uniform(-16, 0, 200),
    ANY_SIZE[ANY_SIZE < 1],
]
ARGUMENTS = {
    "tan": ANGLES,
    "asin": SINES,
    "acos": SINES,
    "atan": [RNG.uniform(-3, 3, 1500), RNG.uniform(0.45, 0.6, 300), ANY_SIZE],
    "sinh": [RNG.uniform(-710.4, 710.4, 300), RNG.uniform(-3, 3, 1500), ANY_SIZE[ANY_SIZE < 1]],
    "cosh": [RNG.uniform(-710.4, 710.4, 300), RNG.uniform(-3, 3, 1500)],
    "erf": [RNG.uniform(-7, 7, 1000), RNG.uniform(0.5, 1.5, 1000), ANY_SIZE],
    "log10": [ANY_SIZE, RNG.uniform(0.5, 2, 1000)],
    "sin": ANGLES,
    "cos": ANGLES,
    "exp": [RNG.uniform(-745, 709.78, 1000), RNG.uniform(-1, 1, 1000)],
    "log": [ANY_SIZE, RNG.uniform(0.5, 2, 1000), 1 + RNG.normal(size=300) * 1e-9],
    "tanh": [RNG.uniform(-20, 20, 500), RNG.uniform(-1.5, 1.5, 1500), ANY_SIZE],
}


def apply(name, values):
    machine = oracle.machine(np.array(values, float)[:, None])
    return machine.outputs(machine.forest.add([Tree([0, name])]))[0]


@pytest.mark.parametrize("name", ARGUMENTS)
def test_within_two_ulp(name):
    with mpmath.workprec(100):
        for values in ARGUMENTS[name]:
            for x, found in zip(values, apply(name, values), strict=True):
                exact = getattr(mpmath, name)(mpmath.mpf(float(x)))
                assert abs(float(found) - exact) <= 2 * mpmath.mpf(np.spacing(abs(float(exact)))), x


@pytest.mark.parametrize("name", [name for name in oracle.FUNCTIONS if name in ("plog", *ARGUMENTS)])
def test_special_values(name):
    values = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 1e300, -1e300, 710, -750, 5e-324, -1.0, 1.0])
    np.testing.assert_allclose(apply(name, values), oracle.evaluate([0, name], values[:, None]), rtol=1e-15)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_value_does_not_depend_on_its_neighbours_or_on_folding(name):
    values = RNG.uniform(0.1, 1 if name in ("asin", "acos") else 9, 20)
    alone = apply(name, values)
    np.testing.assert_array_equal(apply(name, [*values, 1e200, np.nan])[:20], alone)
    machine = oracle.machine(np.zeros((1, 1)))
    np.testing.assert_array_equal(
        machine.outputs(machine.forest.add(Tree([float(x), name]) for x in values))[:, 0], alone
    )


def apply_to_pairs(name, a, b):
    machine = oracle.machine(np.column_stack([a, b]).astype(float))
    return machine.outputs(machine.forest.add([Tree([0, 1, name])]))[0]


def test_pow_is_within_two_ulp():
    rng = np.random.default_rng(1)
    # The logarithm's series is at its worst near sqrt(2), and its error counts most where the power is extreme.
    bases = np.concatenate([ANY_SIZE, rng.uniform(0.69, 1.43, 1500), 1 + rng.normal(size=300) * 1e-12])
    extreme = bases, rng.uniform(-745, 709.7, len(bases)) / np.log(bases)
    usual = rng.uniform(0, 20, 800), rng.uniform(-5, 5, 800)
    negative = -rng.uniform(0, 20, 300), rng.integers(-60, 60, 300)
    with mpmath.workprec(150):
        for a, b in (extreme, usual, negative):
            for x, y, found in zip(a, b, apply_to_pairs("pow", a, b), strict=True):
                exact = mpmath.mpf(float(x)) ** mpmath.mpf(float(y))
                assert abs(float(found) - exact) <= 2 * mpmath.mpf(np.spacing(abs(float(exact)))), (x, y)


def test_a_power_that_a_float_can_hold_is_exact():
    cases = [(a, b, a**b) for a in range(-40, 41) for b in range(34) if abs(a**b) < 2**53]
    cases += [(a * a, 0.5, a) for a in range(500)] + [(2, k, 2.0**k) for k in range(-1074, 1024)]
    cases += [(x, 1, x) for x in ANY_SIZE]
    a, b, expected = np.array(cases, float).T
    np.testing.assert_array_equal(apply_to_pairs("pow", a, b), expected)


EDGES = [0.0, 5e-324, 0.5, 1, 2, 3, 2.5, 2**52 + 1, 2**53 - 1, 2**53, 1e300, np.inf]
PAIRS = np.array(list(product([np.nan, *EDGES, *(-edge for edge in EDGES)], repeat=2))).T


def test_pow_has_the_special_values_of_c():
    with np.errstate(all="ignore"):
        expected = np.array([np.float64(a) ** np.float64(b) for a, b in PAIRS.T])
    found = apply_to_pairs("pow", *PAIRS)
    np.testing.assert_allclose(found, expected, rtol=1e-15)
    np.testing.assert_array_equal(np.signbit(found[expected == 0]), np.signbit(expected[expected == 0]))


@pytest.mark.parametrize(("name", "zero"), [("min", -0.0), ("max", 0.0)])
def test_min_and_max_pass_nan_on_and_are_symmetric(name, zero):
    found = apply_to_pairs(name, *PAIRS)
    np.testing.assert_array_equal(found, oracle.FUNCTIONS[name](*PAIRS))
    assert found.tobytes() == apply_to_pairs(name, *PAIRS[::-1]).tobytes()
    assert np.signbit(apply_to_pairs(name, [0.0], [-0.0])) == np.signbit(zero)


@pytest.mark.parametrize("name", ["pow", "min", "max"])
def test_a_constant_operand_changes_no_bit(name):
    a, b = np.random.default_rng(2).uniform(0.1, 9, (2, 30)).tolist()
    expected = apply_to_pairs(name, a, b)
    machine = oracle.machine(np.column_stack([a, b]))
    for lefts, rights in ((a, b), (a, [1] * 30), ([0] * 30, b)):
        roots = machine.forest.add(Tree([*pair, name]) for pair in zip(lefts, rights, strict=True))
        np.testing.assert_array_equal(machine.outputs(roots).diagonal(), expected)


@pytest.mark.parametrize(
    ("text", "x", "expected"),
    [
        ("pow(x + 0, 2)", -3, [-6, 0]),
        ("pow(x + 0, 2)", 0, [0, 0]),
        ("pow(x + 0, 1)", 0, [1, 0]),
        ("pow(x + 0, 0)", 0, [0, 0]),
        ("min(x + 0, 2)", 2, [0.5, 0.5]),
        ("max(x + 0, 2)", 2, [0.5, 0.5]),
    ],
)
def test_derivatives_at_edges(text, x, expected):
    model = Model.parse(text)
    assert model.gradient([x], model.predict([x]) - 0.5).tolist() == expected
