import subprocess
from xml.etree import ElementTree

import numpy as np
import oracle
import pytest
import sympy
from conftest import require
from scipy.special import erf

from gpbench import GpbenchError, Model
from gpbench.engine.kernels import ARITIES
from gpbench.engine.tree import Tree
from gpbench.models.export import typeset
from gpbench.models.model import tree_of
from gpbench.models.primitives import PRIMITIVES
from gpbench.models.printer import to_text

NAMES = ["E", "I", "fat %", "x1", "x10"]
TOTAL = [*oracle.SMOOTH, "pdiv", "plog", "psqrt", "abs", "cube", "atan", "min", "max"]


def as_function(expression, variables):
    return sympy.lambdify([sympy.Symbol(name) for name in variables], expression, ["numpy", {"erf": erf}], dummify=True)


def test_sympy_agrees_with_predict_on_random_trees():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (12, 5))
    X[:2] = [0, 0, 0, 0, 0], [0, 1, 0, 1, 0]
    for _ in range(120):
        model = Model(Tree(oracle.random_tokens(rng, TOTAL, 4, 5)), NAMES)
        found = as_function(model.to_sympy(), NAMES)(*X.T)
        np.testing.assert_allclose(found * np.ones(12), model.predict(X), rtol=1e-7, atol=1e-9, err_msg=str(model))


def test_what_is_typeset_agrees_with_predict():
    rng = np.random.default_rng(1)
    X = rng.uniform(0.5, 2, (6, 5))
    for _ in range(300):
        tree = Tree(oracle.random_tokens(rng, list(ARITIES), 4, 5))
        expected = Model(tree, NAMES).predict(X)
        if np.isfinite(expected).all():
            text = typeset.to_display(tree, NAMES, 17)
            np.testing.assert_allclose(
                Model.parse(text, NAMES).predict(X), expected, rtol=1e-6, atol=1e-8, err_msg=text
            )


@pytest.mark.parametrize(
    ("text", "points", "expected"), [("pdiv(3, x)", [0, 2], [1, 1.5]), ("aq(10, x)", [0, 0.75], [10, 8])]
)
def test_protection_survives_export(text, points, expected):
    model = Model.parse(text)
    assert model.predict(points).tolist() == expected
    for expression in (model.to_sympy(), model.to_sympy().rewrite(sympy.Piecewise)):
        assert [float(expression.subs(sympy.Symbol("x"), point)) for point in points] == expected


def test_the_piecewise_form_can_be_lambdified():
    rng = np.random.default_rng(2)
    X = np.array([[0, 1], [1, 0], [-1, 0.5], [2.5, -3], [0, 0]])
    texts = [
        "pdiv(1, plog(a))",
        "plog(plog(a))",
        "2 / plog(b)",
        "pdiv(b, 1 + pdiv(a, plog(a)))",
        "a / (b - b)",
        "log(0)",
    ]
    trees = [Tree(oracle.random_tokens(rng, ["add", "mul", "pdiv", "plog"], 3, 2)) for _ in range(25)]
    for model in [*(Model.parse(text, ["a", "b"]) for text in texts), *(Model(tree, "ab") for tree in trees)]:
        with np.errstate(all="ignore"):
            found = as_function(model.to_sympy().rewrite(sympy.Piecewise), "ab")(*X.T)
        np.testing.assert_allclose(found * np.ones(5), model.predict(X), atol=1e-12, err_msg=str(model))


def test_awkward_names_stay_plain_variables():
    model = Model.parse("E * I + `fat %` * x1 - x10", NAMES)
    assert model.to_sympy().free_symbols == {sympy.Symbol(name) for name in NAMES}
    assert all(piece in model.to_latex() for piece in (r"\mathrm{fat\ \%}", "x_{1}", "x_{10}"))


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("x + x + 0.123456", r"2\,x +0.123456"),
        ("aq(x, y)", r"\frac{x }{\sqrt{{y }^{2}+1}}"),
        ("x * x / 1.7", r"\frac{{x }^{2}}{1.7}"),
        ("pdiv(1.5e-7, x)", r"\mathrm{pdiv}(1.5{\times}{10}^{-7},x )"),
    ],
)
def test_latex_is_simplified_and_keeps_its_digits(text, latex):
    assert Model.parse(text).to_latex() == latex


def test_a_variable_far_from_zero_stays_centred():
    model = Model.parse("square((t - 1700043210.25) / 2000) + (x - 1) / 2")
    assert typeset.to_display(tree_of(model), model.variables, 4) == "0.5*x + 2.5e-7*(t - 1700043210)**2 - 0.5"
    assert "(t -1700043210.25{)}^{2}" in model.to_latex()
    assert "t - 1700043210.25" in to_text(tree_of(model), model.variables, 4)


def test_deep_formulas():
    assert Model.parse("pdiv(x, 1 + " * 50 + "y" + ")" * 50).to_latex().count("pdiv") == 50
    with pytest.raises(GpbenchError, match="nest at most"):
        Model.parse("sin(" * 500 + "x" + ")" * 500).to_sympy()


CALLS = [f"{name}({', '.join(['x', 'y'][:arity])})" for name, arity in ARITIES.items()]
POWERS = [
    *(
        f"{base}**({exponent})"
        for base in ("x", "(x + y)")
        for exponent in ("1/3", "-2/3", "5/6", "3/4", "-0.5", "1.7")
    ),
    *("x**-y", "2.5**x", "3 * 10**x", "1e-7**x", "(1/3)**x", "x**y**x", "(x**y)**x", "x**(y + 1)", "x**1e-7"),
    *("(-x)**101", "y / x**(1/3) / (1 + x)**y", "abs(x - 1)**y", "cube(x + y)", "0**x", "cos(2)**2 * x"),
    *("min(exp(1e300), x)", "square(3 * cos(1) - tanh(x**200))"),
    *("tan(x + acos(0))", "min(x, min(y, 0.4))", "max(2, 3) * x", "sin(atan(x))"),
]
UNDEFINED = [
    "asin(sqrt(-2) * x)",
    "atan(sqrt(-abs(x)))",
    "min(x, log(-1))",
    "x * (-8)**(1/3)",
    "x + acos(2)",
    "x * sin(exp(1e300))",
]


def test_the_table_has_every_primitive():
    assert PRIMITIVES.keys() == ARITIES.keys()


@pytest.mark.parametrize("names", [("x", "y"), ("pow", "min")])
@pytest.mark.parametrize("text", CALLS + POWERS)
def test_every_primitive_and_power_is_shown_and_exported_with_its_values(text, names):
    X = np.array([[0.3, 0.8], [0.9, 0.2], [0.5, 1.5]])
    tree = tree_of(Model.parse(text, ["x", "y"]))
    model = Model(tree, names)
    shown = typeset.to_display(tree, names, 17)
    np.testing.assert_allclose(Model.parse(shown, names).predict(X), model.predict(X), rtol=1e-13, err_msg=shown)
    np.testing.assert_allclose(as_function(model.to_sympy(), names)(*X.T), model.predict(X), rtol=1e-13)
    ElementTree.fromstring(f"<math>{''.join(typeset.typeset(tree, names, typeset.MathML()))}</math>")


@pytest.mark.parametrize("text", UNDEFINED)
def test_what_is_nowhere_real_is_nan(text):
    assert Model.parse(text).to_sympy() is sympy.nan


def test_a_tower_of_powers_is_not_computed_exactly():
    for text in (
        "pow(" * 9 + "3 * x" + ", 99)" * 9,
        "cube(" * 40 + "3 * x" + ")" * 40,
        "x + 9**(9 + 0)**(9 + 0)**(9 + 0)",
    ):
        assert Model.parse(text).to_latex()


def test_pdflatex_sets_every_primitive(tmp_path):
    require("pdflatex")
    formulas = [Model.parse(text).to_latex() for text in [*CALLS, *POWERS, *UNDEFINED, "pow(pow, min) * tan"]]
    assert {r"\arcsin(x )", r"\min(x ,y )", "{x }^{1/3}"} <= set(formulas)
    body = "\n\n".join(f"${formula}$" for formula in formulas)
    (tmp_path / "main.tex").write_text(rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main.tex"]
    finished = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert finished.returncode == 0, finished.stdout
