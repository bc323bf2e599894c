"""Each export is run by the real thing, and compared with Model.predict."""

import csv
import ctypes
import runpy
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import oracle
import pytest
from conftest import require

from gpbench import GpbenchError, Model
from gpbench.engine.kernels import ARITIES
from gpbench.engine.tree import Tree
from gpbench.models.model import tree_of

NAMES = [
    *("lambda", "np", "double", "sin", "NAN", "M_PI", "linux", "t1", "predict", "fat %", "fat", "fat (%)", "fat_12"),
    *('"""', "it's", "a */ b /* c", "back\\", "two\nlines", "??/", "Δp", "µ", "μ", "温度", "x23", "2nd", "", "{a}"),
    *("# coding: ascii", "=1+1", "é", "\\end{document}", "$^&~"),
]
SUM = Model(Tree([0, *(t for i in range(1, len(NAMES)) for t in (i + 0.5, i, "mul", "sin", "add"))]), NAMES)
EDGES = [0.0, 1.0, -1.0, 0.5, -2.5, 3.0]


def run_numpy(models, X):
    found = []
    for model in models:
        Path("formula.py").write_text(model.to_numpy(), encoding="utf-8")
        found.append(runpy.run_path("formula.py")["predict"](*X.T))
    return found


def run_c(models, X):
    require("cc")
    parts = (f"#define predict f{i}\n{model.to_c()}#undef predict\n" for i, model in enumerate(models))
    Path("formulas.c").write_text("".join(parts), encoding="utf-8")
    flags = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-ffp-contract=off", "-shared", "-fPIC"]
    subprocess.run(["cc", *flags, "formulas.c", "-o", "formulas.so", "-lm"], check=True)
    library, found = ctypes.CDLL(str(Path("formulas.so").resolve())), []
    for i in range(len(models)):
        function = ctypes.CFUNCTYPE(*[ctypes.c_double] * (X.shape[1] + 1))((f"f{i}", library))
        found.append(np.array([function(*row) for row in X]))
    return found


def run_spreadsheet(models, X):
    """A sheet for each row of X, as the formulas read row 2. An error value is NaN."""
    require("ssconvert")
    book, formulas = openpyxl.Workbook(write_only=True), [model.to_spreadsheet() for model in models]
    for i, row in enumerate(X.tolist()):
        sheet = book.create_sheet(str(i))
        for cells in (["header"], row, *([formula] for formula in formulas)):
            sheet.append(cells)
    book.save("book.xlsx")
    subprocess.run(["ssconvert", "--recalc", "-S", "book.xlsx", "%s.csv"], check=True, capture_output=True)
    sheets = [list(csv.reader(Path(f"{i}.csv").read_text().splitlines()))[2:] for i in range(len(X))]
    return np.array([[np.nan if row[0].startswith("#") else float(row[0]) for row in rows] for rows in sheets]).T


def random_models(rng, functions, count):
    return [Model(Tree(oracle.random_tokens(rng, functions, 4)), "xyz") for _ in range(count)]


def each_primitive():
    operands = {1: ["x", "x - y", "-3", "0"], 2: ["x, y", "x + y, x - y", "-3, 2", "1, 0", "x, 0"]}
    texts = [f"{name}({given})" for name, arity in ARITIES.items() for given in operands[arity]]
    texts += ["x", "-1.5e-7", "x - (y - z)", "x / (y * z)", "-square(x)", "1 - square(-x)", "cube(square(x))"]
    return [Model.parse(text, list("xyz")) for text in texts]


@pytest.mark.parametrize("run", [run_numpy, run_c])
def test_code_agrees_with_predict(run):
    rng = np.random.default_rng(0)
    edges = [*EDGES, np.nan, np.inf]
    X = np.array([*([x, y, 2.0] for x in edges for y in edges), *rng.uniform(-2, 2, (10, 3))])
    exact = random_models(rng, oracle.EXACT, 60)
    models = [*exact, *each_primitive(), *random_models(rng, list(ARITIES), 100)]
    for i, (model, found) in enumerate(zip(models, run(models, X), strict=True)):
        tolerance = 0 if i < len(exact) else 1e-9
        np.testing.assert_allclose(found, model.predict(X), tolerance, tolerance, err_msg=str(model), strict=True)


def test_a_spreadsheet_agrees_with_predict():
    rng = np.random.default_rng(1)
    X = np.array([[0, 1, 2], [0.5, 0, -1], [-2.5, -2.5, 3], [-3, 2, 0.25], *rng.uniform(0.1, 1, (2, 3)).round(6)])
    models, compared = [*each_primitive(), *random_models(rng, list(ARITIES), 100)], 0
    for model, found in zip(models, run_spreadsheet(models, X), strict=True):
        # A spreadsheet has no infinity to compute on with, and no 0^0.
        defined = np.ones(len(X), bool)
        for part in map(tree_of(model).subtree, range(model.size)):
            values = Model(part, "xyz").predict(X)
            defined &= np.isfinite(values) & ~((part.tokens()[-1] == "pow") & (values == 1) & np.isnan(found))
            defined &= np.abs(values) < 1e12  # beside a pole, the last digit of pi decides
        np.testing.assert_allclose(found[defined], model.predict(X)[defined], 1e-9, 1e-9, err_msg=str(model))
        compared += defined.sum()
    assert compared > 0.7 * len(models) * len(X)


@pytest.mark.parametrize("run", [run_numpy, run_c, run_spreadsheet])
def test_any_names_stay_text_and_apart(run):
    X = np.random.default_rng(2).uniform(size=(2, len(NAMES)))
    np.testing.assert_allclose(run([SUM], X)[0], SUM.predict(X), rtol=1e-12)


def test_pdflatex_sets_any_names():
    require("pdflatex")
    Path("main.tex").write_text(rf"\documentclass{{article}}\begin{{document}}${SUM.to_latex()}$\end{{document}}")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "main.tex"], capture_output=True)
    assert done.returncode == 0, done.stdout


def test_numpy_takes_numbers_whole_numbers_and_names():
    Path("formula.py").write_text(Model.parse("`Δp (Pa)` * `Δp (Pa)` / n").to_numpy(), encoding="utf-8")
    predict = runpy.run_path("formula.py")["predict"]
    assert predict(n=2, Delta_p_Pa=3) == 4.5
    assert predict([2**40], 0.5).tolist() == [2.0**81]


@pytest.mark.parametrize("run", [run_numpy, run_c])
def test_the_deepest_formulas(run):
    texts = ["sin(" * 999 + "x" + ")" * 999, "pdiv(x, 1 + " * 400 + "x" + ")" * 400, "+".join(["x"] * 999)]
    models, X = [Model.parse(text) for text in texts], np.array([[0.3], [-1.0]])
    np.testing.assert_allclose(run(models, X), [model.predict(X) for model in models], rtol=1e-12)


@pytest.mark.parametrize("run", [run_numpy, run_c])
def test_a_formula_without_variables(run):
    assert run([Model.parse("0.1 + 0.2")], np.empty((1, 0)))[0] == 0.1 + 0.2


def test_a_spreadsheets_cells_follow_the_columns():
    model = Model.parse("-square(b) + 0.30000000000000004 * a", ["a", "b", "unused"])
    assert model.to_spreadsheet() == "=(-1.0)*(B2^2)+0.30000000000000004*A2"
    assert model.to_spreadsheet(["b", *[""] * 26, "a"]) == "=(-1.0)*(A2^2)+0.30000000000000004*AB2"
    for columns, message in [
        (["a"], "column 'b'"),
        (["a", "b", "a"], "twice"),
        ("ab", "list of names"),
        (["a", *[""] * 16_383, "b"], "16,384 columns"),
    ]:
        with pytest.raises(GpbenchError, match=message):
            model.to_spreadsheet(columns)


def test_excels_limits():
    assert Model.parse("sin(" * 64 + "x" + ")" * 64).to_spreadsheet().count("SIN") == 64
    for text, message in [
        ("sin(" * 65 + "x" + ")" * 65, "64 nested"),
        ("plog(" * 200 + "x" + ")" * 200, "8,192 characters"),
        ("x * 1e-310", "no number"),
        ("x * 1.5e308", "no number"),
    ]:
        with pytest.raises(GpbenchError, match=message):
            Model.parse(text).to_spreadsheet()
