"""The forms that anyone would try first on one column, with guesses at the constants that are not linear."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np

from gpbench.engine.arrays import Floats
from gpbench.fitting.parameters.constants import names_for
from gpbench.fitting.parameters.template import with_origin
from gpbench.fitting.parameters.waves import FEWEST_PERIODS
from gpbench.fitting.parameters.written import Written, curve_for
from gpbench.fitting.rows import is_far_from_zero
from gpbench.models.printer import quote
from gpbench.search import numeric

_LETTERS = "abcd"
_EXPONENTS = (-3, -2, -1, -0.5, 0.25, 0.5, 1, 1.5, 2, 3, 5)
_CENTRES, _SIZES = 15, 9  # guesses at a place among the rows, and at a rate or a width
_MOST_PERIODS = 100  # that are tried; a faster wave is left to the search
_PERIOD_STEP = 0.25  # a guess that is further off is out of phase at one end of the rows


class Plain(NamedTuple):
    formula: Written  # without values
    guesses: Floats  # a row for each
    is_line: bool
    chances: float  # how many such forms of other places or frequencies the rows could tell apart


class _Shape(NamedTuple):
    """In the template, x is the column, and u is the column from a round origin if it lies far from zero."""

    template: str
    guesses: dict[str, Sequence[float]] = {}  # noqa: RUF012
    bounds: dict[str, tuple[float, float]] = {}  # noqa: RUF012
    chances: float = 1


_LINES = (_Shape("a + b*u"), _Shape("a*x"))


def constant(variables: Sequence[str], taken: Sequence[str]) -> Plain:
    return _plain(_Shape("a"), {}, variables, taken)._replace(is_line=True)


def plain_forms(column: int, X: Floats, variables: Sequence[str], taken: Sequence[str]) -> Iterator[Plain]:
    """No constant gets the name of a variable, or one of those that are `taken`."""
    values, name = np.unique(X[:, column]), quote(variables[column])
    is_far = is_far_from_zero(values)
    spellings = {"x": name, "u": with_origin(name, variables[column], values) if is_far else name}
    shapes = [*_LINES, *_curves(values)] if len(values) > 2 else _LINES
    if not is_far and len(values) > 2:
        shapes = [*shapes, *_from_zero(values)]
    for shape in shapes:
        yield _plain(shape, spellings, variables, taken)._replace(is_line=shape in _LINES)


def _curves(values: Floats) -> Iterator[_Shape]:
    """Those whose shape does not depend on where the column's zero lies."""
    low, high, span = float(values[0]), float(values[-1]), float(np.ptp(values))
    gap, rates = float(np.median(np.diff(values))), _rates(values)
    centres = np.quantile(values, np.linspace(0, 1, _CENTRES)).tolist()
    yield _Shape("a + b*u + c*u**2")
    yield _Shape("a + b*u + c*u**2 + d*u**3")
    yield _Shape("a*exp(b*u)", {"b": rates})
    yield _Shape("a + b*exp(c*u)", {"c": rates})
    yield _Shape("a/(1 + exp(-b*(x - c)))", {"b": rates, "c": centres}, {"c": (low, high)})
    # A peak lies among the rows, and is wide enough to be on more than one.
    widths, chances = _spread(gap, span / 2), math.sqrt(len(values))
    for peak in ("exp(-((x - b)/c)**2/2)", "1/(1 + ((x - b)/c)**2)"):
        guesses, bounds = {"b": centres, "c": widths}, {"b": (low, high), "c": (gap / 2, span)}
        yield _Shape(f"a*{peak}".replace("*1/", "/"), guesses, bounds, chances)
        yield _Shape(f"a*{peak} + d".replace("*1/", "/"), guesses, bounds, chances)
    most = min(span / gap / 2, _MOST_PERIODS)  # the Nyquist limit
    if most > FEWEST_PERIODS:
        frequencies = (np.arange(FEWEST_PERIODS, most, _PERIOD_STEP) * math.tau / span).tolist()
        guesses = {"c": frequencies, "d": [0, math.pi / 4, math.pi / 2, -math.pi / 4]}
        bounds = {"c": (frequencies[0], most * math.tau / span)}
        yield _Shape("a + b*sin(c*u + d)", guesses, bounds, most)


def _from_zero(values: Floats) -> Iterator[_Shape]:
    """Those for which the column's zero has a meaning. They are not finite where it is negative."""
    if values[0] < 0:
        return
    high, positive = float(values[-1]), (0, math.inf)
    halves = _spread(float(values[values > 0][0]) / 3, 10 * high)
    yield _Shape("a*x**b", {"b": _EXPONENTS})
    yield _Shape("a + b*x**c", {"c": _EXPONENTS})
    yield _Shape("a + b*log(x)")
    yield _Shape("a*x/(b + x)", {"b": halves}, {"b": positive})
    yield _Shape("a*(1 - exp(-b*x))", {"b": [1 / half for half in halves]}, {"b": positive})


def _rates(values: Floats) -> list[float]:
    """From one that hardly bends over all the rows, to one that acts within a small part of most of them."""
    middle = float(np.ptp(np.quantile(values, [0.25, 0.75])))
    sizes = _spread(0.3 / float(np.ptp(values)), 15 / middle)
    return [*sizes, *(-size for size in sizes)]


def _spread(low: float, high: float) -> list[float]:
    """Evenly over the logarithm, by the engine's functions, which have the same bits on every CPU."""
    logs = np.linspace(0, numeric.apply("log", high / low), _SIZES)
    return [low * factor for factor in numeric.apply("exp", logs).tolist()]


def _plain(shape: _Shape, spellings: dict[str, str], variables: Sequence[str], taken: Sequence[str]) -> Plain:
    letters = [letter for letter in _LETTERS if re.search(rf"\b{letter}\b", shape.template)]
    names = names_for(len(letters), [*variables, *taken])
    spellings = spellings | dict(zip(letters, names, strict=True))
    template = re.sub(r"\b[a-z]\b", lambda letter: spellings[letter[0]], shape.template)
    bounds = {letters.index(letter): limits for letter, limits in shape.bounds.items()}
    curve = replace(curve_for(template, variables, names), bounds=bounds)
    guesses = np.array([*product(*(shape.guesses.get(letter, [0.0]) for letter in letters))], dtype=float)
    return Plain(Written(template, variables, names, curve, np.empty(0)), guesses, False, shape.chances)
