import numpy as np
import oracle
import pytest

from gpbench.engine.data import Data
from gpbench.engine.objective import Objective, measure
from gpbench.engine.tree import Tree

Y = np.array([3.0, 5, 7, 9, 11])
FITS = ["least_squares", "ridge", "raw_ridge"]


def judged(outputs, y=Y, **settings):
    """The fitness and the scaling of a tree with these outputs."""
    objective = Objective(oracle.machine(np.array(outputs, float)[:, None], y), **settings)
    roots = objective.machine.forest.add([Tree([0])])
    return objective.score(roots)[0], *objective.scalings(roots)[0]


@pytest.mark.parametrize("rows", oracle.ROW_COUNTS[2:])
@pytest.mark.parametrize("fit", FITS)
def test_fitness_and_scaling_match_their_definitions(rows, fit):
    rng = np.random.default_rng(rows)
    f, y = rng.normal(3, 2, rows), rng.normal(-5, 4, rows)
    for loss in ("mse", "rmse", "correlation"):
        for scaled in (False, True):
            found = judged(f, y, summary=loss, scaled=scaled, fit=fit)
            assert found == pytest.approx(
                (oracle.fitness(f, y, loss, scaled, fit), *oracle.scaling(f, y, fit)), rel=1e-10
            )


def test_a_large_offset_does_not_cancel():
    assert judged(1e8 + np.arange(1, 6), summary="correlation")[:2] == (0, 2)


@pytest.mark.parametrize("outputs", [[0.1] * 5, (Y + 0.1) - Y])
def test_rounding_noise_is_no_correlation(outputs):
    assert judged(outputs, summary="correlation") == (1, 0, 7)


def test_negative_correlation_is_rescaled():
    assert judged(-np.arange(1, 6), summary="correlation") == (0, -2, 1)


def test_the_ridge_does_not_mind_tiny_outputs_but_the_printed_one_does():
    assert judged(1e-9 * Y, fit="ridge")[1] == pytest.approx(1e9 * 5 / 6)
    assert judged(1e-9 * Y, fit="raw_ridge")[1] < 1e-6


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e200])
@pytest.mark.parametrize("place", [0, 4])
@pytest.mark.parametrize("settings", [{}, {"summary": "correlation"}, {"scaled": True}])
def test_what_is_not_finite_is_worst(bad, place, settings):
    assert judged(np.where(np.arange(5) == place, bad, Y), **settings)[0] == np.inf


def test_two_objectives_can_share_a_forest():
    machine = oracle.machine(2 * Y[:, None], Y)
    roots = machine.forest.add([Tree([0])])
    assert [Objective(machine, loss).score(roots)[0] for loss in ("mse", "correlation")] == [57, 0]


def test_metrics():
    data = Data(np.column_stack([Y + [1, -1, 0, 1, -1], [1, 2, np.nan, 4, 5]]), Y)
    pearson = np.corrcoef(Y + [1, -1, 0, 1, -1], Y)[0, 1] ** 2
    np.testing.assert_allclose(
        measure([Tree([0]), Tree([1])], data), [[0.8, 0.8**0.5, 0.9, pearson], [np.inf, np.inf, -np.inf, 0]]
    )


def test_r2_of_a_constant_target_is_undefined():
    np.testing.assert_array_equal(
        measure([Tree([0.1])], Data(np.ones((7, 1)), np.full(7, 0.1))), [[0, 0, np.nan, np.nan]]
    )
