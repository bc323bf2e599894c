"""What is typeset, read as a person would read it, is the model."""

import re
from xml.etree import ElementTree

import numpy as np
import oracle
import pytest

from gpbench import Model
from gpbench.engine.kernels import ARITIES
from gpbench.engine.tree import Tree
from gpbench.models.export.typeset import Latex, MathML, Plain, typeset
from gpbench.models.model import tree_of

NAMES = ["x", "y"]
AWKWARD = [-1.0, 1.0, 2.0, 3.0, -2.0, 0.5, -0.5, 2.5, 10.0, 1500.0, 1e-5, -3.25e-7, 4e8, 1 / 3]
POWERS = ["add", "sub", "mul", "mul", "div", "div", "pow", "pow", "sqrt", "cos", "abs", "square", "exp"]


def read_latex(text):
    """Braces that only group are invisible, and so is a thin space between figures."""
    text = text.replace(r"\log_{10}", "log10")
    text = re.sub(r"\\mathrm\{(\w+)\}", r"\1", text).replace(r"{\times}", "*").replace(r"\cdot", "*")
    innermost = re.compile(r"(\\frac|\\sqrt|\^|<over>)?\{([^{}]*)\}")
    forms = {r"\frac": "(({})/<over>", "<over>": "({}))", r"\sqrt": "sqrt({})", "^": "**({})", None: "{}"}
    while match := innermost.search(text):
        text = text[: match.start()] + forms[match[1]].format(match[2]) + text[match.end() :]
    return read_line(text.replace(r"\,", "~").replace("\\", ""))


def read_mathml(text):
    forms = {"mfrac": "(({})/({}))", "msup": "{}**({})"}

    def line(element):
        parts = [line(child) for child in element]
        if element.tag in forms:
            return forms[element.tag].format(*parts)
        if element.tag == "msqrt":
            return f"sqrt({''.join(parts)})"
        return "~" if element.tag == "mspace" else element.text or "".join(parts)

    return read_line(line(ElementTree.fromstring(f"<math>{text}</math>")).translate(str.maketrans("−·×", "-**")))


def read_line(text):
    text = text.replace(" ", "")
    assert not re.search(r"[-+*/~][-+]", text), f"two signs in a row: {text}"
    assert not re.search(r"/[\d.]+~", text), f"a divisor with no clear end: {text}"
    text = re.sub(r"(?<=\d)~(?=\d)", "", text).replace("~", "*")
    return re.sub(r"\|([^|]*)\|", r"abs(\1)", text)


READERS = [(Latex(), read_latex), (MathML(), read_mathml), (Plain(), str)]


def assert_reads_as(model, X, digits):
    for markup, read in READERS:
        text = "".join(typeset(tree_of(model), NAMES, markup, digits))
        found = Model.parse(read(text), NAMES).predict(X)
        np.testing.assert_allclose(found, model.predict(X), rtol=1e-6, atol=1e-7, err_msg=f"{model} as {text}")


def is_tame(tokens, X):
    """Whether every step is finite, and the last bit of a number does not decide the result."""
    nudged = [token * (1 + 1e-11) if isinstance(token, float) and token % 1 else token for token in tokens]
    outputs, moved = Model(Tree(tokens), NAMES).predict(X), Model(Tree(nudged), NAMES).predict(X * (1 + 1e-11))
    steps = []
    for token in tokens:
        count = ARITIES.get(token, 0) if isinstance(token, str) else 0
        operands = [steps.pop() for _ in range(count)][::-1]
        steps.append([*(part for operand in operands for part in operand), token])
        if not np.isfinite(Model(Tree(steps[-1]), NAMES).predict(X)).all():
            return False
    return np.allclose(outputs, moved, rtol=1e-8, atol=1e-9)


@pytest.mark.parametrize("digits", [None, 16])
@pytest.mark.parametrize("functions", [list(ARITIES), POWERS], ids=["all", "powers"])
def test_random_formulas_read_as_they_predict(functions, digits):
    rng, count, checked = np.random.default_rng(3), 120, 0
    for _ in range(count):
        X = rng.uniform(0.3, 2, (4, 2)) * rng.choice([1, 1, -1], 2)
        tokens = oracle.random_tokens(rng, functions, 4, 2)
        tokens = [float(rng.choice(AWKWARD)) if isinstance(token, float) else token for token in tokens]
        if is_tame(tokens, X):
            assert_reads_as(Model(Tree(tokens), NAMES), X, digits)
            checked += 1
    assert checked > count / 4


@pytest.mark.parametrize("digits", [None, 16])
@pytest.mark.parametrize(
    "text",
    [
        "7 * 1.5**x",
        "4 * 3**(x * y) * y",
        "y - x * cos(3)",
        "x * plog(cos(3))",
        "sqrt(5 * x) * 3 - log(0.5)",
        "(x + y + sin(x) + cos(y) + exp(x) + tanh(y) + x * y) / cos(1.57079)",
        "(x + y + sin(x) + cos(y) + exp(x) + tanh(y) + x * y) / 3.7e-9",
        "abs(2 * abs(x - 1) - 3)",
        "1 / (1 + exp(-0.7 * (1000 * x - 1500.5)))",
        "square((x - 3e-5) / 1e-6)",
    ],
)
def test_what_is_easily_misread(text, digits):
    assert_reads_as(Model.parse(text, NAMES), np.array([[1.5, 0.4], [0.6, 1.1]]), digits)


def test_a_coefficient_past_float64_keeps_its_value():
    assert Model.parse("square(3e200 * x)").to_latex().endswith(r"{\times}{10}^{400}\,{x }^{2}")
    assert "{10}^{-400}" in Model.parse("square(3e-200 * x)").to_latex()


@pytest.mark.parametrize("name", ["2019", "a-b", "d/m"])
def test_a_name_that_reads_as_mathematics_stands_in_brackets(name):
    assert re.fullmatch(r"3\\,\{\[.*\]\}\^\{2\}", Model.parse(f"3 * `{name}`**2").to_latex())
