"""Formulas of standardised columns, written simply."""

import numpy as np
import pytest

from gpbench import Model
from gpbench.models.algebra.shortening import shortened


@pytest.mark.parametrize(
    ("formula", "simple"),
    [
        ("2*(3*((x - 4)/2) + (z + 1)/4) + 20", "3*x + 0.5*z + 8.5"),
        ("8*(((x - 4)/2)*((z + 1)/2)) + 1", "2*((x - 4)*(z + 1)) + 1"),
        ("3*aq((x - 4)/2, sin((z - 1)/2)) + 1", "1.5*aq(x - 4, sin(0.5*z - 0.5)) + 1"),
        ("(x - 4)*(x - 4) + 8*x", "square(x) + 16"),
        ("plog((x - 4)/2)", "plog(0.5*x - 2)"),
        ("exp(x + 1000 - 999*z/z)", None),
        ("exp((x + 1e6 - 1e6)/2 + 1e-3*(z + 1e6) - 1e3)", None),
    ],
)
def test_standardising_is_folded_away(formula, simple):
    X, model = np.random.default_rng(0).uniform(1, 3, (20, 2)), Model.parse(formula, ["x", "z"])
    found = shortened(model, X)
    np.testing.assert_allclose(found.predict(X), model.predict(X), rtol=1e-8)
    assert found.size < model.size if simple is None else found.size == Model.parse(simple).size
