"""SRBench's rule, its shortcuts and its limit."""

import time

import psutil
import pytest
import sympy
from laws import catalog_problems, model, problem

from gpbench import Model
from gpbench.judge import sympy_process, sympy_rule
from gpbench.judge.srbench import recovered_srbench
from gpbench.models.model import tree_of
from gpbench.models.printer import to_results_text


@pytest.fixture(autouse=True, scope="module")
def _no_process_left():
    yield
    sympy_process.stop()


def tokens(formula, law):
    return tree_of(model(formula, law)).tokens()


@pytest.mark.parametrize(
    ("truth", "formula", "verdict"),
    [
        ("x * y", "1.3 * x * y", "yes"),
        ("x * y", "x * y + 2.5", "yes"),
        ("x * y", "1.3 * x * y + 2.5", "no"),
        ("x * y", "1.00002 * x * y + 0.00003 * z + 2.5", "yes"),
        ("x * y", "x * y + 0.002 * z", "no"),
        ("x * y", "(x + 0.0002) * (y - 0.0001)", "yes"),
        ("x * y", "(x + 0.002) * y", "no"),
        ("x * y / (4 * pi)", "0.0795 * pdiv(y, 1 / x)", "yes"),
        ("x * (y + z)", "x * y + z * x", "yes"),
        ("(x + y)**2", "2 * x * x + 4 * x * y + 2 * y * y", "no"),  # SymPy cannot tell that the ratio is 2
        ("x**2 * y", "x**2.0001 * y", "yes"),
        ("x**2 * y", "x**2.01 * y", "no"),
        ("x - y / 3", "x - 0.33334 * y", "yes"),
        ("sin(x) * cos(x)", "0.5 * sin(2 * x)", "yes"),
        ("exp(-x**2 / 2)", "exp(-0.50001 * x * x)", "yes"),
        ("log(x) + sqrt(y)", "plog(x) + psqrt(y)", "yes"),
        ("sqrt(x * y / z)", "sqrt(x) * sqrt(y) / sqrt(z)", "no"),
        ("6.7e-11 * x / y", "6.7e-11 * x / y", "no"),
        ("sin(x / 5)", "0.2 * x - 0.00133 * x**3", "no"),
        ("x / y", "x / (y + 0.5)", "no"),
        ("x / sqrt(1 + y**2)", "x / sqrt(1 + y * y)", "yes"),
        ("x * sin(y)", "x * sin(1.00001 * y)", "no"),  # rounding leaves sin(1.0*y), which SymPy keeps apart
    ],
)
def test_the_shortcuts_agree_with_sympy(truth, formula, verdict):
    law = problem(truth)
    assert recovered_srbench(model(formula, law), law, 0.9) == verdict
    assert sympy_rule.is_solution(tokens(formula, law), tokens(truth, law)) == (verdict == "yes")


@pytest.mark.parametrize("r2", [0.5, float("nan"), -float("inf")])
def test_an_inaccurate_model_is_no_solution(r2):
    law = problem("x * y")
    assert recovered_srbench(model("9 * x * y", law), law, r2) == "no"


def test_a_near_miss_of_a_feynman_law_needs_no_sympy(monkeypatch):
    monkeypatch.delattr(sympy_process, "is_solution")
    for law in (law for law in catalog_problems(tables=False) if law.name.startswith("feynman:")):
        miss = f"({law.truth}) * (1 + 0.1 * sin({law.variables[0]}))"
        assert recovered_srbench(model(miss, law), law, 0.99) == "no", law.name


@pytest.mark.parametrize(
    "formula",
    [
        "x / sqrt(1.0 - square(y / z))",
        "-1.0 * pow(x, 4.0) * cube(y - 2.0) / 3.0",
        "pow(x * y, 0.5) + 2e6 * abs(z) - 1e-7",
        "max(x, 1.0) * exp(0.3333333333333333 * atan(y)) + 1.0 / 3.0",
    ],
)
def test_sympy_is_asked_about_what_it_would_parse_from_the_stored_text(formula):
    tree = tree_of(Model.parse(formula, ["x", "y", "z"]))
    text = to_results_text(tree, ["x0", "x1", "x2"])
    parsed = sympy.parse_expr(text, {"square": lambda a: a**2, "cube": lambda a: a**3, "max": sympy.Max})
    assert sympy.srepr(sympy_rule.expression(tree.tokens())) == sympy.srepr(parsed)
    assert ".0 " not in text.replace("2000000.0", "")


def test_sympy_is_ended_at_its_limit_and_then_started_again(monkeypatch):
    law = problem("x")
    hard = "x * " + " * ".join(f"(sin({k} * y + z)**2 + cos({k} * y + z)**2)**9" for k in range(1, 9))
    assert sympy_process.is_solution([0], [0])
    child, began = psutil.Process(sympy_process._running[0].process.pid), time.monotonic()
    with monkeypatch.context() as patch:
        patch.setattr(sympy_process, "LIMIT", 0.02)
        assert recovered_srbench(model(hard, law), law, 1) == "undecided"
    assert (child.is_running(), time.monotonic() - began < 5) == (False, True)
    assert sympy_process.is_solution([1], [0]) is False
