"""A simplified formula written out as tokens, with each number marked by the part that it plays."""

from gpbench.engine.arrays import Token
from gpbench.models.algebra.forms import Form

_NAMED_POWERS: dict[float, list[Token]] = {1: [], 0.5: ["sqrt"], 2: ["square"], 3: ["cube"], 4: ["square", "square"]}

Pieces = list[Form | Token]  # in postfix order, with some forms still to be written


class Fixed(float):
    """A coefficient of ±1, or an exponent that is a multiple of a half. It belongs to the formula's shape."""


class Exponent(float):
    """Any other exponent."""


class Offset(float):
    """A sum's constant term."""


def written(form: Form) -> list[Token]:
    """In postfix order. A number that has no mark is a coefficient."""
    tokens: list[Token] = []
    waiting: Pieces = [form]  # no recursion, as a formula may nest deeper than Python does
    while waiting:
        piece = waiting.pop()
        if isinstance(piece, Form):
            waiting += reversed(_opened(piece))
        else:
            tokens.append(piece)
    return tokens


def _opened(form: Form) -> Pieces:
    if not form.parts:
        return [form.number]
    if form.kind == "product":
        return _term(form, 1.0)
    if form.kind != "sum":
        return [*(part for part, _ in form.parts), form.kind]
    terms: list[tuple[Form | None, float]] = list(form.parts)
    if form.number:
        terms.append((None, form.number))
    first, *others = sorted(terms, key=lambda term: term[1] < 0)  # a - b is shorter than -1*b + a
    pieces = _term(*first)
    for part, weight in others:
        pieces += [*_term(part, abs(weight)), "sub" if weight < 0 else "add"]
    return pieces


def _term(form: Form | None, weight: float) -> Pieces:
    if form is None:
        return [Offset(weight)]
    factors: tuple[tuple[Form, float], ...] = ((form, 1.0),)
    if form.kind == "product":
        weight, factors = weight * form.number, form.parts
    above = [_raised(base, exponent) for base, exponent in factors if not exponent < 0]
    below = [_raised(base, -exponent) for base, exponent in factors if exponent < 0]
    if weight != 1 or not above:
        above.insert(0, [Fixed(weight) if abs(weight) == 1 else weight])
    if not below:
        return _multiplied(above)
    return [*_multiplied(above), *_multiplied(below), "div"]


def _raised(base: Form, exponent: float) -> Pieces:
    if exponent in _NAMED_POWERS:
        return [base, *_NAMED_POWERS[exponent]]
    return [base, Fixed(exponent) if (2 * exponent).is_integer() else Exponent(exponent), "pow"]


def _multiplied(factors: list[Pieces]) -> Pieces:
    pieces = list(factors[0])
    for factor in factors[1:]:
        pieces += [*factor, "mul"]
    return pieces
