"""A user's algorithm that is built on the default search."""

import json
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT, cli

from gpbench import GpbenchError, GPRegressor, Model

EXAMPLE = ROOT / "examples/own_stage.py"
X = np.random.default_rng(0).uniform(1, 4, (120, 2))
OWN = """
from gpbench import search
from gpbench.algorithms import laws

@search.algorithm(version=1)
def same(run):
    return laws.find_law(run)

@search.algorithm(version=1)
def spy(run, file):
    open(file, "w").write(repr((run.rows.weights[:2].tolist(), [*map(str, run.starts)], run.dimensions.target)))
    return laws.find_law(run, stages=[stage for stage in laws.STAGES if stage.__name__ == "groups"])
"""


def test_the_examples_stage_finds_a_fast_wave_and_is_short():
    y = 2 * X[:, 0] + np.sin(57.3 * X[:, 1] + 1)
    fitted = GPRegressor(settings={"algorithm": f"{EXAMPLE}:with_waves"}, random_state=0).fit(X, y)
    np.testing.assert_allclose(fitted.predict(2 * X), 4 * X[:, 0] + np.sin(114.6 * X[:, 1] + 1), atol=1e-7)
    assert len(EXAMPLE.read_text().splitlines()) < 30


@pytest.mark.parametrize("loss", [None, "huber"])
def test_with_the_same_stages_it_is_the_default_to_the_bit(loss):
    Path("own.py").write_text(OWN)
    y = X[:, 0] / (1 + X[:, 1]) + np.random.default_rng(1).normal(0, 0.02, len(X))
    default, own = (
        GPRegressor(settings=settings, loss=loss, max_evaluations=20_000, random_state=0).fit(X, y).model_
        for settings in (None, {"algorithm": "own.py:same"})
    )
    assert str(own) == str(default)


def test_fit_hands_it_weights_starts_and_dimensions():
    Path("own.py").write_text(OWN)
    rows = [f"{a},{b},{3 * a / b},{weight}" for (a, b), weight in zip(X[:20], np.resize([1, 4], 20), strict=True)]
    Path("t.csv").write_text("\n".join(["d,t,v,w", *rows]))
    options = ["--weights", "w", "--start", "2*d", "--units", "d=m, t=s, v=m/s", "--set", "params.file=seen"]
    cli("fit", "t.csv", "--target", "v", "--set", "algorithm=own.py:spy", *options)
    seen = Path("seen").read_text()
    assert "['2 * d']" in seen.replace("2.0", "2")
    assert "Fraction(-1, 1)" in seen
    first, second = json.loads(seen[1 : seen.index("]") + 1])
    assert second == 4 * first
    assert Model.load("model.json").predict([[2, 3]]) == pytest.approx(2)


def test_another_built_in_algorithm_is_not_named_that_way():
    with pytest.raises(GpbenchError, match=r"file\.py:name"):
        GPRegressor(settings={"algorithm": "gp"}).fit(X, X[:, 0])
