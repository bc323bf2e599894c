"""Calls users' operators on a whole population, and checks what they return."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from gpbench.algorithms.user.code import UserCode, blaming, extras, label, load
from gpbench.errors import GpbenchError
from gpbench.search import Population, Run, Space, Tree, Trees
from gpbench.search.numeric import Floats, Indices
from gpbench.search.objective import LossFunction


def _bound(role: str, code: UserCode, run: Run) -> Callable[..., Any]:
    """The function with its params, and with the run and the generation if it names them."""
    offered = {"run": run, "generation": run.generation}
    return partial(load(code), **code.params, **{name: offered[name] for name in extras(role, code)})


def select(code: UserCode, run: Run, population: Population, count: int) -> Indices:
    function = _bound("selection", code, run)
    with blaming(code):
        chosen = np.asarray(function(population, count, run.numpy_random))
    if chosen.shape != (count,) or chosen.dtype.kind not in "iu":
        raise _returned(code, f"{chosen.dtype} of shape {chosen.shape}, not {count} whole-number indices")
    if len(outside := chosen[(chosen < 0) | (chosen >= len(population))]):
        raise _returned(code, f"the index {outside[0]}, but the population has 0 to {len(population) - 1}")
    # Parents are paired by position, so indices in order of fitness would mate like with like.
    return run.numpy_random.permutation(chosen.astype(np.intp))


def vary(role: str, code: UserCode, run: Run, space: Space, *parents: Trees) -> Trees:
    """Call a crossover or a mutation. As with the engine's own, a child past a limit gives way to its parent."""
    function, rng = _bound(role, code, run), run.numpy_random
    with blaming(code):
        children = [function(*trees, rng) for trees in zip(*parents, strict=True)]
    for child in children:
        if not isinstance(child, Tree):
            raise _returned(code, f"{type(child).__name__}, not one Tree")
    try:
        batch = space.batch(children)
    except GpbenchError:
        raise _returned(code, "a tree over another problem's variables") from None
    refused = ~space.allows(batch)
    return batch.with_trees(refused, parents[0][refused])


def loss_function(code: UserCode, run: Run) -> LossFunction:
    functions: dict[int, Callable[..., Any]] = {}

    def loss(predictions: Floats, targets: Floats, tree: Tree) -> Any:
        if run.generation not in functions:
            functions.clear()
            functions[run.generation] = _bound("fitness", code, run)
        with blaming(code):
            return functions[run.generation](predictions, targets, tree)

    loss.__name__ = label(code)
    return loss


def _returned(code: UserCode, fault: str) -> GpbenchError:
    return GpbenchError(f"{label(code)} returned {fault}")
