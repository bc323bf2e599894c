"""Names that a suite can give as `algorithm`, and that stand for an algorithm with some settings."""

from collections.abc import Iterable, Mapping
from typing import Any

from gpbench.algorithms.gp.settings import GP
from gpbench.algorithms.laws.settings import Laws

DEFAULT, NSGA2 = "default", "nsga2"

_STANDARDISED = {"standardize": True, "standardize_target": True}
_NSGA2 = {
    "algorithm": GP.NAME,
    "population": 500,
    "generations": 1_000_000,  # the budget ends a run
    "max_evaluations": 150_000,
    "functions": ["add", "sub", "mul", "aq", "sin"],
    "max_length": 60,
    "initial_depth": [1, 3],
    "weight_probability": 0.7,
    "scaling": "every",
    "tuning": {"optimizer": "lm", "top": 0.25, "steps": 3},
    "survival": "nsga2",
    "tournament_size": 2,
    "size_penalty": 0.5,
    "crossover_probability": 0.5,
    "mutation_probability": 0.3,
    "point_mutation_probability": 0.2,
    "function_bias": 0.7,
}
# A law is simple in the data's own units only.
_LAWS = {"algorithm": Laws.NAME} | dict.fromkeys(_STANDARDISED, False)


def preset_of(table: Mapping[str, Any], changed: Iterable[str]) -> str | None:
    """The preset that a method's table names. The default is NSGA-II for whoever gives it settings of GP."""
    named = str(table.get("algorithm")).strip().casefold()
    if named == DEFAULT and {*table, *changed} & (GP.model_fields.keys() - Laws.model_fields.keys()):
        return NSGA2
    return named if named in (DEFAULT, NSGA2) else None


def layers(preset: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """A preset's settings that give way to a suite's `[gp]` table, and those that do not."""
    return (_STANDARDISED, _NSGA2) if preset == NSGA2 else ({}, _LAWS)
