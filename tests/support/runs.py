import numpy as np

from gpbench.search.internal.attempt import Attempt
from gpbench.search.run_settings import RunSettings

RNG = np.random.default_rng(0)
X = RNG.uniform(0.5, 3, (45, 2))
Y = 3 * X[:, 0] ** 2 + X[:, 1] + RNG.normal(0, 0.3, 45)


def attempt(seed=0, x=X, y=Y, **settings):
    return Attempt(RunSettings.check(settings), x, y, "ab", seed)


def start(seed=0, **settings):
    return attempt(seed, **settings).run


def conduct(algorithm, **settings):
    return attempt(**settings).conduct(algorithm, "rmse", "it")
