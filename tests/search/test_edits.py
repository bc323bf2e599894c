"""The compiled step of edits, against NumPy."""

import os
import subprocess
import sys

import numpy as np
import oracle
import pytest

from gpbench import GpbenchError
from gpbench.engine.kernels import AVAILABLE_SIMD
from gpbench.search import Episode
from gpbench.search.internal.attempt import Attempt
from gpbench.search.run_settings import RunSettings

ALL = [*oracle.FUNCTIONS]
USUAL = ["add", "sub", "mul", "div", "square", "sqrt", "pow", "abs", "exp", "log", "sin", "cos"]


def run_on(X, y, functions=USUAL, threads=1, seed=0, **settings):
    checked = RunSettings.check({"functions": functions, **settings})
    return Attempt(checked, X, y, [f"x{i}" for i in range(X.shape[1])], seed, threads).run


def table(seed, rows=37, low=-2):
    rng = np.random.default_rng(seed)
    return rng, rng.uniform(low, 3, (rows, 3))


def error_of(tree, X, y, weights=1):
    residuals = oracle.evaluate(tree.nodes, X) - y
    return np.sqrt(np.sum(weights * residuals**2) / np.sum(weights * y**2))


@pytest.mark.parametrize("low", [-2, 0.2])
def test_a_tree_that_is_read_and_written_keeps_its_values(low):
    rng, X = table(0, low=low)
    checked = 0
    for _ in range(250):
        tokens = oracle.random_tokens(rng, ALL, depth=4)
        y = oracle.evaluate(tokens, X)
        nudged = oracle.evaluate(tokens, X * (1 + 1e-12))
        if not (np.isfinite(y).all() and 1e-6 < np.ptp(y) < 1e6 and np.allclose(y, nudged, rtol=1e-9)):
            continue
        run = run_on(X, y, ALL)
        [drafts] = run.edit([Episode(run.rows, run.space().build([tokens]), effort=0, grows=False)])
        if not drafts:  # a protected function was needed on some row, and is read as the plain one
            assert {"pdiv", "plog", "pow"} & {*tokens}
            continue
        assert error_of(drafts[0].tree, X, y) < 1e-7, (tokens, drafts[0].tree)
        checked += 1
    assert checked > 80


@pytest.mark.parametrize("functions", [USUAL, ALL, ["add", "mul", "pdiv"], ["sub", "mul", "inv", "psqrt", "plog"]])
def test_every_draft_has_the_error_that_it_reports_and_keeps_to_the_space(functions):
    count = 0
    for seed in range(8):
        rng, X = table(seed, low=-2 if seed % 2 else 0.2)
        y, weights = np.sin(X[:, 0] * X[:, 1]) / (X[:, 2] + 4) + rng.normal(0, 0.01, len(X)), rng.uniform(0, 2, len(X))
        run = run_on(X, y, functions, seed=seed, max_length=30)
        [drafts] = run.edit([Episode(run.rows.with_weights(weights), effort=3000, price=0.01)])
        for draft in drafts:
            assert draft.error == pytest.approx(error_of(draft.tree, X, y, weights), rel=1e-6), draft.tree
            assert len(draft.tree) <= 30
            assert {node for node in draft.tree.nodes if isinstance(node, str)} <= {*functions}
        assert [draft.error for draft in drafts] == sorted((draft.error for draft in drafts), reverse=True)
        count += len(drafts)
    assert count > 30


def test_tuning_reaches_least_squares_and_the_left_out_error_is_that_of_refitting():
    rng, X = table(1)
    y = 2 * X[:, 0] - X[:, 1] + 5 + rng.normal(size=len(X))
    run, design = run_on(X, y), np.column_stack([X[:, :2], np.ones(len(X))])
    [[draft]] = run.edit([Episode(run.rows, run.space().parse("x0 + x1 + 1"), effort=0)])
    np.testing.assert_allclose(oracle.evaluate(draft.tree.nodes, X), design @ np.linalg.lstsq(design, y)[0])
    others = [np.arange(len(X)) != row for row in range(len(X))]
    misses = [y[row] - design[row] @ np.linalg.lstsq(design[rest], y[rest])[0] for row, rest in enumerate(others)]
    assert draft.left_out_error == pytest.approx(np.linalg.norm(misses) / np.linalg.norm(y))
    assert draft.free == 3


def test_an_episode_that_does_not_grow_takes_out_what_is_not_needed():
    _, X = table(2, low=0.5)
    run = run_on(X, X[:, 0] * (X[:, 1] + X[:, 2]) ** 2)
    start = run.space().parse("1.1*x0*x1**2.05 + 2*x0*x1*x2 + x0*x2*x2 + 0.01*sin(x1)")
    [drafts] = run.edit([Episode(run.rows, start, most_free=9, grows=False)])
    assert drafts[-1].is_exact
    assert drafts[-1].free <= 1
    assert "sin" not in drafts[-1].tree.nodes


def test_edits_keep_to_their_columns_and_build_on_parts():
    _, X = table(3, low=0.5)
    run = run_on(X, np.exp(-0.37 * (X[:, 0] ** 3 + X[:, 1]) / (X[:, 0] + X[:, 1] ** 2)))
    part = run.space().parse("(x0**3 + x1) / (x0 + x1**2)")
    without, helped = run.edit([Episode(run.rows, columns=[2], parts=parts, effort=3000) for parts in ((), part)])
    assert {node for draft in without for node in draft.tree.nodes if isinstance(node, int)} <= {2}
    assert helped[-1].is_exact


def test_a_tame_episode_has_no_pole_between_its_rows():
    _, X = table(4)
    run = run_on(X, 1 / X[:, 0])
    start = run.space().parse("1 / x0")
    tame, free = run.edit([Episode(run.rows, start, effort=0, is_tame=is_tame) for is_tame in (True, False)])
    assert (len(tame), len(free)) == (0, 1)


def test_threads_change_nothing_even_where_an_exact_formula_ends_the_batch():
    _, X = table(5)
    found = []
    for threads in (1, 3):
        run = run_on(X, X[:, 0] * np.sin(X[:, 1]), threads=threads)
        episodes = [Episode(run.rows, effort=2000, columns=[0] if i < 4 else None) for i in range(12)]
        found.append(([[draft.tree.nodes for draft in drafts] for drafts in run.edit(episodes)], run.evaluations))
    assert found[0] == found[1]
    assert found[0][0][3]
    assert not found[0][0][-1]


def test_episodes_stay_within_the_evaluations():
    rng, X = table(6)
    run = run_on(X, rng.normal(size=len(X)), max_evaluations=500)
    run.edit([Episode(run.rows)] * 3, 200)
    assert 190 < run.evaluations <= 200
    run.edit([Episode(run.rows.sample(10))] * 3)
    assert 490 < run.evaluations <= 500


@pytest.mark.parametrize("rows", [1, 2, 9])
@pytest.mark.parametrize("size", [0.0, 5e-324, 1e-200, 1.0, 1e150])
def test_no_table_and_no_start_upsets_it(rows, size):
    rng, X = table(rows, rows)
    run = run_on(X * [size, 1, 0], size * X[:, 0], ALL)
    deep, wide = [0, *["sin"] * 900], [0, *[1.5, 1, "mul", 2, "exp", "sub", "add"] * 300]
    starts = run.space().build(
        [deep, wide, [np.nan], [0, 0.0, "div"], *(oracle.random_tokens(rng, ALL) for _ in range(9))]
    )
    for drafts in run.edit([Episode(run.rows, starts, effort=effort, most_free=300) for effort in (0, 1500)]):
        assert all(np.isfinite(draft.error) for draft in drafts)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"columns": [3]}, "columns must be from 0 to 2"),
        ({"columns": [-1]}, "columns"),
        ({"effort": np.inf}, "effort must be"),
        ({"price": 0}, "price must be"),
        ({"most_nats": "many"}, "most_nats must be"),
        ({"most_free": -1}, "most_free"),
    ],
)
def test_a_bad_episode_is_refused(fields, message):
    run = run_on(*np.hsplit(np.ones((5, 4)), [3])[:1], np.ones(5))
    with pytest.raises(GpbenchError, match=message):
        run.edit([Episode(run.rows, **fields)])
    with pytest.raises(GpbenchError, match="list of episodes"):
        run.edit([run.rows])


def test_the_order_in_which_primitives_were_defined_changes_nothing():
    own = 'RunSettings(functions=[*functions, "own"], primitives={"own": "a / (1 + a * a)"})'
    script = EPISODES.replace("RunSettings(functions=functions)", own)
    earlier = "from gpbench.models.definitions import define; define({'other': 'a + 3'})"
    first, second = (subprocess.check_output([sys.executable, "-c", start + script]) for start in ("", earlier))
    assert first == second


EPISODES = """
from hashlib import sha256
from gpbench.engine.random import Random
from gpbench.search import Episode
from gpbench.search.internal.attempt import Attempt
from gpbench.search.run_settings import RunSettings
functions = "add sub mul div square sqrt pow abs exp log sin cos tanh asin atan tan sinh cosh erf log10 min aq".split()
X, y = Random(1).uniform(-1, 3, 45 * 3).reshape(45, 3), Random(2).normal(45)
run = Attempt(RunSettings(functions=functions), X, y + X[:, 0] * X[:, 1], "abc", 3).run
found = run.edit([Episode(run.rows, effort=4000, price=0.004, most_free=12, is_tame=i % 2) for i in range(4)])
found += run.edit([Episode(run.rows, found[0][-1].tree, grows=False)])
facts = [[(draft.tree.nodes, *draft[1:]) for draft in drafts] for drafts in found], run.evaluations
print(sha256(repr(facts).encode()).hexdigest()[:16])
"""


@pytest.mark.parametrize("simd", AVAILABLE_SIMD)
def test_a_seed_gives_the_same_bits_on_every_cpu(simd):
    done = subprocess.run(
        [sys.executable, "-c", EPISODES], env=os.environ | {"GPBENCH_SIMD": simd}, capture_output=True, text=True
    )
    assert done.stdout.strip() == "3d1a20b80df46c81", done.stderr
