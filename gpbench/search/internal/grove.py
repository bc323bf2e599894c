"""A run's forest, and the batches that hold on to trees in it."""

import threading
import weakref
from collections.abc import Sequence
from functools import cached_property
from typing import Self

import numpy as np

from gpbench.engine.arrays import Roots
from gpbench.engine.data import Data
from gpbench.engine.forest import GROWTH, Forest
from gpbench.engine.random import Random
from gpbench.engine.variation import Breeder
from gpbench.errors import GpbenchError
from gpbench.search.run_settings import SpaceSettings

_SMALL = 1024  # subtrees; three times as many still fit the second cache, so collecting them gains nothing


class Holder:
    """Roots that stay valid: a collection renumbers the forest, and with it those of every living holder."""

    __slots__ = ("__weakref__", "_grove", "_roots")

    def __init__(self, grove: "Grove", roots: Roots) -> None:
        self._grove, self._roots = grove, roots
        grove.holders.append(weakref.ref(self))

    # A copy that the grove did not know of would go stale.
    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self


class Grove:
    def __init__(self, data: Data, variables: Sequence[str], settings: SpaceSettings) -> None:
        self.data, self.variables, self.settings = data, tuple(variables), settings
        self.defined = settings.defined()
        self.holders: list[weakref.ref[Holder]] = []
        self._forest = Forest(data.width)
        self._thread = threading.get_ident()
        self._crowd, self._limit = 1024, GROWTH * _SMALL

    @property
    def forest(self) -> Forest:
        # The engine works without the GIL, so a second thread could pull its memory away.
        if threading.get_ident() != self._thread:
            raise GpbenchError("a run's steps must all be called from the thread that it started on")
        return self._forest

    def collect_if_crowded(self, patience: int = 1) -> None:
        """Collect the forest if most of it may be dead. Bare roots are void afterwards, so no step may hold any."""
        forest = self.forest
        overgrown = len(forest) >= patience * self._limit
        if not overgrown and len(self.holders) < self._crowd:
            return
        living = [holder for reference in self.holders if (holder := reference()) is not None]
        self.holders, self._crowd = list(map(weakref.ref, living)), 2 * len(living) + 1024
        if overgrown:
            moved = forest.collect(np.concatenate([np.empty(0, np.intc), *(holder._roots for holder in living)]))
            start, self._limit = 0, GROWTH * max(forest.kept, _SMALL)
            for holder in living:
                holder._roots, start = moved[start : start + len(holder._roots)], start + len(holder._roots)

    def breeder(self, settings: SpaceSettings, random: Random) -> Breeder:
        return Breeder(
            self.forest,
            random,
            functions=[self.defined.get(name, name) for name in settings.functions],
            max_depth=settings.max_depth,
            max_length=settings.max_length,
            constant_range=settings.constant_range,
            constant_probability=settings.constant_probability,
            function_bias=settings.function_bias,
            weight_probability=settings.weight_probability,
        )

    @cached_property
    def nursery(self) -> tuple[Breeder, Random]:
        """For trees that are drawn by an operator's own generator."""
        random = Random(0)
        return self.breeder(self.settings, random), random
