import mpmath
import numpy as np
import oracle
import pytest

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
ARGUMENTS = {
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
    values = np.array([np.nan, np.inf, -np.inf, 0.0, -0.0, 1e300, -1e300, 710, -750, 5e-324, -1.0])
    np.testing.assert_allclose(apply(name, values), oracle.evaluate([0, name], values[:, None]), rtol=1e-15)


@pytest.mark.parametrize("name", ARGUMENTS)
def test_a_value_does_not_depend_on_its_neighbours_or_on_folding(name):
    values = RNG.uniform(0.1, 9, 20)
    alone = apply(name, values)
    np.testing.assert_array_equal(apply(name, [*values, 1e200, np.nan])[:20], alone)
    machine = oracle.machine(np.zeros((1, 1)))
    np.testing.assert_array_equal(
        machine.outputs(machine.forest.add(Tree([float(x), name]) for x in values))[:, 0], alone
    )
