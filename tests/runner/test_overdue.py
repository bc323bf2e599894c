from pathlib import Path
from types import SimpleNamespace

import pytest
from conftest import cli

import gpbench
from gpbench.algorithms.gp.evolution import GP
from gpbench.runner import overdue

SLOW_SECOND_RUN = """import time
from pathlib import Path
from gpbench import search

@search.algorithm(version=1)
def slow(run):
    with open("started", "a") as file:
        file.write("x")
    if Path("started").read_text() == "xx":  # until the study has named this run
        for _ in range(600):
            if Path("s.h5.overdue.json").exists() and "[1]" in Path("s.h5.overdue.json").read_text():
                break
            time.sleep(0.05)
    return run.space().variables()[0]
"""


def flight(seconds, time_limit=None):
    batch = SimpleNamespace(problem="f4-20", method="A", settings=GP(time_limit=time_limit))
    return SimpleNamespace(batch=batch, runs=[7], seconds=seconds)


@pytest.mark.parametrize(
    ("seconds", "longest", "time_limit", "is_named"),
    [(20, 0, None, False), (40, 0, None, True), (90, 10, None, False), (110, 10, None, True), (170, 0, 60, False)],
)
def test_a_run_is_overdue_by_its_methods_own_measure(seconds, longest, time_limit, is_named):
    watch = overdue.Watch(Path("s.h5"))
    watch.note_finished([{"method": "A", "seconds": longest}, {"method": "B", "seconds": 500}])
    watch.look_at([flight(seconds, time_limit)])
    assert bool(overdue.last_seen(Path("s.h5"))) == is_named


def test_a_study_names_the_run_that_hangs_and_leaves_no_trace_once_it_ends(monkeypatch, caplog):
    monkeypatch.setattr(overdue, "PATIENCE", 0.2)
    monkeypatch.setattr(overdue, "_SAVE_SECONDS", 0)
    monkeypatch.setattr(overdue, "_REMINDER", 0)
    Path("slow.py").write_text(SLOW_SECOND_RUN)
    Path("s.toml").write_text('runs = 3\n[methods.Slow]\nalgorithm = "slow.py:slow"\n[problems.f4-20]')
    gpbench.run("s.toml", out="s.h5", jobs=1)
    assert "Slow on f4-20, run 1, has been going" in caplog.text
    assert not Path("s.h5.overdue.json").exists()


def test_status_names_a_run_that_was_overdue_and_is_still_missing(tiny):
    results = gpbench.run(gpbench.load_suite(tiny, runs=1), jobs=1)
    overdue.Watch(results).look_at([flight(75)])
    assert "Overdue: A on f4-20, run 7" in cli("status", results).stdout
