import numpy as np
import pytest
from measured import noise, table

from gpbench.errors import GpbenchError
from gpbench.fitting.parameters.unknowns import fit_unknowns, unknowns_of
from gpbench.fitting.result import Errors
from gpbench.models.model import Model

LAWS = {
    "A*exp(-E/x)": ((280, 700), [1e10, 9000]),
    "h*exp(-(x - m)**2/(2*s**2)) + b": ((6400, 6700), [40, 6563, 4, 100]),
    "A*sin(w*x + p) + c": ((0, 10), [2, 7.3, 0.8, 5]),
    "V*x/(K + x)": ((1e-6, 1e-4), [3e-8, 2e-5]),
    "L/(1 + exp(-k*(x - m)))": ((1900, 2020), [9e9, 0.06, 1975]),
    "a*exp(b/(x + c))": ((50, 125), [0.006, 6000, 340]),
    "a/(1 + exp(b - c*x))**(1/d)": ((1, 15), [700, 5, 0.75, 1.3]),
    "a*(x**2 + b*x)/(x**2 + c*x + d)": ((0.06, 4), [0.2, 0.5, 0.12, 0.14]),
    "a*x**n": ((1e3, 1e6), [2e-7, 1.7]),
    "a*sqrt(x - c)": ((101, 140), [3, 100]),
    "a + b*x + c*x**2": ((1990, 2020), [4e4, -41, 0.0105]),
}


def sample(text, error=1e-3, rows=80, seed=0):
    ends, truth = LAWS[text]
    x = np.linspace(*ends, rows)
    y = Model.parse(text, ["x", *unknowns_of(text, ["x"])]).predict([[value, *truth] for value in x])
    sigma = error * (np.abs(y) + 1e-9 * np.abs(y).max())
    return table(x, y + sigma * noise(rows, seed), sigma), truth


def test_unknowns_are_the_names_that_are_no_columns():
    assert unknowns_of("A*exp(-t/T) + A*pi*`flow rate`", ["T", "flow rate"]) == ["A", "t"]


@pytest.mark.parametrize("text", LAWS)
def test_a_law_is_fitted_without_starting_values(text):
    rows, truth = sample(text)
    errors = Errors(has_sigma=True)
    formula = fit_unknowns(text, ["x"], rows, errors, 0).formula
    model, constants, predictions = (
        formula.model,
        formula.constants(rows, errors),
        formula.cross_validated(rows, errors),
    )
    assert (formula.template, [constant.name for constant in constants]) == (text, unknowns_of(text, ["x"]))
    assert all(abs(c.value - true) < 4 * c.error < abs(true) for c, true in zip(constants, truth, strict=True))
    fitted, left_out = (np.mean(rows.weights * (f - rows.y) ** 2) for f in (model.predict(rows.X), predictions))
    assert fitted < left_out < 3


def test_written_numbers_stay_and_a_repeated_unknown_is_one_number():
    x = np.linspace(1, 2, 9)
    y = 3 * x + 5 * x**2
    formula = fit_unknowns("a*x + a*x**2 + 0.25", ["x"], table(x, y), Errors(), 0).formula
    (a,) = formula.values
    assert a == pytest.approx((y - 0.25) @ (x + x**2) / np.sum((x + x**2) ** 2))
    assert formula.model.constants.tolist() == [a, a, 0.25]


@pytest.mark.parametrize("loss", ["huber", "absolute"])
def test_a_robust_loss_ignores_wild_rows(loss):
    x = np.linspace(0, 8, 50)
    y = 5 * np.exp(-0.7 * x) + 0.01 * noise(50)
    y[[11, 40]] = 300, -80
    values = fit_unknowns("a*exp(-k*x)", ["x"], table(x, y), Errors(loss), 0).formula.values
    assert values == pytest.approx([5, 0.7], rel=0.01)


def test_relative_error_fits_every_decade_and_a_seed_repeats():
    rows = sample("A*exp(-E/x)", 0.02, 600)[0]._replace(weights=None)
    first, second = (fit_unknowns("A*exp(-E/x)", ["x"], rows, Errors("relative"), 3).formula.model for _ in range(2))
    assert first == second
    assert first.size == 6
    assert first.predict(rows.X) == pytest.approx(rows.y, rel=0.1)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a + b*x + c*x**2 + d*x**3", "4 unknowns .* 3 rows"),
        ("a*log(-x*x) + exp(b)", "not finite"),
        ("1/(x - 2)", "not finite"),
    ],
)
def test_what_cannot_be_fitted_is_refused(text, message):
    with pytest.raises(GpbenchError, match=message):
        fit_unknowns(text, ["x"], table([1, 2, 3], [1, 4, 9]), Errors(), 0)


@pytest.mark.parametrize("loss", ["huber", "absolute"])
def test_a_robust_fit_puts_no_pole_on_a_sentinel(loss):
    x = np.linspace(1, 24, 24)
    y = 40 * x / (3 + x) + 0.2 * np.random.default_rng(5).normal(size=24)
    y[[0, 17]] = 99_999
    assert fit_unknowns("V*x/(K + x)", ["x"], table(x, y), Errors(loss), 0).formula.values == pytest.approx(
        [40, 3], rel=0.1
    )
