"""What a formula does where there are no rows: between them, and up to half their range beyond them."""

import math

import numpy as np

from gpbench.algorithms.laws.guard import divisors_of
from gpbench.engine.arrays import Floats, Token
from gpbench.engine.data import Data
from gpbench.engine.tree import Tree
from gpbench.fitting.parameters.waves import FEWEST_PERIODS, waves_of
from gpbench.models.curve import Curve
from gpbench.models.evaluation import outputs_of, predict
from gpbench.models.model import Model, tree_of

_PROBES = 400
_LOOKED_AT = 2000  # rows
_EXTREME = 0.1  # the share of the targets that lie furthest out, among which a pole's nearest row must be
_STRAY = 1.5  # times the targets' range, from their middle; between the rows no law goes further


class Surroundings:
    def __init__(self, X: Floats, y: Floats) -> None:
        step = math.ceil(len(y) / _LOOKED_AT)
        self._X, self._y = X[::step], y[::step]
        random = np.random.default_rng(0)
        first, second = X[random.integers(len(y), size=(2, _PROBES))]
        shares = random.random((_PROBES, 1))
        self.between: Floats = shares * first + (1 - shares) * second
        """Places on lines between two rows, so that columns which go together still do."""
        self.beyond = _stretched(np.vstack([self._X, self.between]), X)
        """The rows and those places, spread over twice the range. A column keeps its sign."""

    def has_unseen_pole(self, tokens: list[Token]) -> bool:
        """Whether it divides by something that is 0 within the rows' range, though no target there stands out."""
        distances = np.abs(self._y - np.median(self._y))
        extreme = np.sort(distances)[-1 - int(_EXTREME * len(distances))]
        for divisor in _divisors(tokens, np.vstack([self._X, self.between])):
            if _passes_zero(divisor) and distances[np.abs(divisor[: len(self._y)]).argmin()] < extreme:
                return True
        return False

    def is_tame(self, tokens: list[Token]) -> bool:
        """Whether it is defined and has no pole beyond the rows, and keeps near the targets between them."""
        tree, middle = Tree(tokens), (self._y.max() + self._y.min()) / 2
        if not (np.abs(predict(tree, self.between) - middle) <= _STRAY * np.ptp(self._y)).all():
            return False
        return bool(np.isfinite(predict(tree, self.beyond)).all()) and not any(
            map(_passes_zero, _divisors(tokens, self.beyond))
        )

    def without_needless_abs(self, model: Model) -> Model:
        """A search guards its roots and logarithms against columns that change sign, which these do not."""
        tree = tree_of(model)
        tokens = tree.tokens()
        guards = [place for place, token in enumerate(tokens) if token == "abs"]
        needless = {place for place in guards if (predict(tree.subtree(place - 1), self.beyond) >= 0).all()}
        return Model(Tree([token for place, token in enumerate(tokens) if place not in needless]), model.variables)

    def has_unrepeated_wave(self, curve: Curve, values: Floats) -> bool:
        """A wave with a free frequency or phase can imitate any bend, so it must be seen to repeat."""
        for wave in waves_of(curve):
            angles = predict(wave.argument.tree(values.tolist()), self._X)
            if wave.argument.places and not np.ptp(angles) >= FEWEST_PERIODS * math.tau:
                return True
        return False


def _stretched(places: Floats, X: Floats) -> Floats:
    low, high = X.min(axis=0), X.max(axis=0)
    half = (high - low) / 2
    least = np.where(low >= 0, np.maximum(low - half, low / 2), low - half)
    greatest = np.where(high <= 0, np.minimum(high + half, high / 2), high + half)
    shares = (places - low) / np.where(half > 0, 2 * half, 1)
    return np.asarray(least + shares * (greatest - least))


def _divisors(tokens: list[Token], X: Floats) -> Floats:
    tree = Tree(tokens)
    return outputs_of([tree.subtree(place) for place in divisors_of(tokens)], Data(X))


def _passes_zero(values: Floats) -> bool:
    return bool((values < 0).any() and (values > 0).any())
