import numpy as np
import oracle
import pytest

from gpbench.engine.kernels import ARITIES
from gpbench.engine.objective import Objective
from gpbench.engine.tree import Tree


@pytest.mark.parametrize("name", ARITIES)
def test_each_primitive_has_six_digits_in_float32(name):
    rng = np.random.default_rng(0)
    sizes = np.concatenate([rng.uniform(0, 1, 2000), 10 ** rng.uniform(-15, 15, 2000), rng.uniform(0, 120, 2000)])
    special = [0, 1, np.nan, 1e-40, 4095.9, 4096, 88.7, 103]
    a = np.concatenate([special, sizes]) * rng.choice([-1, 1], 6008)
    X = np.column_stack([a, rng.permutation(a)]).astype(np.float32).astype(float)
    tokens, machine = [*range(ARITIES[name]), name], oracle.machine(X, single=True)
    with np.errstate(all="ignore"):
        expected = oracle.evaluate(tokens, X).astype(np.float32)
    found = machine.outputs(machine.forest.add([Tree(tokens)]))[0]
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=3e-7 if name in ("sin", "cos") else 1e-37)


@pytest.mark.parametrize("rows", [1, 15, 16, 17, 128, 129, 1100])
def test_arithmetic_has_the_bits_of_numpys_float32(rows):
    rng = np.random.default_rng(rows)
    X, machine = (X := rng.normal(size=(rows, 3))), oracle.machine(X, single=True)
    functions = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide}

    def grown(depth):
        if depth == 0:
            return [column := int(rng.integers(3))], X[:, column].astype(np.float32)
        (left, a), (right, b) = grown(int(rng.integers(depth))), grown(int(rng.integers(depth)))
        name = str(rng.choice([*functions]))
        return [*left, *right, name], functions[name](a, b)

    with np.errstate(all="ignore"):
        trees, expected = zip(*(grown(7) for _ in range(200)), strict=True)
    np.testing.assert_array_equal(machine.outputs(machine.forest.add(map(Tree, trees))), expected)


@pytest.mark.parametrize("rows", [3, 130, 20_000])
@pytest.mark.parametrize("loss", ["mse", "correlation"])
def test_losses_keep_five_digits_however_many_the_rows(rows, loss):
    rng = np.random.default_rng(rows)
    X, y = rng.normal(size=(rows, 3)), rng.normal(size=rows)
    trees = [Tree([0, 1, op, 2, then]) for op in ("add", "sub", "mul", "aq") for then in ("add", "mul", "aq")]
    rough, exact = (Objective(oracle.machine(X, y, single), loss) for single in (True, False))
    found, expected = (objective.score(objective.machine.forest.add(trees)) for objective in (rough, exact))
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-5)
    assert (found != expected).any()


def test_rounding_noise_is_no_correlation():
    x = np.random.default_rng(0).uniform(1, 2, 300)
    noise = (x.astype(np.float32) + np.float32(3)) - x.astype(np.float32) - np.float32(3)
    objective = Objective(oracle.machine(x[:, None], noise.astype(float), single=True), "correlation")
    assert noise.any()
    assert objective.score(objective.machine.forest.add([Tree([0, 3.0, "add", 0, "sub"])])).tolist() == [1]
