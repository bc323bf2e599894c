"""Prints a digest of each part of the engine's arithmetic.

The inputs come from the engine's generator and from `random.random`, whose streams are fixed. NumPy's are not.
"""

import json
import random
from hashlib import sha256
from itertools import product

import numpy as np

from gpbench.engine import linear
from gpbench.engine.data import Data
from gpbench.engine.forest import Forest
from gpbench.engine.kernels import SIMD
from gpbench.engine.loss import RowLoss
from gpbench.engine.machine import Machine
from gpbench.engine.objective import Objective
from gpbench.engine.random import Random
from gpbench.engine.tree import Tree
from gpbench.engine.tuning.descent import GradientDescent
from gpbench.engine.tuning.levenberg import LevenbergMarquardt
from gpbench.engine.tuning.tape import Tape

BINARY = ["add", "sub", "mul", "div", "pdiv", "aq", "min", "max", "pow"]
UNARY = ["square", "abs", "sqrt", "psqrt", "exp", "log", "plog", "tanh", "cube", "inv"]
UNARY += ["asin", "acos", "atan", "sin", "cos", "tan"]


def tuned_fitness(objective, roots, tuner, *arguments):
    return objective.score(tuner(Tape(objective), *arguments).tune(roots)[0])


def tokens(draw, functions, depth=4):
    if depth == 0 or draw() < 0.15:
        return [4 * draw() - 2] if draw() < 0.4 else [int(3 * draw())]
    name = functions[int(draw() * len(functions))]
    return [*(token for _ in range(1 + (name in BINARY)) for token in tokens(draw, functions, depth - 1)), name]


def grow(machine, functions, count, seed):
    draw = random.Random(seed).random
    return machine.forest.add(Tree(tokens(draw, functions)) for _ in range(count))


def normal(*shape):
    return Random(sum(shape)).normal(int(np.prod(shape))).reshape(shape)


def primitives(single):
    """On every pair of special values, and on numbers of any size."""
    edges = [0, 5e-324, 1e-40, 0.5, 1, 2, 3, 89, 104, 710, 746, 4096, 2**20, 2**31, 2**53, 2**63, 1e300, np.inf]
    special = list(product([np.nan, *map(float, edges), *(-float(edge) for edge in edges)], repeat=2))
    sized = [np.ldexp(normal(2000, 2), Random(1).uniform(-e, e, 4000).astype(int).reshape(-1, 2)) for e in (3, 30, 999)]
    for X in (np.array(special), *sized):
        machine = Machine(Forest(2), Data(X), single)
        yield machine.outputs(machine.forest.add(Tree([0, 1, name]) for name in BINARY))
        yield machine.outputs(machine.forest.add(Tree([0, name]) for name in UNARY))


def scores(single):
    for rows, loss in product((3, 17, 61, 130, 300, 1100), ("mse", "correlation")):
        X = normal(rows, 3) * [1, 30, 1e6]
        objective = Objective(Machine(Forest(3), Data(X, X[:, 0] * X[:, 0]), single), loss)
        for functions in (BINARY + UNARY, ["add", "sub", "mul", "div", "aq"]):
            roots = grow(objective.machine, functions, 300, rows)
            yield objective.machine.outputs(roots)
            yield objective.score(roots)


def gradients():
    for rows, loss in product((3, 61, 300), ("mse", "correlation")):
        X = normal(rows, 3) * [1, 30, 1e6]
        objective = Objective(Machine(Forest(3), Data(X, X[:, 0] * X[:, 0])), loss)
        yield from map(Tape(objective).gradient, grow(objective.machine, BINARY + UNARY, 200, rows))


def tuning():
    for rows in range(1, 140, 3):
        data = Data(normal(rows, 3), normal(rows))
        machine = Machine(Forest(3), data)
        roots = grow(machine, BINARY[:5], 10, rows)
        yield tuned_fitness(Objective(machine), roots, GradientDescent, 2, 0.1)
        for penalty in ("squared", "absolute", "huber"):
            by_row = RowLoss(data, penalty, Random(rows).uniform(0, 2, rows), float(penalty == "huber"))
            yield tuned_fitness(Objective(machine, by_row=by_row), roots, LevenbergMarquardt, 3)


def regression():
    for rows, count in product((13, 64, 301), range(1, 12)):
        columns, target = normal(count, rows), normal(rows)
        yield from linear.regress(columns, target)
        yield linear.leverages(columns)
        yield from linear.screen(normal(20, rows), Random(rows).uniform(1, 2, rows), columns, target)


def digest(arrays):
    """The sign and payload of a NaN are the CPU's own."""
    return sha256(b"".join(np.where(np.isnan(a), np.nan, a).tobytes() for a in arrays)).hexdigest()[:16]


if __name__ == "__main__":
    parts = {
        "primitives": primitives(single=False),
        "primitives in float32": primitives(single=True),
        "scores": scores(single=False),
        "scores in float32": scores(single=True),
        "gradients": gradients(),
        "tuning": tuning(),
        "regression": regression(),
    }
    print(json.dumps([SIMD, {name: digest(arrays) for name, arrays in parts.items()}]))
