"""A seed must give the same bits on every machine and in every release.

These digests never change. An algorithm that is meant to give other results is a new version, with digests of its own.
"""

import json
from hashlib import sha256

import pytest
from conftest import ROOT

from gpbench import load_suite
from gpbench.algorithms.gp.evolution import GP
from gpbench.datasets.definitions import FormulaProblem
from gpbench.datasets.problem import prepare
from gpbench.datasets.sampling.synthetic import draw
from gpbench.runner.execute import Batch, execute_run
from gpbench.runner.plan import pinned

EVERYTHING = {
    "functions": ["add", "div", "aq", "sin", "cos", "exp", "log", "plog", "sqrt", "psqrt", "square", "abs", "tanh"],
    "standardize": True,
    "standardize_target": True,
    "scaling": "every",
    "survival": "nsga2",
    "size_penalty": 0.5,
    "weight_probability": 0.5,
    "crossover_probability": 0.4,
    "point_mutation_probability": 0.1,
    "constant_mutation_probability": 0.1,
    "tuning": {"optimizer": "lm", "steps": 3},
}
SMALL = {"population": 50, "generations": 12, "elitism": 2}
METHODS = load_suite("cec2015", settings=SMALL).methods | load_suite("gecco2023", settings=SMALL).methods
METHODS |= {"everything": GP.check(SMALL | EVERYTHING), "lexicase": GP.check(SMALL | {"selection": "lexicase"})}
# These are also the methods of tests/formats/searches-1.h5.
METHODS |= pinned(load_suite(ROOT / "tests/formats/searches-1.toml")).methods

GOLDEN = {
    "GP": "5b15f1e3933d0478",
    "3HGP": "38044fc70b0f1ee1",
    "GGP3": "e76bec73f9342a75",
    "GP-L": "054dd11a2ed2ebbd",
    "GPCorLLS": "ce72ef9f3a7447b2",
    "GPLS": "c6d5a4021878710f",
    "everything": "e49c6359a3047f8c",
    "lexicase": "3d30724fe0db1d36",
    "Budget": "9c96668120616a24",
    "Final": "e1ccd6c51a1dffa7",
    "Lexicase": "663b3985b17aaf72",
    "Front": "c24001631b44260d",
    "Economical": "d26ac1e6e6593a56",
    "Variation": "b364ec32a7e2e602",
}
GOLDEN_IN_FLOAT32 = {
    "3HGP": "e528c5874549116b",
    "GPCorLLS": "5a9250526d4d1ef0",
    "GPLS": "2bde459899d70b7b",
    "everything": "5bd69d3dbd889253",
}


def run(name, **settings):
    definition = load_suite("cec2015").problems["f1-100"].model_copy(update={"noise": 0.1})
    method = METHODS[name].model_copy(update=settings)
    row = execute_run(Batch("f1-100", name, method, 7, [3]), prepare("f1-100", definition), 3)
    assert row["status"] == "ok"
    row["history"] = row["history"].tolist()
    del row["seconds"], row["environment"], row["history_evaluations"]
    return row


def digest(row):
    row = {key: value for key, value in row.items() if key != "checkpoints"}  # they depend on a clock
    return sha256(json.dumps(row, sort_keys=True).encode()).hexdigest()[:16]


@pytest.mark.parametrize("name", GOLDEN)
def test_a_seed_gives_the_bits_of_version_1(name):
    """These digests are older than the columns of mean absolute errors."""
    row = {key: value for key, value in run(name).items() if not key.endswith("_mae")}
    assert (METHODS[name].identity(), digest(row)) == (("gp", 1), GOLDEN[name])


@pytest.mark.parametrize("name", GOLDEN_IN_FLOAT32)
def test_a_seed_gives_the_same_bits_in_float32(name):
    """Each of these takes another course than in float64, so float32's rounding shows in it."""
    assert digest(run(name, precision="float32")) == GOLDEN_IN_FLOAT32[name] != digest(run(name))


@pytest.mark.parametrize(("precision", "expected"), [("float64", "215d60c938980e7a"), ("float32", "ebd6bcfb84c10b41")])
def test_a_seed_gives_the_same_bits_when_tuning_on_a_sample(precision, expected):
    tuning = METHODS["everything"].tuning.replaced(rows=30)
    assert digest(run("everything", precision=precision, tuning=tuning)) == expected


@pytest.mark.parametrize(
    ("suite", "expected"),
    [("cec2015", "995f530f8941fc5f"), ("gecco2023", "6a7b0a0b5b745dbe"), ("classic", "17dd7725d0949352")],
)
def test_a_seed_gives_the_same_samples(suite, expected):
    """Targets that come from NumPy's power are left out, as their last bit depends on the machine."""
    samples = sha256()
    for definition in load_suite(suite).problems.values():
        if isinstance(definition, FormulaProblem) and definition.numpy_target != "power":
            for rows in draw(definition, 7).values():
                samples.update(rows.X.tobytes() + rows.y.tobytes())
    assert samples.hexdigest()[:16] == expected
