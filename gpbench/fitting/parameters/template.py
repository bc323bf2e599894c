"""A user's formula as they wrote it, with numbers in place of its unknowns."""

import re
from collections.abc import Mapping

from gpbench.models.notation import LEXEME
from gpbench.models.printer import rounded_number

_OPENS_TERM = re.compile(r"(?:^|[(,*/+-])\s*$")  # a sign after this has no left operand
_SIGN = re.compile(r"([-+])(\s*)$")


def filled(template: str, values: Mapping[str, float], digits: int | None) -> str:
    """Without `digits`, each number has all of its own."""
    text, end = "", 0
    for lexeme in LEXEME.finditer(template):
        name = lexeme["name"] or (lexeme["quoted"] or "").replace("``", "`")
        if name not in values:
            continue
        text += template[end : lexeme.start()]
        end = lexeme.end()
        size = abs(values[name])
        number = repr(size) if digits is None else rounded_number(size, digits)
        if values[name] >= 0:
            text += number
        elif template[end:].lstrip().startswith("**"):
            text += f"(-{number})"
        else:
            text = _with_negative(text, number)
    return text + template[end:]


def _with_negative(text: str, size: str) -> str:
    """Append a negative number, whose minus joins any sign before it, so that a + b*x becomes a - 2*x."""
    sign = _SIGN.search(text)
    if sign is None:
        return f"{text}(-{size})" if text.rstrip().endswith(("*", "/")) else f"{text}-{size}"
    before = text[: sign.start()]
    if sign[1] == "+":
        return f"{before}-{sign[2]}{size}"
    return f"{before}{size}" if _OPENS_TERM.search(before) else f"{before}+{sign[2]}{size}"
