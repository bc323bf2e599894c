"""The settings of GP. The defaults are those of the GECCO 2023 study's plain GP."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import Field, PlainValidator, model_validator

from gpbench.algorithms.method import SteppedMethod
from gpbench.algorithms.user.code import UserCode, builtin_or_code
from gpbench.errors import GpbenchError
from gpbench.schema import PositiveCount, Probability, Whole, one_of, whole
from gpbench.search.numeric import Floats
from gpbench.search.objective import OUTPUT_LIMIT

POPULATION_LIMIT = 1_000_000


def _elite(value: Any) -> int | float:
    value = whole(value) if isinstance(value, float) and value > 1 else value  # 1.0 could be one tree, or all
    if (type(value) is int and value >= 0) or (type(value) is float and 0 <= value < 1):
        return value
    raise ValueError(f"should be a number of trees, or a fraction below 1; got {value!r}")


class GPSettings(SteppedMethod):
    population: Annotated[Whole, Field(ge=1, le=POPULATION_LIMIT)] = 1024
    selection: Annotated[str | UserCode, builtin_or_code("selection", "tournament", "lexicase")] = "tournament"
    tournament_size: Annotated[PositiveCount, Field(le=POPULATION_LIMIT)] = 7
    survival: Annotated[str, one_of("survival", "generational", "nsga2")] = "generational"
    elitism: Annotated[int | float, PlainValidator(_elite)] = 10

    crossover: Annotated[str | UserCode, builtin_or_code("crossover", "subtree")] = "subtree"
    mutation: Annotated[str | UserCode, builtin_or_code("mutation", "subtree")] = "subtree"
    crossover_probability: Probability = 0.7
    mutation_probability: Probability = 0.3
    point_mutation_probability: Probability = 0.0
    constant_mutation_probability: Probability = 0.0

    @property
    def elite_size(self) -> int:
        if self.survival == "nsga2":
            return 0
        return self.elitism if isinstance(self.elitism, int) else round(self.elitism * self.population)

    @property
    def variation_probabilities(self) -> tuple[float, float, float, float]:
        return (
            self.crossover_probability,
            self.mutation_probability,
            self.point_mutation_probability,
            self.constant_mutation_probability,
        )

    def check_data(self, inputs: Floats, targets: Floats, variables: Sequence[str]) -> None:
        super().check_data(inputs, targets, variables)
        if self.selection == "lexicase" and self.population * len(targets) > OUTPUT_LIMIT:
            raise GpbenchError(
                f"lexicase is limited to {OUTPUT_LIMIT:,} trees times rows, and these are {self.population:,} times "
                f"{len(targets):,}; lower population, or train on fewer rows"
            )

    def advice(self) -> str | None:
        if (self.fitness, self.scaling) == ("correlation", "none"):
            return 'correlation ignores scale, so its errors will be large without scaling = "final"'
        return None

    @classmethod
    def idle(cls, settings: Mapping[str, Any]) -> set[str]:
        idle = {
            "elitism": settings.get("survival") == "nsga2",
            "tournament_size": settings.get("selection") != "tournament",
        }
        return super().idle(settings) | {key for key, is_idle in idle.items() if is_idle}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.elite_size >= self.population:
            raise ValueError(f"an elite of {self.elite_size} fills the population of {self.population}; lower elitism")
        if (total := sum(self.variation_probabilities)) > 1 + 1e-9:
            raise ValueError(
                f"crossover_probability and the mutation probabilities add up to {total:g}; "
                "each child comes from one operator, so lower them to a sum of at most 1"
            )
        if self.max_evaluations is not None and self.max_evaluations < self.population:
            raise ValueError(f"max_evaluations does not cover the first population of {self.population}")
        if self.tuning and isinstance(self.fitness, UserCode):
            raise ValueError('a Python fitness has no gradient to tune by; set tuning = "none"')
        return self
