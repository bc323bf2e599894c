import numpy as np
import pytest
from runs import X, Y, start

from gpbench import GpbenchError, Model, search
from gpbench.search import numeric


@pytest.mark.parametrize("rows", [5, 8, 37, 300])
def test_linear_algebra_matches_lapack(rows):
    rng = np.random.default_rng(rows)
    columns, candidates, (target, scale) = (rng.normal(size=(count, rows)) for count in (3, 6, 2))
    expected = np.linalg.lstsq(columns.T, target)[0]
    coefficients, residuals = numeric.regress([*columns, columns[0] - columns[1]], target)
    np.testing.assert_allclose(coefficients, [*expected, 0])
    np.testing.assert_allclose(residuals, target - expected @ columns, atol=1e-12)
    np.testing.assert_allclose(numeric.leverages(columns), np.diag(columns.T @ np.linalg.pinv(columns.T)))
    assert numeric.dot(target, scale) == pytest.approx(target @ scale)
    fits = [np.linalg.lstsq(np.vstack([columns, row * scale]).T, target) for row in candidates]
    shares, weights = numeric.screen([*candidates, columns[2] / scale, [np.nan] * rows], columns, target, scale)
    np.testing.assert_allclose(shares, [*(fit[1][0] / (residuals @ residuals) for fit in fits), 1, 1], rtol=1e-6)
    np.testing.assert_allclose(weights, [*(fit[0][-1] for fit in fits), 0, 0], rtol=1e-6)


def test_functions_have_the_bits_of_a_model():
    values = np.linspace(0.1, 40, 601)
    for function in ("log", "sin", "exp"):
        expected = Model.parse(f"{function}(x)").predict(values).tolist()
        assert numeric.apply(function, values).tolist() == expected == [numeric.apply(function, v) for v in values]


@pytest.mark.parametrize(
    "call",
    [
        lambda: numeric.apply("add", 1.0),
        lambda: numeric.dot([1, 2], [1]),
        lambda: numeric.regress([[1, 2]], []),
        lambda: numeric.regress([], []),
        lambda: numeric.screen([[1, 2, 3]], [], [1, 2]),
        lambda: numeric.screen([[1, 2]], [], [1, 2], [1]),
        lambda: numeric.leverages(3),
    ],
)
def test_shapes_that_do_not_fit_are_refused(call):
    with pytest.raises(ValueError, match=r"must be|no primitive"):
        call()


def test_a_built_tree_has_its_jacobian_on_other_inputs_too():
    run = start(max_evaluations=10)
    tree = run.space().build([[2.0, 0, "mul", "sin", 3.0, "mul"]])[0]
    a = -X[:, 0]
    found = run.objective(run.rows.with_inputs(-X)).jacobian(tree)
    np.testing.assert_allclose(found, [3 * a * np.cos(2 * a), np.sin(2 * a)])
    run.spend(45, len(Y) // 5)
    assert run.evaluations == 10
    with pytest.raises(search.Spent):
        run.spend(1, 1)
    with pytest.raises(GpbenchError, match="shape"):
        run.rows.with_inputs(X[:, :1])


def by_lanes(first, second):
    """Row i is added to lane i % 8, and the lanes are added in pairs."""
    lanes = np.zeros(8)
    for row, product in enumerate(first * second):
        lanes[row % 8] += product
    return lanes.reshape(2, 2, 2).sum(axis=2).sum(axis=1).sum()


@pytest.mark.parametrize("rows", [15, 16, 41])
@pytest.mark.parametrize("count", [0, 1, 2, 3, 4, 5, 11])
def test_screening_adds_in_one_order_however_many_products_share_a_pass(count, rows):
    rng = np.random.default_rng(rows)
    columns, candidates, (target, scale) = (rng.normal(size=(height, rows)) for height in (count, 3, 2))
    basis = [*columns, target]
    for j in range(count):
        length = by_lanes(basis[j], basis[j])
        basis[j + 1 :] = [later - by_lanes(basis[j], later) / length * basis[j] for later in basis[j + 1 :]]
    *orthogonal, residuals = basis
    expected = []
    for vector in candidates * scale:
        own = by_lanes(vector, vector)
        for column in orthogonal:
            along = by_lanes(vector, column * (1 / np.sqrt(by_lanes(column, column))))
            own -= along * along
        expected.append(by_lanes(vector, residuals) / own)
    assert numeric.dot(target, scale) == by_lanes(target, scale)
    assert numeric.regress(columns, target)[1].tolist() == residuals.tolist()
    assert numeric.screen(candidates, columns, target, scale)[1].tolist() == expected
