"""Which function a user means by a name. Names that look alike, as log and log10 do, mostly differ in value."""

from collections.abc import Collection
from difflib import get_close_matches
from itertools import groupby

from gpbench.errors import GpbenchError, lookup
from gpbench.models.primitives import PRIMITIVES, SPELLINGS

LOGARITHM_BASES = {"log2": 2.0}  # the parser writes these out
_FORMULAS = {
    "log2": "log(x)/log(2)",
    "log1p": "log(1 + x)",
    "exp10": "10**x",
    "exp2": "2**x",
    "expm1": "exp(x) - 1",
    "cbrt": "x**(1/3)",
    "erfc": "1 - erf(x)",
    "asinh": "log(x + sqrt(x**2 + 1))",
    "acosh": "log(x + sqrt(x**2 - 1))",
    "atanh": "log((1 + x)/(1 - x))/2",
    "cot": "1/tan(x)",
    "sec": "1/cos(x)",
    "csc": "1/sin(x)",
    "sigmoid": "1/(1 + exp(-x))",
}
_WORDS = {"sine": "sin", "cosine": "cos", "tangent": "tan"}


def function_named(name: str, others: Collection[str] = ()) -> str:
    """The built-in function that `name` spells, or that one of the `others`, such as a user's own."""
    folded = name.strip().casefold()
    own = {other.casefold() for other in others}  # a user's own function comes before a built-in one of that name
    known = [*others, *(spelling for spelling in SPELLINGS if spelling not in own)]
    if folded not in map(str.casefold, known):
        raise GpbenchError(f"unknown function {name!r}; {_remedy(folded, others)}")
    found = lookup(name, known, "function")
    return SPELLINGS.get(found, found)


def _remedy(name: str, others: Collection[str]) -> str:
    if formula := _FORMULAS.get(name.replace("arc", "a")):
        return f"{name}(x) can be written as {formula}"
    known = [*others, *PRIMITIVES]
    meant = [choice for choice in known if choice == _WORDS.get(name) or _letters(choice) == _letters(name)]
    if not meant:  # a user's own names have no look-alikes of another value
        meant = [other for other in others if get_close_matches(name, [other.casefold()])]
    return f"did you mean {meant[0]!r}?" if len(meant) == 1 else f"choose from {', '.join(known)}"


def _letters(name: str) -> list[str]:
    """What stays the same when letters are swapped or struck twice, which makes no other function's name."""
    return sorted(letter for letter, _ in groupby(name.casefold()))
