"""A run's answers at doubling CPU times."""

import json
from pathlib import Path

import gpbench
from gpbench.results import store
from gpbench.runner.verify import verify
from gpbench.search.internal.checkpoints import Checkpoints

# It offers trees at known times, of which the second and the last are worse than what it has.
ALGORITHM = """
import time
from gpbench import search

@search.algorithm(version=1)
def slowly(run):
    started, objective = time.process_time(), run.objective()
    for seconds, formula in (0, "x + 1"), (0.16, "9 * x"), (0.18, "2.9 * x"), (0.33, "3 * x"), (0.55, "x"):
        while time.process_time() < started + seconds:
            pass
        run.offer(run.space().parse([formula]), objective)
"""
SUITE = """
runs = 1
[methods.Slow]
algorithm = "own.py:slowly"
[problems.line]
formula = "3 * x"
variables = ["x"]
train = { points = 20, range = [1, 2] }
test = { points = 20, range = [1, 2] }
"""


def test_a_checkpoint_holds_what_was_there_before_its_time():
    now = [100.0]
    checkpoints = Checkpoints(lambda: now[0])
    held = []
    for seconds, tree in (0.1, "a"), (0.2, "b"), (0.24, "c"), (3.0, "d"), (3.9, "e"), (4.1, "f"):
        now[0] = 100 + seconds
        checkpoints.note(lambda: held[-1:])
        held.append(tree)
    assert checkpoints.held == [(0.125, ["a"]), (0.25, ["c"]), (4, ["e"])]


def test_a_users_algorithm_gets_checkpoints_that_are_scored_judged_and_verified():
    Path("own.py").write_text(ALGORITHM)
    Path("s.toml").write_text(SUITE)
    path = gpbench.run("s.toml", jobs=1)
    results = store.read(path)
    checkpoints = json.loads(results.runs["checkpoints"][0])
    found = [(each["seconds"], each["model"], each["recovered"], each["matched"]) for each in checkpoints]
    assert found == [(0.125, "x + 1", "no", "no"), (0.25, "2.9 * x", "yes", "no"), (0.5, "3 * x", "yes", "yes")]
    assert verify(path).faults == []

    checkpoints[0]["test_rmse"] /= 2
    results.runs.loc[0, "checkpoints"] = json.dumps(checkpoints)
    with store.writing(path) as writer:
        writer.replace(results)
    [fault] = verify(path).faults
    assert "at a checkpoint" in fault
