"""Random units for a formula's columns, which hide the simple constants that a law has in its own."""

from functools import lru_cache

from gpbench.engine.arrays import Token
from gpbench.engine.random import derive_seed
from gpbench.engine.tree import Tree
from gpbench.models.model import Model, tree_of
from gpbench.models.printer import to_results_text

TARGET = -1  # in the place of an input's column

_DECADES = range(-3, 3)  # about as far apart as the units in which people record one quantity


def unit_factor(formula: str, column: int) -> float:
    """A number of three digits from 0.001 to 999. It is the same in all runs, so that a problem has one truth."""
    digits = 100 + derive_seed("unit", formula, column) % 900
    decade = _DECADES[derive_seed("decade", formula, column) % len(_DECADES)]
    return float(f"{digits}e{decade - 2}")


@lru_cache(maxsize=64)
def in_random_units(formula: str, variables: tuple[str, ...]) -> str:
    """The same law, between the columns that have been multiplied by their factors."""
    tokens: list[Token] = [unit_factor(formula, TARGET)]
    for token in tree_of(Model.parse(formula, variables)).tokens():
        tokens.append(token)
        if isinstance(token, int):
            tokens += [unit_factor(formula, token), "div"]
    return to_results_text(Tree([*tokens, "mul"]), variables)
