import numpy as np
import oracle
import pytest

from gpbench import GpbenchError
from gpbench.engine import definitions as engine
from gpbench.engine.forest import Forest
from gpbench.engine.kernels import arity
from gpbench.engine.objective import Objective
from gpbench.engine.tree import Tree
from gpbench.engine.tuning.tape import Tape
from gpbench.models.definitions import define, formula_of, written_out
from gpbench.models.parser import parse
from gpbench.models.printer import to_text

FORMULAS = {
    "bump": "gauss(a - b) + 0.5 * a",
    "gauss": "exp(-a*a)",
    "hypot": "sqrt(a**2 + b**2 + 1)",
    "same": "a",
    "second": "sin(b)",
}


def random_tokens(rng, functions, depth):
    if depth == 0 or rng.random() < 0.1:
        return [float(rng.uniform(-2, 2))] if rng.random() < 0.4 else [int(rng.integers(2))]
    token = functions[rng.integers(len(functions))]
    return [*(t for _ in range(arity(token)) for t in random_tokens(rng, functions, depth - 1)), token]


@pytest.mark.parametrize("rows", [1, 9, 64, 65, 300])
def test_a_defined_primitive_has_the_bits_of_its_formula(rows):
    rng = np.random.default_rng(rows)
    functions = ["add", "mul", *define(FORMULAS).values()]
    trees = [Tree(random_tokens(rng, functions, 4)) for _ in range(100)]
    machine = oracle.machine(rng.normal(size=(rows, 2)))
    found, expected = (machine.outputs(machine.forest.add(each)) for each in (trees, map(written_out, trees)))
    assert found.tobytes() == expected.tobytes()


@pytest.mark.parametrize("rows", [5, 150])
def test_gradients_reach_the_trees_constants_and_not_the_formulas(rows):
    rng = np.random.default_rng(rows)
    functions = ["add", "mul", *define(FORMULAS).values()]
    X, y = rng.normal(size=(rows, 2)), rng.normal(size=rows)
    objective = Objective(oracle.machine(X, y))
    for _ in range(40):
        tokens, expected = random_tokens(rng, functions, 3), []
        for i in (i for i, token in enumerate(tokens) if isinstance(token, float)):
            # A third column stands in for the constant, so the complex step reaches every copy of it.
            flat = written_out(Tree([*tokens[:i], 2, *tokens[i + 1 :]])).tokens()
            nudged = np.column_stack([X, np.full(rows, tokens[i] + 1e-100j)])
            expected.append(oracle.fitness(oracle.evaluate(flat, nudged), y).imag * 1e100)
        found = Tape(objective).gradient(objective.machine.forest.add([Tree(tokens)])[0])
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


def test_it_is_one_node_until_it_is_written_out():
    tokens = define(FORMULAS)
    tree = parse("bump(x, 2)", ["x"], tokens)[0]
    assert (len(tree), tree.depth, to_text(tree, ["x"])) == (3, 1, "bump(x, 2.0)")
    assert to_text(written_out(tree), ["x"]) == "exp((-1.0) * (x - 2.0) * (x - 2.0)) + 0.5 * x"
    assert define({"bump": formula_of(tokens["bump"])})["bump"] == tokens["bump"]


def test_one_name_may_mean_two_things():
    machine = oracle.machine(np.array([[3.0]]))
    trees = [Tree([0, define({"f": text})["f"]]) for text in ("a + 1", "2 * a", "a+1.0")]
    assert machine.outputs(machine.forest.add(trees)).ravel().tolist() == [4, 6, 4]


@pytest.mark.parametrize(
    ("formulas", "message"),
    [
        ({"f": "a + x"}, "^f: .*unknown variable 'x'"),
        ({"f": "2"}, "no argument"),
        ({"f": "f(a)"}, "defined by itself"),
        ({"f": "g(a)", "g": "f(a)"}, "defined by itself"),
        ({"f": "a * a", "g": "f(a, b)"}, "f takes one argument"),
        ({"Sin": "a"}, "built-in"),
        ({"f(a)": "a"}, "a name has"),
        ({"f": "a**60"}, "119 nodes"),
        ({f"f{i}": f"f{i + 1}(a)" for i in range(999)}, "at most"),
    ],
)
def test_bad_definitions_are_refused(formulas, message):
    with pytest.raises(GpbenchError, match=message):
        define(formulas)


def test_what_is_too_large_to_write_out_is_refused():
    with pytest.raises(GpbenchError, match="passes 100,000 nodes"):
        written_out(Tree([0, *[define(FORMULAS)["gauss"]] * 60]))


def test_the_engine_knows_how_large_a_tree_is_written_out():
    rng = np.random.default_rng(0)
    forest = Forest(2)
    for _ in range(100):
        tree = Tree(random_tokens(rng, ["add", "sin", *define(FORMULAS).values()], 4))
        roots, size, depth = forest.add([tree]), len(written_out(tree)), written_out(tree).depth
        limits = [(size, depth), (size - 1, depth), (size, depth - 1)]
        assert [engine.written_within(forest, roots, *pair)[0] for pair in limits] == [True, False, False]


def test_the_engine_checks_a_definition():
    nested = Tree([0, define(FORMULAS)["gauss"]])
    for count, formula in [
        (0, Tree([1.0])),
        (3, Tree([2])),
        (1, Tree([1])),
        (1, Tree([0, *["sin"] * 100])),
        (1, nested),
    ]:
        with pytest.raises(ValueError, match="a definition"):
            engine.define("bad", count, formula)
