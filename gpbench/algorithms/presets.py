"""Names that a suite can give as `algorithm`, and that stand for an algorithm with some settings."""

from collections.abc import Collection, Mapping
from typing import Any

from gpbench.algorithms.gp.evolution import GP
from gpbench.algorithms.laws.method import Laws
from gpbench.errors import GpbenchError

DEFAULT, NSGA2 = "default", "nsga2"

STANDARDIZING = ("standardize", "standardize_target")
_BUDGETS = ("generations", "max_evaluations", "time_limit")
_VARIATION = [key for key in GP.model_fields if key.endswith(("crossover_probability", "mutation_probability"))]
_NSGA2 = {
    "standardize": True,
    "standardize_target": True,
    "population": 500,
    "generations": 1_000_000,  # the budget ends a run
    "max_evaluations": 150_000,
    "functions": ["add", "sub", "mul", "aq", "sin"],
    "max_length": 60,
    "initial_depth": [1, 3],
    "weight_probability": 0.7,
    "scaling": "every",
    "tuning": {"optimizer": "lm", "top": 0.25, "steps": 3},
    "tournament_size": 2,
    "size_penalty": 0.5,
    "crossover_probability": 0.5,
    "mutation_probability": 0.3,
    "point_mutation_probability": 0.2,
    "function_bias": 0.7,
}


def preset_of(table: Mapping[str, Any]) -> str | None:
    """The preset that a method's table names."""
    named = str(table.get("algorithm")).strip().casefold()
    return named if named in (DEFAULT, NSGA2) else None


def essence(preset: str) -> dict[str, Any]:
    """What makes a preset the algorithm that it names. No setting that is meant for every method changes this."""
    if preset == NSGA2:
        return {"algorithm": GP.NAME, "survival": "nsga2"}
    return {"algorithm": Laws.NAME}


def defaults(preset: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """A preset's other settings, less those that would undo the chosen ones."""
    if preset != NSGA2:
        return {}
    settings = dict(_NSGA2)
    if any(_is_set(chosen.get(key)) for key in _BUDGETS):  # or this would end the run sooner than was asked
        del settings["max_evaluations"]
    if _variation_total(settings | dict(chosen)) > 1:  # GP's own probabilities leave room for no point mutation
        del settings["point_mutation_probability"]
    return settings


def check_own_keys(preset: str, keys: Collection[str]) -> None:
    if preset != DEFAULT:
        return
    for key in keys:
        if key in GP.model_fields and key not in Laws.model_fields:
            raise GpbenchError(f'{key}: the default method has no such setting; drop it, or use algorithm = "{NSGA2}"')


def _is_set(value: Any) -> bool:
    return value is not None and str(value).casefold() != "none"


def _variation_total(settings: Mapping[str, Any]) -> float:
    shares = (settings.get(key) for key in _VARIATION)
    return round(sum(share for share in shares if isinstance(share, int | float)), 9)
