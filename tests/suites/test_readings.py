"""The other readings of the papers, in examples/readings, mean what they say and change nothing else."""

import numpy as np
import oracle
import pytest
from conftest import ROOT

from gpbench import load_suite
from gpbench.datasets.problem import prepare
from gpbench.engine.objective import Objective
from gpbench.engine.tree import Tree
from gpbench.engine.tuning.tape import Tape
from gpbench.models.definitions import define
from gpbench.results.study import differences

READINGS = ROOT / "examples/readings"
THRESHOLD = READINGS / "cec2015-threshold.toml"


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("size", [0.0, 1e-300, 9e-4, 0.001, float(np.nextafter(0.001, 1)), 0.3, 1.0, 1e9, 1e100])
def test_the_division_with_a_threshold_and_its_derivatives(sign, size):
    a, b = -2.5, sign * size
    division = define(load_suite(THRESHOLD).methods["GP"].primitives)["tdiv"]
    machine = oracle.machine(np.zeros((1, 1)), np.zeros(1))
    roots = machine.forest.add([Tree([a, b, division])])
    value, slopes = (a / b, [1 / b, -a / b**2]) if size > 0.001 else (1, [0, 0])
    assert machine.outputs(roots).item() == value
    gradient = Tape(Objective(machine)).gradient(roots[0])
    np.testing.assert_allclose(gradient, 2 * value * np.array(slopes), rtol=1e-14)


def test_the_threshold_is_all_that_changes():
    reading, paper = load_suite(THRESHOLD).record(), load_suite("cec2015").record()
    assert (reading.seed, reading.runs, reading.problems) == (paper.seed, paper.runs, paper.problems)
    assert reading.claims == paper.claims[3:7]
    for name, method in paper.methods.items():
        changed = {change.split()[0].partition(".")[0] for change in differences(method, reading.methods[name])}
        assert changed == {"functions", "primitives"}


@pytest.mark.parametrize(("name", "negative"), [("real", 0), ("absolute", 0.5)])
def test_korns8_on_the_printed_range(name, negative):
    reading, paper = load_suite(READINGS / f"korns8-{name}.toml"), load_suite("gecco2023")
    assert reading.seed == paper.seed
    assert reading.methods.items() <= paper.methods.items()
    assert reading.claims[0].checks == (paper.claims[6].checks[0].model_copy(update={"problems": ("korns8",)}),)
    for rows in prepare("korns8", reading.problems["korns8"]).sets(0, 0).values():
        product = rows.X[:, [0, 3, 4]].prod(axis=1)
        np.testing.assert_allclose([rows.X.min(axis=0), -rows.X.max(axis=0)], -50, atol=0.2)
        assert (len(product), np.mean(product < 0)) == (10_000, pytest.approx(negative, rel=0.05))
        np.testing.assert_allclose(rows.y, 6.87 + 11 * np.sqrt(7.23 * np.abs(product)))
