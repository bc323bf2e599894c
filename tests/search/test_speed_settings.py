"""Threads and float32, from a method's settings down."""

import time
from pathlib import Path

import numpy as np
import pytest

import gpbench
from gpbench import GpbenchError, Model
from gpbench.algorithms.gp.evolution import GP
from gpbench.search.internal import crew, scorers

X = np.random.default_rng(0).uniform(-2, 2, (150, 3))
Y = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + np.random.default_rng(1).normal(0, 0.1, 150)


def found(outcome):
    return [member.model.tokens() for member in (outcome.best, *outcome.champions, *outcome.front)], outcome.evaluations


@pytest.mark.parametrize(
    "method",
    [
        GP.check({"population": 80, "generations": 12} | settings)
        for settings in (
            {},
            {"precision": "float32", "scaling": "every"},
            {"tuning": {"steps": 2}, "max_evaluations": 9000},
            {"tuning": {"optimizer": "lm", "steps": 3}, "fitness": "huber", "survival": "nsga2", "scaling": "every"},
            {"tuning": {"steps": 2}},
            {"tuning": {"optimizer": "lm", "steps": 3, "rows": 50}, "precision": "float32"},
        )
    ],
)
@pytest.mark.parametrize("dealt_from", [1, 5000])
def test_threads_change_no_bit(method, dealt_from, monkeypatch):
    monkeypatch.setattr(scorers, "_WORTH_DEALING", dealt_from)
    monkeypatch.setattr(crew, "_SHARE", 1)
    shared, share = [], crew.Crew.share
    monkeypatch.setattr(crew.Crew, "share", lambda self, tasks: shared.append(len(tasks)) or share(self, tasks))
    assert found(method.solve(X, Y, "abc", 1, threads=3)) == found(method.solve(X, Y, "abc", 1))
    assert max(shared) == 3


def test_the_clock_counts_every_thread():
    def spin():
        started = time.thread_time()
        while time.thread_time() < started + 0.02:
            pass

    team = crew.Crew(3)
    started = team.clock()
    team.share([spin] * 3)
    team.close()
    assert team.clock() - started >= 0.06


@pytest.mark.parametrize("settings", [{}, {"fitness": "mae"}, {"tuning": {"optimizer": "lm"}, "scaling": "every"}])
def test_in_float32_the_winner_is_the_best_champion_in_float64(settings):
    method = GP.check({"population": 100, "generations": 15, "precision": "float32"} | settings)
    outcome = method.solve(X, Y, "abc", 0)
    power = 1 if settings.get("fitness") else 2
    best, *errors = [
        np.mean(np.abs(Model(member.model, "abc").predict(X) - Y) ** power)
        for member in (outcome.best, *outcome.champions)
    ]
    assert best == pytest.approx(min(errors), rel=1e-12)
    assert best < 0.9 * errors[0]


@pytest.mark.parametrize(
    ("inputs", "targets", "message"),
    [
        (X + [0, 1.7e9, 0], Y, "column 'b' varies by only .* standardize = true"),
        (X * [1, 1, 1e25], Y, "column 'c' reaches .* standardize = true"),
        (X, Y * 1e-30, "target reaches .* standardize_target = true"),
    ],
)
def test_data_that_float32_cannot_hold_is_refused_unless_standardised(inputs, targets, message):
    settings = {"population": 20, "generations": 1, "precision": "float32"}
    with pytest.raises(GpbenchError, match=message):
        GP.check(settings).solve(inputs, targets, "abc", 0)
    assert GP.check(settings | {"standardize": True, "standardize_target": True}).solve(inputs, targets, "abc", 0).best


def test_precision_is_part_of_a_runs_identity():
    suite = 'runs = 1\n[methods.A]\npopulation = 20\ngenerations = 2\nprecision = "{}"\n[problems.f4-20]'
    Path("s.toml").write_text(suite.format("float32"))
    gpbench.run("s.toml", jobs=2)
    Path("s.toml").write_text(suite.format("float64"))
    with pytest.raises(GpbenchError, match="precision"):
        gpbench.run("s.toml")
