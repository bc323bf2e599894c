"""The constants of a formula that a search found: their names, their standard errors, and refitting them."""

import math
import re
from collections.abc import Iterable, Sequence
from itertools import count, islice

import numpy as np

from gpbench.engine.arrays import Floats, Token
from gpbench.engine.tree import Tree
from gpbench.fitting.clock import Stop, never
from gpbench.fitting.parameters.points import Points
from gpbench.fitting.parameters.uncertainty import Design, left_out_predictions, standard_errors
from gpbench.fitting.parameters.written import Written
from gpbench.fitting.result import Constant, Errors, Measurements
from gpbench.models.curve import Curve, operations
from gpbench.models.model import Model, tree_of
from gpbench.models.printer import quote, to_text

_LETTERS = "abcdfghkmnpqrsuvw"  # without those that read as a number, a digit or a variable
_LARGEST_EXPONENT = 12


def described(
    model: Model, train: Measurements, errors: Errors, taken: Iterable[str] = ()
) -> tuple[str, tuple[Constant, ...]]:
    """The formula with names for its constants, and those. No name is a column's, or among those `taken`."""
    from gpbench.models.export.typeset import to_display  # SymPy is slow to import

    points = Points.of(train, errors)
    curve, values = curve_of(model, points)
    deviations = standard_errors(curve, values, points, errors.gives_scale)
    text = to_display(Tree(curve.tokens), stand_ins(curve.width, curve.count), 15)
    order = list(dict.fromkeys([*map(int, re.findall(r"K_(\d+)", text)), *range(curve.count)]))
    names = dict(zip(order, names_for(curve.count, [*model.variables, *taken]), strict=True))
    spellings = {"K": names, "V": dict(enumerate(map(quote, model.variables)))}
    template = re.sub(r"([KV])_(\d+)", lambda match: spellings[match[1]][int(match[2])], text)
    return template, tuple(Constant(name, float(values[k]), deviations[k]) for k, name in names.items())


def written_of(curve: Curve, variables: Sequence[str], target: str) -> Written:
    """The curve with names for its parameters, as it stands and without values."""
    names = names_for(curve.count, [*variables, target])
    return Written(to_text(Tree(curve.tokens), [*variables, *names]), variables, names, curve, np.empty(0))


def cross_validated(model: Model, train: Measurements, errors: Errors, stop: Stop = never) -> Floats | None:
    """Each row's prediction by constants that were refitted without it, or None if it was stopped."""
    points = Points.of(train, errors)
    return left_out_predictions(*curve_of(model, points), points, stop=stop)


def stand_ins(variables: int, constants: int) -> list[str]:
    """Names for typesetting. SymPy orders factors by name, and these put a coefficient before its variable."""
    return [f"V_{k:06}" for k in range(variables)] + [f"K_{k:06}" for k in range(constants)]


def names_for(wanted: int, taken: list[str]) -> list[str]:
    folded = {name.casefold() for name in taken}
    letters = [letter for letter in _LETTERS if letter not in folded]
    numbered = (f"c{k}" for k in count(1) if f"c{k}" not in folded)
    return list(islice(letters if wanted <= len(letters) else numbered, wanted))


def curve_of(model: Model, points: Points) -> tuple[Curve, Floats]:
    """The formula with a parameter for each constant that was measured, and their values."""
    tokens, width = tree_of(model).tokens(), len(model.variables)
    groups = _measured(tokens)
    curve, values = Curve.freeing(tokens, width, groups)
    # A coefficient of 1 that other constants make up for was never measured.
    ones = [k for k in range(curve.count) if abs(values[k]) == 1]
    if not ones:
        return curve, values
    design, free = Design.of(curve, values, points), list(range(curve.count))
    for k in reversed(ones):
        if math.isinf(design.deviation(k, free)):
            free.remove(k)
    return Curve.freeing(tokens, width, [groups[k] for k in free])


def _measured(tokens: list[Token]) -> list[list[int]]:
    """The places of each constant. Copies of a subtree, as in (x - 3)*(x - 3), share theirs."""
    groups: dict[object, list[int]] = {"alone": [0]} if len(tokens) == 1 and isinstance(tokens[0], float) else {}
    for start, end, operands in operations(tokens):
        for side, place in enumerate(operands):
            if isinstance(value := tokens[place], float) and not _is_form(value, tokens[end], side):
                groups.setdefault((side, repr(tokens[start : end + 1])), []).append(place)
    return sorted(groups.values())


def _is_form(value: float, operation: Token, side: int) -> bool:
    """Whether a number belongs to the formula's form: a whole or half exponent, or a minus sign."""
    if operation == "pow" and side == 1:
        return (2 * value).is_integer() and abs(value) <= _LARGEST_EXPONENT
    return operation == "mul" and value == -1
