"""Random values for a parameter, of the sizes that its place in the formula suggests."""

from dataclasses import replace

import numpy as np

from gpbench.engine.arrays import Floats
from gpbench.fitting.parameters.points import Points
from gpbench.models.curve import Curve, operations
from gpbench.search import numeric

_GUESSES = 3000  # a round
_SUITED = 0.7  # the share of them that suit the columns which the parameter meets
_POSITIVE = 0.7  # the share that are positive, as most constants of a written law are
_DIRECT = 4  # nodes; in operands no larger, the operation itself tells what the parameter is
_LOG_TEN = 2.302585092994046


def inputs_of(curve: Curve) -> list[int]:
    return sorted({token for token in curve.tokens if isinstance(token, int) and token < curve.width})


def guesses_for(curve: Curve, parameter: int, points: Points, random: np.random.Generator) -> Floats:
    """A mixture: values that suit what the parameter meets, values near 1, the target's size, and any size at all."""

    def signs() -> Floats:
        return np.where(random.random(_GUESSES) < _POSITIVE, 1.0, -1.0)

    def decades(low: float, high: float) -> Floats:
        # The engine's exp has the same bits on every CPU, and NumPy's has not.
        return signs() * numeric.apply("exp", _LOG_TEN * (low + (high - low) * random.random(_GUESSES)))

    def mixed(pools: list[Floats]) -> Floats:
        return np.array(pools)[random.integers(len(pools), size=_GUESSES), np.arange(_GUESSES)]

    suited = []
    for operation, column in _partners(curve, parameter):
        values = points.X[:, column]
        span = random.choice([np.ptp(values), np.median(np.abs(values))], _GUESSES)
        place = random.choice(values, _GUESSES) * signs()
        rate, width = decades(-1, 2.7) / span, span * decades(-2.5, 2)
        pools = {"mul": [rate, rate, rate, width], "div": [width], "add": [place, width], "sub": [place, place, width]}
        suited += pools.get(operation, [place, rate, width, width * width, decades(-1, 1)])
    general = [decades(-1, 1), decades(-1, 1)]
    if not _is_in_a_wave(curve, parameter):  # there, a huge number would only find an alias
        general += [np.abs(points.y).max() * decades(-2, 1), decades(-12, 12)]
        if sizes := [np.abs(points.X[:, column]).max() for column in inputs_of(curve)]:
            log_powers = numeric.apply("log", random.choice(sizes, _GUESSES)) * random.integers(-3, 4, _GUESSES)
            general.append(numeric.apply("exp", log_powers) * decades(-2, 2))
    drawn = np.where(random.random(_GUESSES) < _SUITED, mixed(suited or general), mixed(general))
    drawn = np.nan_to_num(drawn, nan=1, posinf=1, neginf=-1)
    return _within(drawn, *curve.bounds[parameter], random) if parameter in curve.bounds else drawn


def _within(drawn: Floats, low: float, high: float, random: np.random.Generator) -> Floats:
    """A value out of bounds is drawn again evenly between them, or is mirrored in the only one."""
    if np.isfinite(high - low):
        others = low + (high - low) * random.random(len(drawn))
    else:
        others = 2 * np.clip(drawn, low, high) - drawn
    return np.where((low <= drawn) & (drawn <= high), drawn, others)


def _is_in_a_wave(curve: Curve, parameter: int) -> bool:
    waves = [(start, end) for start, end, _ in operations(curve.tokens) if curve.tokens[end] in ("sin", "cos", "tan")]
    places = [place for place, k in curve.places.items() if k == parameter]
    return any(start <= place < end for place in places for start, end in waves)


def _partners(curve: Curve, parameter: int) -> list[tuple[str, int]]:
    """The inputs in the smallest subtree that has both the parameter and an input, and what joins them there."""
    place = next((i for i, k in curve.places.items() if k == parameter), -1)
    for start, end, _ in operations(curve.tokens):
        if start <= place <= end and (inputs := inputs_of(replace(curve, tokens=curve.tokens[start:end]))):
            operation = str(curve.tokens[end])
            if operation == "pow" or end - start > _DIRECT:
                joins = ["any"]
            elif end - start > 2:
                joins = [operation, "any"]
            else:
                joins = [operation]
            return [(join, column) for column in inputs for join in joins]
    return []
