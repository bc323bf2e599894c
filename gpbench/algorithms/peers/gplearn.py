"""gplearn."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from gpbench.algorithms.peers.peer import PeerWithFunctions
from gpbench.models.printer import quote
from gpbench.search import Result, Run
from gpbench.search.numeric import Floats

_POPULATION, _GENERATIONS = 1000, 20  # its defaults
_ALIKE = ("add", "sub", "mul", "div", "sqrt", "log", "abs", "inv", "min", "max", "sin", "cos", "tan")
_FORMULAS = {"div": "pdiv({}, {})", "log": "plog({})", "inv": "inv({})", "sqrt": "psqrt({})", "neg": "(-{})"}

# These give a fixed value where their last operand is within _GUARD of 0. `on` is 0 there, and 1 elsewhere.
_GUARD = 0.001
_GUARDED = {"div": "pdiv({0}, {1} * {on})", "log": "plog({0} * {on})", "inv": "({on} * pdiv(1, {0}))"}
_ON = f"(1 - pdiv(0, max(abs({{}}), {_GUARD}) - {_GUARD}))"
_LONGEST = 100_000  # characters. A guard repeats its operand, so guards within guards may outgrow any formula


class Gplearn(PeerWithFunctions):
    NAME = "gplearn"
    VERSION = 1
    REGRESSOR = "gplearn.genetic:SymbolicRegressor"
    INSTALL = "pip install gplearn"
    FUNCTIONS = {name: name for name in _ALIKE} | {"pdiv": "div", "plog": "log", "psqrt": "sqrt"}
    FUNCTIONS_PARAMETER = "function_set"
    DEFAULT_FUNCTIONS = ("add", "sub", "mul", "div", "sqrt", "log", "sin", "cos")

    def _params(self) -> dict[str, Any]:
        # It insists on tuples, which TOML lacks.
        own: dict[str, Any] = {key: tuple(v) if isinstance(v, list) else v for key, v in self.params.items()}
        population = own.get("population_size", _POPULATION)
        generations = max(1, self._evaluations(population * _GENERATIONS) // population)
        # low_memory only drops the record of ancestors, which takes ever longer to keep.
        return {"function_set": self._functions(), "generations": generations, "low_memory": True} | own

    def _evaluation_limit(self) -> float:
        params = self._params()
        return float(params["generations"] * params.get("population_size", _POPULATION))

    def _fit(self, regressor: Any, inputs: Floats, targets: Floats) -> None:
        if self.time_limit is None:
            regressor.fit(inputs, targets)
            return
        # It has no clock, but a generation at a time is the same search.
        deadline = time.process_time() + self.time_limit
        for generations in range(1, regressor.generations + 1):
            regressor.set_params(generations=generations, warm_start=True).fit(inputs, targets)
            shortfall = regressor._metric.sign * (regressor.stopping_criteria - regressor._program.raw_fitness_)
            if shortfall <= 0 or time.process_time() > deadline:
                break

    def _read(self, regressor: Any, run: Run) -> Result:
        program = regressor._program
        text = formula(program.program, [quote(name) for name in run.variables], run.rows.X)
        spent = len(regressor.run_details_["generation"]) * regressor.population_size
        return Result(None if text is None else run.space().parse(text), size=program.length_, evaluations=spent)


def formula(program: Sequence[Any], names: Sequence[str], inputs: Floats) -> str | None:
    """A program, which is in prefix order, as a formula with the same values on these rows."""
    stack: list[tuple[str, Floats]] = []
    for node in reversed(program):
        if isinstance(node, int):
            stack.append((names[node], inputs[:, node]))
        elif isinstance(node, float):
            stack.append((f"({float(node)!r})", np.full(len(inputs), node)))
        else:
            texts, operands = zip(*(stack.pop() for _ in range(node.arity)), strict=True)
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
    if name in _GUARDED and (guarded if name == "inv" else last[guarded]).any():
        return _GUARDED[name].format(*operands, on=_ON.format(operands[-1]))
    return _FORMULAS[name].format(*operands) if name in _FORMULAS else f"{name}({', '.join(operands)})"
