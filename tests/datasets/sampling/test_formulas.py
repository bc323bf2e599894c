"""Every formula in the catalog, against a statement of it that comes from somewhere else."""

import re

import numpy as np
import pytest
import sympy
import yaml
from numpy import cos, exp, log, pi, sin, sqrt, tan, tanh

from gpbench import Model, load_dataset
from gpbench.datasets.catalog.problems import catalog, problem_table
from gpbench.datasets.definitions import read_definition
from gpbench.datasets.problem import prepare

FASTSRB = "raw.githubusercontent.com/viktmar/FastSRB/37e875830c621efd86b906bca44892dbc71ae534/src/expressions.yaml"


def family(prefix):
    return [name.removeprefix(prefix) for name in catalog() if name.startswith(prefix)]


def definition(name):
    return read_definition(problem_table(name))


def sample(name):
    rows = prepare(name, definition(name)).sets(0, 0)["train"]
    return dict(zip(rows.variables, rows.X.T, strict=True)), rows.y


def value(formula, columns):
    return Model.parse(formula, columns).predict(np.column_stack(list(columns.values())))


def salustowicz(x):
    return x**3 * exp(-x) * cos(x) * sin(x) * (sin(x) ** 2 * cos(x) - 1)


def quartic(x, y):
    return x**3 * (x - 1) + y * (y - 2) / 2


CLASSIC = {
    "f1-20 f1-100": lambda x, y: x * y + sin((x - 1) * (y + 1)),
    "f2-20 f2-100 keijzer12 nguyen12": quartic,
    "f3-20 f3-100 keijzer13 vladislavleva6": lambda x, y: 3 * (sin(x + y) + sin(x - y)),
    "f4-20 f4-100 keijzer14": lambda x, y: 8 / (2 + np.hypot(x, y) ** 2),
    "f5-20 f5-100 keijzer15": lambda x, y: x**3 / 5 + y**3 / 2 - y - x,
    "keijzer1 keijzer2 keijzer3": lambda x: 0.3 * x * sin(2 * pi * x),
    "keijzer4 vladislavleva2": salustowicz,
    "keijzer5": lambda x, y, z: 30 * x * z / ((x - 10) * y**2),
    "keijzer6": np.vectorize(lambda x: sum(1 / k for k in range(1, int(x) + 1))),
    "keijzer7": log,
    "keijzer8 nguyen8": sqrt,
    "keijzer9": np.arcsinh,
    "keijzer10 nguyen11": np.power,
    "keijzer11": lambda x, y: x * y + sin((x - 1) * (y - 1)),
    "korns1": lambda *x: 1.57 + 24.3 * x[3],
    "korns2": lambda *x: 0.23 + 14.2 * (x[3] + x[1]) / (3 * x[4]),
    "korns3": lambda *x: -5.41 + 4.9 * (x[3] - x[0] + x[1] / x[4]) / (3 * x[4]),
    "korns4": lambda *x: -2.3 + 0.13 * sin(x[2]),
    "korns5": lambda *x: 3 + 2.13 * log(x[4]),
    "korns6": lambda *x: 1.3 + 0.13 * sqrt(x[0]),
    "korns7": lambda *x: -213.80940889 * np.expm1(-0.54723748542 * x[0]),
    "korns8": lambda *x: 6.87 + 11 * sqrt(7.23 * x[0] * x[3] * x[4]),
    "korns9": lambda *x: sqrt(x[0]) / log(x[1]) * exp(x[2]) / x[3] ** 2,
    "korns10": lambda *x: 0.81 + 24.3 * (2 * x[1] + 3 * x[2] ** 2) / (4 * x[3] ** 3 + 5 * x[4] ** 4),
    "korns11": lambda *x: 6.87 + 11 * cos(7.23 * x[0] ** 3),
    "korns12": lambda *x: 2 - 2.1 * cos(9.8 * x[0]) * sin(1.3 * x[4]),
    "korns13": lambda *x: 32 - 3 * tan(x[0]) / tan(x[1]) * tan(x[2]) / tan(x[3]),
    "korns14": lambda *x: 22 - 4.2 * (cos(x[0]) - tan(x[1])) * tanh(x[2]) / sin(x[3]),
    "korns15": lambda *x: 12 - 6 * tan(x[0]) / exp(x[1]) * (log(x[2]) - tan(x[3])),
    **{f"nguyen{k}": np.polynomial.Polynomial([0] + [1] * (k + 2)) for k in (1, 2, 3, 4)},
    "nguyen5": lambda x: sin(x**2) * cos(x) - 1,
    "nguyen6": lambda x: sin(x) + sin(x + x**2),
    "nguyen7": lambda x: log((x + 1) * (x**2 + 1)),
    "nguyen9": lambda x, y: sin(x) + sin(y**2),
    "nguyen10": lambda x, y: sin(x + y) + sin(x - y),
    "vladislavleva1": lambda x, y: exp(-((x - 1) ** 2)) / (1.2 + (y - 2.5) ** 2),
    "vladislavleva3": lambda x, y: salustowicz(x) * (y - 5),
    "vladislavleva4": lambda *x: 10 / (5 + sum((v - 3) ** 2 for v in x)),
    "vladislavleva5": lambda x, y, z: 30 * (x - 1) * (z - 1) / (y**2 * (x - 10)),
    "vladislavleva7": lambda x, y: (x - 3) * (y - 3) + 2 * sin((x - 4) * (y - 4)),
    "vladislavleva8": lambda x, y: ((x - 3) ** 4 + (y - 2) * (y - 3) * (y - 4)) / ((y - 2) ** 4 + 10),
    "pagie1": lambda x, y: x**4 / (x**4 + 1) + y**4 / (y**4 + 1),
}


@pytest.mark.parametrize("name", [name for name, entry in catalog().items() if ":" not in name and not entry.sources])
def test_a_classic_target_is_the_published_function(name):
    [function] = [function for names, function in CLASSIC.items() if name in names.split()]
    for rows in prepare(name, definition(name)).sets(0, 0).values():
        np.testing.assert_allclose(rows.y, function(*rows.X.T), rtol=1e-9, atol=1e-8)


# The values that SRSD writes where Feynman has a variable.
CONSTANTS = {
    2.99792458e8: "c",
    8.854e-12: "epsilon",
    6.626e-34: "h",
    1.054571817e-34: "hbar",
    1.380649e-23: "kb",
    6.6743e-11: "G",
    9.80665: "g",
    9.10938356e-31: "m",
    9.2740100783e-24: "mom",
    7.2973525693e-3: "alpha",
}
# SRSD solves these for another quantity: what its formula needs of Feynman's result, and what it then gives.
INVERTED = {"I.26.2": ("theta1", "n"), "I.30.5": ("theta", "d"), "B10": ("theta1", "cos(theta1)")}


def feynman_twin(name):
    return {"I.15.1": "I.15.10"}.get(name, name.replace("B", "test_"))


def with_symbols(formula):
    return re.sub(r"\d+\.\d+(e-?\d+)?", lambda number: CONSTANTS.get(float(number[0]), number[0]), formula)


@pytest.mark.parametrize("name", [name for name in family("srsd:") if name != "II.11.17"])
def test_srsd_and_feynman_state_the_same_law(name):
    """The two tables have different authors. On Feynman's ranges, no term is too small to matter."""
    columns, expected = sample(f"feynman:{feynman_twin(name)}")
    if name in INVERTED:
        result, gives = INVERTED[name]
        columns[result] = expected
        expected = value(gives, columns)
    found = value(with_symbols(definition(f"srsd:{name}").formula), columns)
    np.testing.assert_allclose(found, expected, rtol=1e-8, atol=1e-12)


def test_only_one_law_lacks_a_twin():
    assert {*map(feynman_twin, family("srsd:"))} ^ {*family("feynman:")} == {"II.11.17"}
    columns = dict(
        zip(["n_0", "p_d", "Ef", "theta", "kb", "T"], np.random.default_rng(0).uniform(1, 2, (6, 9)), strict=True)
    )
    n_0, dipole, field, angle, kb, temperature = columns.values()
    energy = -dipole * field * cos(angle)
    found = value(with_symbols(definition("srsd:II.11.17").formula), columns)
    np.testing.assert_allclose(found, n_0 * (1 - energy / (kb * temperature)))  # Boltzmann's law, to first order


@pytest.fixture
def fastsrb(mirror):
    return yaml.load((mirror / FASTSRB).read_text(encoding="utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_srsd_has_fastsrbs_ranges_and_accepted_forms(fastsrb):
    assert {*fastsrb} == {*family("srsd:")}
    for name, theirs in fastsrb.items():
        ours, (columns, targets) = definition(f"srsd:{name}"), sample(f"srsd:{name}")
        assert catalog()[f"srsd:{name}"].difficulty == theirs["difficulty"]
        for number, variable in enumerate(ours.variables, 1):
            stated = theirs["vars"][f"v{number}"]
            kind, sign = stated["sample_type"]
            assert ours.train.range_of(variable) == tuple(map(float, stated["sample_range"][:2])), name
            assert ours.train.distribution_of(variable).startswith(kind), name
            assert ours.train.is_signed(variable) == (sign == "pos_neg"), name
        numbered = {f"v{number}": column for number, column in enumerate(columns.values(), 1)}
        # B11's one accepted form divides by 1 - cos(x), which is 0 in float64 on its range.
        texts = [theirs["prepared"]] if name == "B11" else theirs["accept"]
        forms = [sympy.lambdify(list(numbered), sympy.sympify(text))(**numbered) for text in texts]
        assert any(np.isclose(form, targets, rtol=1e-6, atol=0).mean() > 0.95 for form in forms), name


SYSTEMS = {
    "bacres": lambda x, y: (20 - x - (uptake := 2 * x * y / (2 + x * x)), 10 - uptake),
    "barmag": lambda x, y: ((pull := sin(x - y) / 2) - sin(x), -pull - sin(y)),
    "glider": lambda v, angle: (-sin(angle) - v * v / 20, (v * v - cos(angle)) / v),
    "lv": lambda x, y: (x * (3 - x - 2 * y), y * (2 - x - y)),
    "predprey": lambda x, y: (x * (4 - x) - (eaten := x * y / (1 + x)), eaten - 0.075 * y * y),
    "shearflow": lambda x, y: (cos(y) / sin(y) * cos(x), (1 - 0.9 * sin(y) ** 2) * sin(x)),
    "vdp": lambda x, y: (10 * y - 10 * x * (x - 1) * (x + 1) / 3, -0.1 * x),
}


@pytest.mark.parametrize("name", family("strogatz:"))
def test_a_strogatz_truth_is_its_systems_equation(name):
    x, y = np.random.default_rng(1).uniform(0.2, 3, (2, 50))
    expected = SYSTEMS[name[:-1]](x, y)[int(name[-1]) - 1]
    np.testing.assert_allclose(value(definition(f"strogatz:{name}").truth, {"x": x, "y": y}), expected)


@pytest.mark.parametrize("name", family("strogatz:"))
def test_a_strogatz_truth_gives_the_published_rows(name, mirror):
    rows = load_dataset(f"strogatz:{name}")
    found = Model.parse(definition(f"strogatz:{name}").truth, rows.variables).predict(rows.X)
    assert rows.X.shape == (400, 2)
    np.testing.assert_allclose(found, rows.y, rtol=1e-7, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "terms"),
    [("hubble", lambda x: [x]), ("leavitt", lambda x: [x, x**0]), ("tully", lambda x: [log(x), x**0])],
)
def test_a_historical_truth_is_the_law_fitted_to_its_rows(name, terms, mirror):
    rows = load_dataset(name)
    basis = np.column_stack(terms(rows.X[:, 0]))
    found = Model.parse(definition(name).truth, rows.variables).predict(rows.X)
    assert len(rows.y) == catalog()[name].rows
    np.testing.assert_allclose(found, basis @ np.linalg.lstsq(basis, rows.y, rcond=None)[0], rtol=5e-4)
