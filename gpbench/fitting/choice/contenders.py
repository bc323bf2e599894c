"""The forms that compete for a table, each with its price: the logarithm of the prior odds against it."""

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from gpbench.algorithms.laws.pick import is_plane
from gpbench.engine.arrays import Floats, Token
from gpbench.fitting.choice.plain import Plain, constant, plain_forms
from gpbench.fitting.parameters.constants import curve_of
from gpbench.fitting.parameters.points import Points
from gpbench.fitting.parameters.waves import waves_of
from gpbench.fitting.parameters.written import Written
from gpbench.models.curve import Curve
from gpbench.models.model import Model
from gpbench.search import numeric

_MOST_COLUMNS = 4  # on which plain forms are tried; each takes a fifth of a second


class Prices(NamedTuple):
    """In nats. `make benchmarks PARTS=prices` shows how they were chosen."""

    bend: float = 2.0  # for any form but a constant, a line or a plane
    node: float = 1.0  # for each variable and operation of a form that a search found


class Contender(NamedTuple):
    curve: Curve
    guesses: Floats  # a row for each
    formula: Written | None  # if it is a plain form
    is_bent: bool
    nodes: int  # that a search chose
    chances: float  # the logarithm of the number of its like: on other columns, or at other places or frequencies
    knows_units: bool = False  # it was found in the table's own units

    def price(self, prices: Prices) -> float:
        return prices.bend * self.is_bent + prices.node * self.nodes + self.chances


def found(model: Model, points: Points, *, knows_units: bool = False, is_expected: bool = False) -> Contender:
    """A formula from a search. One that the user expected owes nothing to luck."""
    curve, values = curve_of(model, points)
    if is_expected:
        return Contender(curve, values[None], None, False, 0, 0)
    tokens = curve.filled(values.tolist())
    # Each wave with a free frequency had a chance for every second row.
    waves = sum(bool(wave.argument.places) for wave in waves_of(curve))
    chances = len(_columns(tokens)) * _log(curve.width) + waves * _log(len(points) / 2)
    if is_plane(tokens):
        return Contender(curve, values[None], None, False, 0, chances, knows_units)
    nodes = sum(not isinstance(token, float) for token in tokens)
    return Contender(curve, values[None], None, True, nodes, chances, knows_units)


def plain(
    X: Floats, variables: Sequence[str], target: str, leads: list[Token], functions: Collection[str], longest: int
) -> Iterator[Contender]:
    """Those within a search's functions and length. Of many columns, the first that the `leads` read are tried."""
    width = len(variables)
    columns = range(width) if width <= _MOST_COLUMNS else [*dict.fromkeys(_columns(leads))][:_MOST_COLUMNS]
    yield _of_plain(constant(variables, [target]), 0)
    for column in columns:
        for form in plain_forms(column, X, variables, [target]):
            tokens = form.formula.curve.tokens
            if len(tokens) <= longest and all(token in functions for token in tokens if isinstance(token, str)):
                yield _of_plain(form, _log(width))


def _of_plain(form: Plain, chances: float) -> Contender:
    curve = form.formula.curve
    return Contender(curve, form.guesses, form.formula, not form.is_line, 0, chances + _log(form.chances))


def _columns(tokens: list[Token]) -> list[int]:
    return [token for token in tokens if isinstance(token, int)]


def _log(number: float) -> float:
    return numeric.apply("log", float(max(number, 1)))
