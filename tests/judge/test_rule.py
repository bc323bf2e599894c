"""Our rule."""

import numpy as np
import pytest
import sympy
from laws import catalog_problems, model, problem

from gpbench import Model
from gpbench.datasets.definitions import read_definition
from gpbench.datasets.problem import prepare
from gpbench.engine.tree import Tree
from gpbench.judge.verdict import recovered
from gpbench.models.model import tree_of

SINE = " + ".join(f"{(-1) ** k} * x**{2 * k + 1} / {sympy.factorial(2 * k + 1)}" for k in range(9))


@pytest.mark.parametrize(
    ("truth", "formula"),
    [
        ("x * y", "1.1 * x * y"),
        ("x * y / (4 * pi)", "0.08 * x * y"),
        ("x * y", "1.02 * x * y - 0.3"),
        ("x * y", "(x + 0.01) * (y - 0.02) + 0.05"),
        ("x * y", "x * y + 1e-10 * z"),
        ("x * y", "x * y + (z - z) * sin(z * exp(x)) + pdiv(z, z) - 1"),
        ("sqrt(x * y)", "sqrt(x) * psqrt(y)"),
        ("x**2 / y", "0.97 * x**2.03 * y**-0.98"),
        ("x**2 / y", "exp(2.01 * plog(x) - 0.99 * log(y))"),
        ("x**1.5", "x * sqrt(x)"),
        ("x / sqrt(1 + y**2)", "aq(x, y)"),
        ("x / sqrt(4 + y**2)", "0.51 * aq(x, 0.49 * y)"),
        ("2 * x + 3 * y", "2.1 * (x + 1.4 * y)"),
        ("sin(x) * cos(x)", "0.5 * sin(2.02 * x)"),
        ("cos(x)", "sin(x + 1.55)"),
        ("tanh(x / y)", "1 - 2 / (exp(2 * x / y) + 1)"),
        ("(x - 6)**2", "(6.01 - x)**2.001"),
        ("1e-60 * x / y", "1.1e-60 * x / y + 1e-63"),
        ("1e60 * exp(-x)", "0.9e60 * exp(-1.05 * x)"),
        ("sqrt(6 - x)", "0.7 * sqrt(12.2 - 2 * x)"),
    ],
)
def test_another_way_to_write_the_law_is_the_law(truth, formula):
    law = problem(truth)
    assert recovered(model(formula, law), law) == "yes"


@pytest.mark.parametrize(
    ("truth", "formula"),
    [
        ("sin(x)", SINE),
        ("exp(x / 100)", "1 + 0.01 * x + 5e-5 * x**2 + 1.6667e-7 * x**3"),
        ("x**2 * y", "x**3 * y"),
        ("x**2 * y", "x**2.5 * y"),
        ("x**2 * y", "x**2.37 * y"),
        ("x * y + 1e-7 * z", "1.001 * x * y + 1e-7"),
        ("x * y + 0.01", "1.001 * x * y"),
        ("x * y", "x * y + 0.001 * z"),
        ("x * y", "x * y + 0.001 * x * x"),
        ("x * y", "x * y * z**0.01"),
        ("x * y", "x * y * cos(0.02 * z)"),
        ("x * y", "x * y * 50 / (z + 50)"),
        ("x * y", "x * y + 0.1 * (0.3 * x) * (0.2 * y) * (0.1 * z)"),
        ("x + y", "1.3 * (x - y)"),
        ("x + 2 * y", "x + y"),
        ("x", "50 * sin(0.02 * x)"),
        ("x / y", "aq(x, y)"),
        ("x / y", "30 * aq(x, 30 * y)"),
        ("x", "x + 0.5 * log(x - 2) * 1e-30"),
        ("x * y", "7"),
        ("x * y", "x * y / (z - z)"),
        ("x", "x * " + " * ".join(f"(sin({k} * y)**2 + cos({k} * y)**2)" for k in (1, 2, 3))),
    ],
)
def test_a_near_miss_is_not(truth, formula):
    law = problem(truth)
    assert recovered(model(formula, law), law) == "no"


@pytest.mark.parametrize(
    ("truth", "formula"),
    [
        ("x / z", "0.8 * (x - 2.7) / (z + 0.4) + 1.1"),
        ("x * y / (4 * pi)", "x * y"),
        ("x * y", "1.3 * x * y"),
        ("x * y", "-x * y"),
        ("1e6 + x", "1e6 + 2 + x"),  # right to six digits, and worse than the mean
        ("1e200 * exp(-9 * x)", "2e200 * exp(-9 * x)"),
        ("7", "14"),
    ],
)
def test_the_right_form_must_fit_as_it_stands(truth, formula):
    law = problem(truth)
    assert recovered(model(truth, law), law) == "yes"
    assert recovered(model(formula, law), law) == "no"


@pytest.mark.parametrize("truth", ["x * y", "30 + x / y", "exp(3 * x) / y"])
def test_the_right_form_fitted_to_noisy_rows_fits(truth):
    law = problem(truth, noise=0.1, noise_scale="rms", train={"points": 1000, "range": [1, 5]})
    for run in range(5):
        rows = law.sets(0, run)["train"]
        slope, intercept = np.polyfit(model(truth, law).predict(rows.X), rows.y, 1)
        assert recovered(model(f"{slope} * ({truth}) + {intercept}", law), law) == "yes"


@pytest.mark.parametrize(
    ("truth", "formula"),
    [
        ("x / sqrt(1 - (y / 1e4)**2)", "x * (1 + 5e-9 * y**2)"),
        ("tanh(x / 2000)", "x / 2000 * exp(-(x / 2000)**2 / 3)"),
        ("x + 6 - y", "x + abs(6 - y)"),
        ("x", "min(x, 5.5)"),
    ],
)
def test_another_form_that_no_row_in_the_range_can_tell_from_the_law_is_undecided(truth, formula):
    law, wider = problem(truth), problem(truth, 1, 5000)
    assert recovered(model(formula, law), law) == "undecided"
    assert recovered(model(formula, wider), wider) == "no"


def test_signs_count_where_the_data_has_both():
    law = problem("x * y", -3, 3)
    formulas = ["x * y", "abs(x) * y", "psqrt(x * x * y * y)"]
    assert [recovered(model(formula, law), law) for formula in formulas] == ["yes", "no", "no"]


def test_noise_does_not_reach_the_judge_and_variables_go_by_name():
    law = problem("x / z", noise=0.5)
    assert [recovered(Model.parse(formula), law) for formula in ("1 / z * x", "z / x")] == ["yes", "no"]


def test_a_problem_without_a_truth_gives_no_verdict(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n" + "".join(f"{i},{i * i}\n" for i in range(20)))
    table = {"file": str(tmp_path / "t.csv"), "target": "b"}
    verdicts = [
        recovered(Model.parse("a * a"), prepare("t", read_definition(table | truth)))
        for truth in ({}, {"truth": "a**2"}, {"truth": "a**3"}, {"truth": "sqrt(-1 - a)"})
    ]
    assert verdicts == ["", "yes", "no", "undecided"]


def standardised(truth, X):
    """As a search on standardised inputs would have to write it."""
    tokens = []
    for token in tree_of(truth).tokens():
        tokens.append(token)
        if isinstance(token, int):
            mean, deviation = float(X[:, token].mean()), float(X[:, token].std())
            tokens += [mean, "sub", deviation, "div", deviation, "mul", mean, "add"]
    return Model(Tree(tokens), truth.variables)


def wrong_verdicts(law):
    truth, X = model(law.truth, law), law.sets(0, 0)["train"].X
    symbolic, y = truth.to_sympy(), truth.predict(X)
    column = next(token for token in tree_of(truth).tokens() if isinstance(token, int))
    x, spread, typical = law.variables[column], X[:, column].std(), np.median(np.abs(y))
    low, centre, high = np.percentile(y, [10, 50, 90])
    right = {
        "expanded": model(sympy.expand(symbolic), law),
        "factored": model(sympy.factor_terms(sympy.together(symbolic)), law),
        "scaled": model(f"1.1 * ({law.truth}) + {0.01 * (high - low) - 0.1 * centre}", law),
        "standardised": standardised(truth, X),
    }
    wrong = {
        "wrong exponent": model(f"({law.truth}) * sqrt(abs({x}))", law),
        "extra term": model(f"{law.truth} + {0.01 * typical} * atan({x} / {spread})", law),
    }
    if symbolic.is_Add:
        least = min(symbolic.args, key=lambda term: np.median(np.abs(model(term, law).predict(X))))
        wrong["dropped term"] = model(symbolic - least, law)
    yield from ((law.name, kind) for kind, form in right.items() if recovered(form, law) != "yes")
    yield from ((law.name, kind) for kind, form in wrong.items() if recovered(form, law) == "yes")


def test_every_formula_of_the_catalog():
    laws = list(catalog_problems(tables=False))
    assert len(laws) > 290
    assert {fault for law in laws for fault in wrong_verdicts(law)} == {
        ("vladislavleva8", "expanded"),  # which makes it seven times as long
        ("srsd:I.6.2b", "expanded"),  # into exponentials that overflow
        # These differences are lost in the rounding of the targets themselves.
        ("srsd:I.41.16", "extra term"),
        ("srsd:III.15.12", "extra term"),
        ("srsd:II.36.38", "dropped term"),
    }


def test_every_table_of_the_catalog(mirror):
    laws = list(catalog_problems(tables=True))
    assert len(laws) >= 14
    assert [fault for law in laws for fault in wrong_verdicts(law)] == []
