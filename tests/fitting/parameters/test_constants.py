import numpy as np
import pytest
import statsmodels.api as sm
from measured import line, noise, table
from scipy.optimize import curve_fit

from gpbench.fitting.parameters.constants import cross_validated, curve_of, described
from gpbench.fitting.parameters.points import Points
from gpbench.fitting.result import Errors
from gpbench.models.model import Model

X = np.linspace(1, 5, 30)


@pytest.mark.parametrize(
    ("formula", "template"),
    [
        ("2.5*D + 3", "a + b*D"),
        ("2.5/(1 + 0.3*D)", "a/(b*D + 1)"),
        ("2.5*D**1.5", "a*D**1.5"),
        ("2.5*D**1.37", "a*D**b"),
        ("2.5*exp(-D)", "a*exp(-D)"),
        ("(D - 3.3)**2", "(D - a)**2"),
        ("2.5*D**-2", "a/(D**2)"),
        ("4.5", "a"),
        ("D", "D"),
    ],
)
def test_a_template_names_what_was_measured(formula, template):
    model = Model.parse(formula, ["D"])
    text, constants = described(model, table(X, model.predict(X) + 0.01 * noise(30)), Errors())
    assert text == template
    assert all(constant.error > 0 for constant in constants)
    filled = Model.parse(text, ["D", *(constant.name for constant in constants)])
    assert filled.predict([[x, *(constant.value for constant in constants)] for x in X]) == pytest.approx(
        model.predict(X)
    )


def test_names_avoid_the_columns_and_the_target():
    model = Model.parse("2*A + 3*`K_000001 (m)`", ["A", "K_000001 (m)"])
    text, constants = described(model, table(np.c_[X, X**2], X), Errors(), taken=["b"])
    assert (text, [constant.name for constant in constants]) == ("c*A + d*`K_000001 (m)`", ["c", "d"])


@pytest.mark.parametrize("errors", [Errors(), Errors(has_sigma=True), Errors("relative")])
def test_errors_agree_with_curve_fit_across_magnitudes(errors):
    T = np.linspace(300, 600, 40)
    y = 3e11 * np.exp(-7000 / T) * (1 + 0.03 * noise(40))
    sigma, link = (np.ones(40), np.log) if errors.loss_name else (0.01 * y**0.9, np.positive)
    (a, b), covariance = curve_fit(
        lambda T, a, b: link(a * np.exp(b / T)), T, link(y), (3e11, -7000), sigma, absolute_sigma=errors.has_sigma
    )
    rows = table(T, y, None if errors.loss_name else sigma)
    _, constants = described(Model.parse(f"{a}*exp({b}/T)"), rows, errors)
    assert [constant.error for constant in constants] == pytest.approx(np.sqrt(covariance.diagonal()), rel=1e-4)


def test_hubers_errors_agree_with_statsmodels():
    y = 2 * X + 1 + np.random.default_rng(1).standard_t(2, 30)
    oracle = sm.RLM(y, sm.add_constant(X)).fit()
    _, constants = described(line(*oracle.params[::-1]), table(X, y), Errors("huber"))
    assert [constant.error for constant in constants] == pytest.approx(oracle.bse, rel=1e-3)


@pytest.mark.parametrize("has_sigma", [False, True])
@pytest.mark.parametrize("loss", ["squared", "huber", "absolute"])
def test_two_standard_errors_cover_the_truth(loss, has_sigma):
    errors, sigma, found = Errors(loss, has_sigma), 0.1 * X, []
    for seed in range(60):
        rows = table(X, 2 * X + 1 + sigma * noise(30, seed), sigma)
        points = Points.of(rows, errors)
        slope = described(line(*points.refitted(*curve_of(line(2.1, 1.1), points))), rows, errors)[1][1]
        found.append((slope.value, slope.error))
    slopes, claimed = np.array(found).T
    covered = abs(slopes - 2) < 2 * claimed
    assert np.mean(covered) >= 0.85
    assert 0.7 < np.mean(claimed) / np.std(slopes) < 1.4


def test_what_the_rows_do_not_determine_has_no_error():
    rows = table(X, 6 * np.exp(X / 5) + noise(30))
    _, constants = described(Model.parse("2*exp(0.2*x + 1.1)"), rows, Errors())
    assert {constant.value: constant.error is None for constant in constants} == {2: True, 0.2: False, 1.1: True}
    assert [constant.error for constant in described(line(2, 3), table([1, 2], [5, 7]), Errors())[1]] == [None, None]


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_errors_scale_with_the_target(size):
    y = 2 * X + 3 + noise(30)
    plain, scaled = (described(line(2 * s, 3 * s), table(X, y * s), Errors())[1] for s in (1, size))
    assert [constant.error / size for constant in scaled] == pytest.approx([constant.error for constant in plain])


def test_relative_error_bears_a_target_of_zero():
    x = np.arange(30.0)
    (slope,) = described(Model.parse("2*x"), table(x, 2 * x * (1 + 0.01 * noise(30))), Errors("relative"))[1]
    assert slope.error == pytest.approx(0.02 / 30**0.5, rel=0.3)


def test_a_row_is_predicted_by_a_fit_to_the_others():
    sigma = 0.2 * X
    y = 2 * X + 3 + sigma * noise(30)
    expected = [
        np.polyval(np.polyfit(np.delete(X, i), np.delete(y, i), 1, w=1 / np.delete(sigma, i)), X[i]) for i in range(30)
    ]
    assert cross_validated(line(2, 3), table(X, y, sigma), Errors()) == pytest.approx(expected, rel=1e-6)


def test_a_wild_row_moves_neither_its_own_prediction_nor_a_robust_fit():
    x = np.linspace(0, 1, 200)
    y = 2 * x + 3 + 0.01 * noise(200)
    y[7] = 500
    assert cross_validated(line(2, 3), table(x, y), Errors())[7] == pytest.approx(2 * x[7] + 3, abs=0.01)
    assert cross_validated(line(2, 3), table(x, y), Errors("huber")) == pytest.approx(2 * x + 3, abs=0.01)
