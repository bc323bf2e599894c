"""A simplified formula written out as tokens, with each number marked by the part that it plays."""

from gpbench.engine.arrays import Token
from gpbench.judge.algebra import Form


class Fixed(float):
    """A sign, or an exponent that is a multiple of a half. It belongs to the formula's shape."""


class Exponent(float):
    """Any other exponent."""


class Offset(float):
    """A sum's constant term."""


def written(form: Form) -> list[Token]:
    """In postfix order. A number that has no mark is a coefficient."""
    tokens: list[Token] = []
    waiting: list[Form | Token] = [form]
    while waiting:
        if isinstance(item := waiting.pop(), Form):
            waiting += reversed(_opened(item))
        else:
            tokens.append(item)
    return tokens


def _opened(form: Form) -> list[Form | Token]:
    if not form.parts:
        return [form.number]
    if form.kind not in ("sum", "product"):
        return [*(part for part, _ in form.parts), form.kind]
    is_sum, items = form.kind == "sum", list[Form | Token]()
    for place, (part, weight) in enumerate(form.parts):
        items += [part, *(_times(weight) if is_sum else _to_the(weight))]
        items += ["add" if is_sum else "mul"] * (place > 0)
    if not is_sum:
        return items + _times(form.number)
    return [*items, Offset(form.number), "add"] if form.number else items


def _times(coefficient: float) -> list[Form | Token]:
    return [] if coefficient == 1 else [Fixed(-1) if coefficient == -1 else coefficient, "mul"]


def _to_the(exponent: float) -> list[Form | Token]:
    if exponent == 1:
        return []
    return [Fixed(exponent) if (2 * exponent).is_integer() else Exponent(exponent), "pow"]
