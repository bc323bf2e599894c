"""An objective's compiled parts: a scorer and its tuners for each thread of the crew."""

import time
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from gpbench.engine import objective as engine
from gpbench.engine.arrays import Floats, Roots
from gpbench.engine.tuning.descent import GradientDescent
from gpbench.engine.tuning.levenberg import LevenbergMarquardt
from gpbench.engine.tuning.tape import Tape
from gpbench.engine.tuning.tuner import Tuner
from gpbench.search.internal.crew import Crew
from gpbench.search.run_settings import Tuning


class Scorer:
    """One thread's."""

    def __init__(self, objective: engine.Objective) -> None:
        self.engine = objective
        self._tuners: dict[Tuning, Tuner] = {}

    @cached_property
    def tape(self) -> Tape:
        return Tape(self.engine)

    def tuner(self, tuning: Tuning) -> Tuner:
        if (tuner := self._tuners.get(tuning)) is None:
            tuner = self._tuners[tuning] = (
                LevenbergMarquardt(self.tape, tuning.steps)
                if tuning.optimizer == "lm"
                else GradientDescent(self.tape, tuning.steps, tuning.rate)
            )
        return tuner


class Scorers:
    def __init__(self, make: Callable[[], engine.Objective], crew: Crew) -> None:
        self._make, self._crew = make, crew
        self.own = Scorer(make())
        self._all = [self.own]

    def score(self, roots: Roots) -> Floats:
        return self.own.engine.score(roots, self._evaluate if self._crew.size > 1 else None)

    def tune(self, roots: Roots, tuning: Tuning, budget: int, deadline: float) -> tuple[Roots, Floats, int]:
        """The deadline is on the crew's clock."""
        tuner = self.own.tuner(tuning)
        if self._crew.size > 1 and len(self._team(roots, 8 * tuning.steps)) > 1:
            self.score(roots)
            waiting = tuner.untuned(roots)
            team = self._team(waiting, 8 * tuning.steps)
            # The largest first, dealt in turn, since a tree's cost grows with the square of its size.
            waiting = waiting[np.argsort(-self.own.engine.machine.forest.sizes(waiting), kind="stable")]
            shares = [waiting[i :: len(team)].copy() for i in range(len(team))]
            seconds = (deadline - self._crew.clock()) / len(team)
            pairs = zip(team, shares, strict=True)
            tasks = [partial(_rehearse, scorer.tuner(tuning), share, budget, seconds) for scorer, share in pairs]
            for share, rehearsal in zip(shares, self._crew.share(tasks), strict=True):
                tuner.learn(share, rehearsal)
        return tuner.tune(roots, budget, deadline - self._crew.lent)

    def _evaluate(self, roots: Roots) -> Floats:
        # Sharing leaves a new tree about a tenth of its nodes to compute.
        team = self._team(roots, 0.1)
        if len(team) == 1:
            return self.own.engine.evaluate(roots)
        shares = [roots[i :: len(team)].copy() for i in range(len(team))]
        tasks = [partial(scorer.engine.evaluate, share) for scorer, share in zip(team, shares, strict=True)]
        fitness = np.empty(len(roots))
        for i, values in enumerate(self._crew.share(tasks)):
            fitness[i :: len(team)] = values
        return fitness

    def _team(self, roots: Roots, passes: float) -> list[Scorer]:
        machine = self.own.engine.machine
        hands = self._crew.hands(passes * int(machine.forest.sizes(roots).sum()) * machine.data.rows, len(roots))
        self._all += [Scorer(self._make()) for _ in range(hands - len(self._all))]
        return self._all[:hands]


def _rehearse(tuner: Tuner, roots: Roots, budget: int, seconds: float) -> object:
    return tuner.rehearse(roots, budget, time.thread_time() + seconds)
