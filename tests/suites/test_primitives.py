from pathlib import Path

import numpy as np
import pytest

import gpbench
from gpbench import GpbenchError, Model, load_suite, read_results
from gpbench.engine.kernels import ARITIES
from gpbench.models.model import tree_of
from gpbench.runner.verify import verify
from gpbench.search.internal.attempt import Attempt
from gpbench.search.run_settings import RunSettings

SUITE = """
runs = 2
[primitives]
Bump = "gauss(a - b)"
gauss = "exp(-a*a)"
[gp]
population = 40
generations = 4
[methods.Plain]
[methods.Bumps]
functions = ["add", "mul", "bump"]
tuning = { optimizer = "lm", steps = 8 }
[problems.bell]
formula = "exp(-square(x - 0.3))"
variables = ["x"]
train = { range = [-2, 2], points = 30 }
test = { range = [-2, 2], points = 30 }
"""
X = np.linspace(-2, 2, 20)[:, None]


def suite(text=SUITE):
    Path("own.toml").write_text(text)
    return "own.toml"


def test_a_method_stores_the_definitions_that_it_uses():
    methods = load_suite(suite()).record().methods
    assert methods["Plain"].settings["primitives"] == {}
    assert methods["Bumps"].settings["primitives"] == {"Bump": "exp((-1.0) * (a - b) * (a - b))"}
    assert methods["Bumps"].restore().functions == ("add", "mul", "Bump")


def test_a_study_repeats_without_its_suite_and_notices_a_changed_definition():
    stored = gpbench.run(suite(), jobs=1)
    runs = read_results(stored).query("method == 'Bumps'")
    assert (runs["test_rmse"] < 1e-6).all()
    for text, size in zip(runs["model"], runs["size"], strict=True):
        model = Model.parse(text)
        assert model.size > size
        assert {token for token in tree_of(model).tokens() if isinstance(token, str)} <= ARITIES.keys()
    with pytest.raises(GpbenchError, match=r"primitives\.Bump is"):
        gpbench.run(suite(SUITE.replace("-a*a", "-a*a/2")))
    Path("own.toml").unlink()
    findings = verify(stored, 4)
    assert (findings.faults, findings.repeated) == ([], 4)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("-a*a", "-x*x", "own.toml: primitives: .*gauss: .*unknown variable 'x'"),
        ('"exp(-a*a)"', "3", "primitives.gauss: should be a valid string"),
        ('"bump"', '"bumb"', "did you mean 'Bump'"),
    ],
)
def test_mistakes_are_named(old, new, message):
    with pytest.raises(GpbenchError, match=message):
        load_suite(suite(SUITE.replace(old, new)))


def test_the_steps_know_a_defined_primitive_by_its_name():
    run = Attempt(RunSettings(primitives={"twice": "2 * a"}), X, X[:, 0] * 3, ["x"], 0).run
    space = run.space(functions=["twice"])
    tree = space.parse("twice(x)")
    assert (tree.nodes, str(tree)) == ([0, "twice"], "twice(x)")
    assert tree == tree.parse(str(tree)) == space.apply("twice", space.variables())[0]
    assert tree in list(space.neighbours(space.variables()))
    np.testing.assert_allclose(run.objective().fit([tree]).tree.outputs(), X[:, 0] * 3, atol=1e-12)


def test_no_step_makes_a_tree_too_large_to_write_out():
    settings = RunSettings(primitives={"ninth": "a**9", "half": "a / 2"}, functions=("ninth", "half"), max_depth=30)
    space = Attempt(settings, X, X[:, 0], ["x"], 0).run.space(initial_depth=(2, 9))
    assert space.allows(space.parse(["ninth(" * n + "x" + ")" * n for n in (3, 4)])).tolist() == [True, False]
    trees = space.ramped(100)
    for batch in (
        trees,
        space.crossover(trees, trees[::-1]),
        space.mutate(trees),
        space.mutate_points(trees),
        space.replace(trees, [0] * 100, trees),
        space.neighbours(trees),
    ):
        assert max(tree.nodes.count("ninth") for tree in batch) == 3
