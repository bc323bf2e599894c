from pathlib import Path

import pytest
from conftest import ROOT, cli, exported

import gpbench
from gpbench import GpbenchError, load_suite
from gpbench.datasets.problem import prepare
from gpbench.runner.execute import Batch
from gpbench.runner.plan import pinned
from gpbench.runner.worker import execute_batch

SIGNATURES = {
    "selection": "population, count, rng",
    "crossover": "mother, father, rng",
    "mutation": "tree, rng",
    "fitness": "predictions, targets, tree",
}


def write(role, body, settings=""):
    Path("ops.py").write_text(f"import numpy as np\nkept = []\ndef op({SIGNATURES[role]}):\n    {body}\n")
    Path("s.toml").write_text(
        f"runs = 2\n[gp]\npopulation = 30\ngenerations = 5\nelitism = 1\n{settings}\n"
        f'[methods.M]\n{role} = "ops.py:op"\n[problems.f4-20]\n'
    )


def attempt(role, body, settings=""):
    write(role, body, settings)
    suite = pinned(load_suite("s.toml"))
    return execute_batch(Batch("f4-20", "M", suite.methods["M"], 0, [0]), prepare("f4-20", suite.problems["f4-20"]))[0]


@pytest.mark.parametrize(
    ("role", "body", "reason"),
    [
        ("selection", "return [30] * count", "returned the index 30"),
        ("selection", "return [-1] * count", "returned the index -1"),
        ("selection", "return [0.0] * count", "whole-number indices"),
        ("selection", "return [0]", "of shape (1,)"),
        ("selection", "return None", "whole-number indices"),
        ("selection", "population.fitness[0] = 0", "read-only"),
        ("crossover", "return mother, father", "returned tuple, not one Tree"),
        ("crossover", "return mother.replace(10**6, father)", "there is no node"),
        ("crossover", "return mother.replace(0, 'x')", "replace takes a Tree"),
        ("mutation", "return 1 / 0", "raised ZeroDivisionError: division by zero (line 4)"),
        ("mutation", "raise SystemExit(2)", "raised SystemExit"),
        ("mutation", "return tree.parse('z')", "unknown variable 'z'"),
        ("mutation", "while True: tree = tree.replace(0, tree)", "a formula m"),
        ("fitness", "return predictions", "returned ndarray, not one number"),
        ("fitness", "return np.nan", "gave no model a finite fitness"),
        ("fitness", "return -np.inf", "returned minus infinity"),
        ("fitness", "targets[0] = 1", "read-only"),
    ],
)
def test_a_faulty_operator_fails_its_run_by_name(role, body, reason):
    row = attempt(role, body)
    assert row["status"] == "failed"
    assert row["reason"].startswith("ops.py:op ")
    assert reason in row["reason"]


def test_a_python_fitness_can_equal_the_engines():
    own = attempt("fitness", "return np.mean((predictions - targets) ** 2)", 'scaling = "every"')
    assert own["train_mse"] == pytest.approx(own["history"][:, 0].min() ** 2, rel=1e-6)
    assert not own["reproducible"]


def test_selection_sees_errors_that_agree_with_fitness():
    body = (
        "assert np.allclose(np.sqrt((population.errors() ** 2).mean(axis=1)), population.fitness); return [0] * count"
    )
    assert attempt("selection", body)["status"] == attempt("selection", body, 'scaling = "every"')["status"] == "ok"


def test_trees_offer_outputs_and_outlive_their_generation():
    body = "kept.append(tree); assert (tree.parse(str(kept[0])).outputs() == kept[0].outputs()).all(); return kept[0]"
    assert attempt("mutation", body)["status"] == "ok"


def test_a_child_past_a_limit_gives_way_to_its_parent():
    row = attempt("mutation", "return tree.parse('8 / (2 + x*x + y*y)')", "max_depth = 2")
    assert row["depth"] <= 2
    assert attempt("mutation", "return tree.parse('8 / (2 + x*x + y*y)')")["train_mse"] == 0


def test_a_hanging_operator_is_stopped():
    assert "time limit" in attempt("mutation", "while True: pass", "time_limit = 0.05")["reason"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def opp(tree, rng): ...", "did you mean 'opp'"),
        ("def op(tree): ...", r"cannot be called as \(tree, rng\)"),
        ("def op(:", "SyntaxError"),
        ("import no_such_module", "No module named 'no_such_module'"),
    ],
)
def test_code_is_checked_before_anything_runs(source, message):
    write("mutation", "")
    Path("ops.py").write_text(source)
    with pytest.raises(GpbenchError, match=f"methods.M.mutation: .*{message}"):
        gpbench.run("s.toml")
    assert not list(Path().rglob("*.h5"))


def test_edited_code_is_never_mixed_with_old_runs_and_reading_runs_none():
    write("mutation", "return tree")
    path = gpbench.run("s.toml", jobs=1)
    Path("ops.py").write_text(Path("ops.py").read_text() + "open('imported', 'w')\n")
    assert "not repeated" in cli("verify", path, "--rerun", 1, code=4).stdout
    assert not Path("imported").exists()
    assert str(Path.cwd()) not in gpbench.results.store.read(path).study.model_dump_json()
    with pytest.raises(GpbenchError, match="M's mutation code was edited"):
        gpbench.run("s.toml")


def test_the_example_operators_give_the_same_runs_on_any_number_of_workers():
    suite = load_suite(ROOT / "examples/own-operators.toml", runs=2, settings={"generations": 3})
    one, two = (gpbench.run(suite, out=f"{jobs}.h5", jobs=jobs) for jobs in (1, 2))
    assert exported(one) == exported(two)
    assert set(gpbench.read_results(one)["status"]) == {"ok"}
    assert (
        "repeated 16 runs: no differences"
        in cli("verify", one, "--rerun", 99, "--suite", ROOT / "examples/own-operators.toml").stdout
    )


@pytest.mark.parametrize(
    ("role", "result"),
    [("selection", "[0] * count"), ("crossover", "mother"), ("mutation", "tree"), ("fitness", "1.0")],
)
def test_an_operator_can_ask_for_the_run_and_the_generation(role, result, monkeypatch):
    monkeypatch.setitem(SIGNATURES, role, SIGNATURES[role] + ", generation, *, run")
    checks = "kept.append(generation); assert generation == run.generation and len(run.rows) == 20"
    assert attempt(role, f"{checks}; assert generation < 5 or {{*kept}} >= {{1, 4}}; return {result}")["status"] == "ok"
    assert "KeyError: 3" in attempt(role, f"{{0: 0, 1: 0, 2: 0}}[generation]; return {result}")["reason"]


def test_a_population_gives_its_trees_and_outlives_its_generation():
    checks = "assert [*map(len, kept[0].trees)] == [*kept[0].sizes] and len(kept[0].errors()) == 30"
    assert attempt("selection", f"kept.append(population); {checks}; return [0] * count")["status"] == "ok"
