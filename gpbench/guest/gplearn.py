"""Drives gplearn."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .driver import Driver, column_names

if TYPE_CHECKING:
    from gpbench.search.numeric import Floats

_FORMULAS = {"div": "pdiv({}, {})", "log": "plog({})", "inv": "inv({})", "sqrt": "psqrt({})", "neg": "(-{})"}

# These give a fixed value where their last operand is within _GUARD of 0. `on` is 0 there, and 1 elsewhere.
_GUARD = 0.001
_GUARDED = {"div": "pdiv({0}, {1} * {on})", "log": "plog({0} * {on})", "inv": "({on} * pdiv(1, {0}))"}
_ON = f"(1 - pdiv(0, max(abs({{}}), {_GUARD}) - {_GUARD}))"
_LONGEST = 100_000  # characters. A guard repeats its operand, so guards within guards may outgrow any formula


class GplearnDriver(Driver):
    REGRESSOR = "gplearn.genetic:SymbolicRegressor"
    PACKAGE = "gplearn"

    def findings(self) -> dict[str, Any]:
        program = self.regressor._program
        return {
            "formula": self._formula(program),
            "size": program.length_,
            "evaluations": len(self._champions) * self.regressor.population_size,
            "earlier": [(seconds, self._formula(champion)) for seconds, champion in self._champions[:-1]],
        }

    def _build(self, params: dict[str, Any], seed: int) -> Any:
        # It insists on tuples, which TOML lacks.
        return super()._build({key: tuple(v) if isinstance(v, list) else v for key, v in params.items()}, seed)

    def _fit(self, inputs: Floats, targets: Floats) -> None:
        """It has no clock, but a generation at a time is the same search."""
        regressor, started = self.regressor, time.process_time()
        self._champions: list[tuple[float, Any]] = []  # of each generation, with the seconds by its end
        for generations in range(1, max(1, regressor.generations) + 1):
            regressor.set_params(generations=generations, warm_start=True).fit(inputs, targets)
            seconds = time.process_time() - started
            self._champions.append((seconds, regressor._program))
            shortfall = regressor._metric.sign * (regressor.stopping_criteria - regressor._program.raw_fitness_)
            if shortfall <= 0 or seconds > (self.limit or math.inf):
                break

    def _formula(self, program: Any) -> str | None:
        return formula(program.program, column_names(self.inputs), self.inputs)


def formula(program: Sequence[Any], names: Sequence[str], inputs: Floats) -> str | None:
    """A program, which is in prefix order, as a formula with the same values on these rows."""
    stack: list[tuple[str, Floats]] = []
    for node in reversed(program):
        if isinstance(node, int):
            stack.append((names[node], inputs[:, node]))
        elif isinstance(node, float):
            stack.append((f"({float(node)!r})", np.full(len(inputs), node)))
        else:
            texts, operands = zip(*(stack.pop() for _ in range(node.arity)))
            with np.errstate(all="ignore"):
                values = node(*operands)
            stack.append((_call(node.name, texts, operands[-1]), values))
            if len(stack[-1][0]) > _LONGEST:
                return None
    return stack[0][0]


def _call(name: str, operands: Sequence[str], last: Floats) -> str:
    """A guard is spelt out only where it acts and pdiv or plog would not."""
    guarded = np.abs(last) <= _GUARD
    if name in _GUARDED and guarded.all():
        return "1" if name == "div" else "0"
    differs = guarded if name == "inv" else guarded & (last != 0)  # pdiv and plog have a guard of their own at 0
    if name in _GUARDED and differs.any():
        return _GUARDED[name].format(*operands, on=_ON.format(operands[-1]))
    return _FORMULAS[name].format(*operands) if name in _FORMULAS else f"{name}({', '.join(operands)})"


DRIVER = GplearnDriver
