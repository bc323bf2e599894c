"""The settings that a run takes from its method. The defaults are those of the GECCO 2023 study's plain GP."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, Self, TypedDict

import numpy as np
from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, StrictBool, StrictFloat, ValidationInfo

from gpbench.engine.variation import DEPTH_LIMIT, LENGTH_LIMIT
from gpbench.models.definitions import define, formula_of
from gpbench.models.function_names import function_named
from gpbench.schema import Count, OrNone, Positive, PositiveCount, Probability, Schema, Whole, one_of, whole


def ascending(pair: tuple[float, float]) -> tuple[float, float]:
    if not 0 <= pair[1] - pair[0] < float("inf"):
        raise ValueError(f"should be [low, high], with a finite width; got {list(pair)}")
    return pair


def _period(value: Any) -> int | str:
    value = whole(value)
    if (type(value) is int and value > 0) or str(value).lower() == "final":
        return value if type(value) is int else "final"
    raise ValueError(f'should be a number of generations or "final"; got {value!r}')


def _scaling(value: Any) -> Any:
    return ("every" if value else "none") if isinstance(value, bool) else value


def _self_contained(formulas: dict[str, str]) -> dict[str, str]:
    """In built-in primitives alone, so that each can be stored without the others."""
    return {name: formula_of(token) for name, token in define(formulas).items()}


def _function(value: Any, info: ValidationInfo) -> str:
    return function_named(str(value), info.data.get("primitives", ()))


Depth = Annotated[Whole, Field(ge=0, le=DEPTH_LIMIT)]
DepthRange = Annotated[tuple[Depth, Depth], AfterValidator(ascending)]
Range = Annotated[tuple[StrictFloat, StrictFloat], AfterValidator(ascending)]
Evaluations = OrNone[Annotated[Whole, Field(ge=1, le=2**62)]]
Primitives = Annotated[dict[str, str], AfterValidator(_self_contained)]
Functions = Annotated[tuple[Annotated[str, BeforeValidator(_function)], ...], Field(min_length=1)]


class Part(Schema):
    @classmethod
    def of(cls, settings: Schema, changes: Mapping[str, Any]) -> Self:
        """This part of the settings, with an algorithm's changes."""
        plain = {key: value.item() if isinstance(value, np.generic) else value for key, value in changes.items()}
        return cls.check({key: getattr(settings, key) for key in cls.model_fields} | plain)


class CommonSettings(Schema):
    """What holds for a method of any kind."""

    standardize: StrictBool = False
    standardize_target: StrictBool = False
    time_limit: OrNone[Annotated[Positive, Field(le=1e7)]] = None
    stream: Count = 0


class Limits(Schema):
    generations: Count = 100
    max_evaluations: Evaluations = None


class SpaceSettings(Part):
    primitives: Primitives = Field(default_factory=dict)
    functions: Functions = ("add", "sub", "mul", "aq")
    constant_range: Range = (-1.0, 1.0)
    constant_probability: OrNone[Probability] = None
    weight_probability: Probability = 0.0
    initial_depth: DepthRange = (2, 6)
    max_depth: Depth = 10
    max_length: Annotated[Whole, Field(ge=1, le=LENGTH_LIMIT)] = LENGTH_LIMIT
    function_bias: OrNone[Probability] = None
    mutation_depth: DepthRange = (0, 2)
    mutation_shape: Annotated[str, one_of("shape", "full", "grow")] = "full"
    constant_mutation_deviation: Annotated[Positive, Field(le=1e100)] = 0.1

    def defined(self) -> dict[str, str]:
        """The engine's token for each of `primitives`."""
        return define(self.primitives)


class SpaceChanges(TypedDict, total=False):
    functions: list[str] | tuple[str, ...]
    constant_range: tuple[float, float]
    constant_probability: float | None
    weight_probability: float
    initial_depth: tuple[int, int]
    max_depth: int
    max_length: int
    function_bias: float | None
    mutation_depth: tuple[int, int]
    mutation_shape: Literal["full", "grow"]
    constant_mutation_deviation: float


class Tuning(Part):
    optimizer: Annotated[str, one_of("optimizer", "gradient", "lm")] = "gradient"
    top: Annotated[Positive, Field(le=1)] = 1.0
    every: Annotated[int | str, PlainValidator(_period)] = 1
    steps: PositiveCount = 1
    rate: Positive = 0.5
    rows: OrNone[PositiveCount] = None


class TuningChanges(TypedDict, total=False):
    optimizer: Literal["gradient", "lm"]
    steps: int
    rate: float
    rows: int | None


class Scoring(Part):
    scaling: Annotated[str, one_of("scaling", "none", "final", "every"), BeforeValidator(_scaling)] = "none"
    scaling_fit: Annotated[str, one_of("fit", "least_squares", "ridge", "raw_ridge")] = "least_squares"
    ridge_penalty: Positive = 1.0
    huber_delta: Positive = 1.0
    precision: Annotated[str, one_of("precision", "float64", "float32")] = "float64"
    tuning: Annotated[OrNone[Tuning], BeforeValidator(lambda value: None if value is False else value)] = None


class ScoringChanges(TypedDict, total=False):
    scaling: bool | Literal["none", "final", "every"]
    scaling_fit: Literal["least_squares", "ridge", "raw_ridge"]
    ridge_penalty: float
    huber_delta: float
    precision: Literal["float64", "float32"]


class RunSettings(Scoring, SpaceSettings, Limits, CommonSettings):
    size_penalty: Annotated[StrictFloat, Field(ge=0, le=1e6)] = 0.0
