"""A run's simplified size, to which standardising adds nothing.

A stored model holds the steps that lead from the data's units to a standardised search and back. They are gpbench's
and not the method's, and SRBench's published sizes lack them too.
"""

from collections.abc import Mapping
from typing import Any

from gpbench.engine.arrays import Token
from gpbench.models.algebra.forms import Algebra, simplified_size
from gpbench.models.curve import operations
from gpbench.models.model import Model, tree_of


def size_as_searched(model: Model, settings: Mapping[str, Any]) -> int:
    """`settings` are the method's. The data's own units count if the formula is shorter in them."""
    stored = tokens = tree_of(model).tokens()
    if settings.get("standardize"):
        tokens = _on_standard_columns(tokens)
    # A method that scales its trees has its own line merged with the target's, and pays for that one.
    if settings.get("standardize_target") and settings.get("scaling", "none") == "none":
        tokens = _without_outer_line(tokens)
    if tokens == stored:
        return simplified_size(model)
    return min(simplified_size(model), Algebra().read(tokens).size)


def _on_standard_columns(tokens: list[Token]) -> list[Token]:
    """With x for each (x - mean) / deviation. A shift that the method put around that is its own, and stays."""
    kept: list[Token] = []
    place = 0
    while place < len(tokens):
        kept.append(tokens[place])
        match tokens[place : place + 5]:
            case [int(), float(), "add" | "sub", float(), "div"]:
                place += 5
            case _:
                place += 1
    return kept


def _without_outer_line(tokens: list[Token]) -> list[Token]:
    match tokens:
        case [float(), *inner, "mul", float(), "add"]:
            product = len(inner) + 1
            if (0, product, [0, product - 1]) in operations(tokens):  # the first number multiplies all the rest
                return inner
    return tokens
