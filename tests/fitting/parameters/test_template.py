import itertools

import numpy as np
import pytest

from gpbench import Model
from gpbench.fitting.parameters.template import filled


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("a + b*x", "-1.5 - 0.25*x"),
        ("c*exp(-b*x) - a", "2*exp(0.25*x) + 1.5"),
        ("x*a + c/b", "x*(-1.5) + 2/(-0.25)"),
        ("c - a**2 + x**b", "2 - (-1.5)**2 + x**(-0.25)"),
        ("`a` * `a b` + 1e-3*abs(b)", "-1.5*`a b` + 1e-3*abs(-0.25)"),
        ("c+-c*x+x*-c", "2 - 2*x + x*(-2)"),
        ("max (a,\tb )-\n x/-(x+a)", "max(-1.5, -0.25) - x/-(x - 1.5)"),
    ],
)
def test_a_formula_keeps_its_shape(template, expected):
    assert filled(template, {"a": -1.5, "b": -0.25, "c": 2.0}, 4) == expected


def test_the_text_has_the_value_of_the_formula_whatever_the_signs():
    befores = ["", "-", "+", "x + ", "x - ", "x - -", "x + -", "x*", "x/-", "x**", "x**-", "-x*+", "2e-1-", "x- +"]
    afters = ["", " + x", "*x", "/b", "**2", " ** 3 - b", "-b*x"]
    for before, after, a, b in itertools.product(befores, afters, (2.0, -2.0), (0.5, -0.5)):
        for template in (f"{before}a{after}", f"min(x, {before}a{after})"):
            shown = Model.parse(filled(template, {"a": a, "b": b}, None), ["x"]).predict(np.array([[1.7]]))
            meant = Model.parse(template, ["x", "a", "b"]).predict(np.array([[1.7, a, b]]))
            assert shown == pytest.approx(meant), template
