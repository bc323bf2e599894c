import numpy as np
import pytest
from scipy.special import expit

from gpbench import GpbenchError, Model
from gpbench.models.definitions import define
from gpbench.models.function_names import function_named

X = np.array([0.2, 0.7])


def remedy(name):
    with pytest.raises(GpbenchError) as caught:
        function_named(name)
    return str(caught.value).partition("; ")[2]


def test_logarithms_to_other_bases_are_read():
    model = Model.parse("-LOG10(x + 1)**2 / log2(3 * x) + ln(x)")
    assert model.predict(X) == pytest.approx(-(np.log10(X + 1) ** 2) / np.log2(3 * X) + np.log(X))
    with pytest.raises(GpbenchError, match="log10 takes one argument"):
        Model.parse("log10(x, 2)")


def test_a_users_own_log10_comes_first():
    assert define({"Log10": "a + 1", "twice": "2 * log10(a)"})["twice"] == "twice(a) = 2.0 * (a + 1.0)"


TRUE = {name: getattr(np, name) for name in ["log2", "log1p", "exp2", "expm1", "cbrt", "arcsinh", "arctanh"]}
TRUE |= {"exp10": lambda x: 10**x, "sigmoid": expit, "acosh": np.arccosh}
TRUE |= {"cot": lambda x: np.cos(x) / np.sin(x), "sec": lambda x: np.hypot(1, np.tan(x))}
TRUE |= {"csc": lambda x: np.hypot(1, 1 / np.tan(x))}


@pytest.mark.parametrize("name", TRUE)
def test_a_hint_has_the_value_of_the_function_that_was_asked_for(name):
    x = X + 1 if name == "acosh" else X
    formula = remedy(name).removeprefix(f"{name}(x) can be written as ")
    assert Model.parse(formula).predict(x) == pytest.approx(TRUE[name](x))


@pytest.mark.parametrize(
    "name", ["lg", "log3", "logit", "sinc", "sind", "sign", "sqr", "atan2", "coth", "expit", "mod"]
)
def test_a_like_name_of_another_function_gets_no_suggestion(name):
    assert remedy(name).startswith("choose from add")


@pytest.mark.parametrize(("typed", "meant"), [("sqtr", "sqrt"), ("expp", "exp"), ("Cosine", "cos")])
def test_a_slip_of_the_fingers_gets_one(typed, meant):
    assert remedy(typed) == f"did you mean {meant!r}?"
