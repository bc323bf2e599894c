"""One run of a peer with the GECCO 2023 settings: python peers.py NAME DATA.npz SEED [GENERATIONS LM_STEPS]

It stands alone, so that a Python without gpbench can run it. Each fitness is the peer's nearest to correlation.
"""

import json
import operator
import random
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from typing import Any

import numpy as np

POPULATION, GENERATIONS, TOURNAMENT, DEPTH = 1024, 100, 7, 10

Outcome = tuple[float, float, Callable[[np.ndarray], Any]]  # CPU seconds, the last population's mean size, the model


def aq(a: Any, b: Any) -> Any:
    return a / np.sqrt(1 + b * b)


def pyoperon(X: np.ndarray, y: np.ndarray, seed: int, generations: int = GENERATIONS, steps: int = 0) -> Outcome:
    from pyoperon.sklearn import SymbolicRegressor

    regressor = SymbolicRegressor(
        allowed_symbols="add,sub,mul,aq,constant,variable",
        population_size=POPULATION,
        generations=generations,
        tournament_size=TOURNAMENT,
        crossover_probability=0.7,
        mutation_probability=0.3,
        max_length=200,
        max_depth=DEPTH + 1,  # Operon counts levels
        max_evaluations=10**9,
        optimizer="lm",
        optimizer_iterations=steps,
        n_threads=1,
        random_state=seed,
    )
    started = time.process_time()
    regressor.fit(X, y)
    seconds = time.process_time() - started
    assert regressor.stats_["generations"] == generations
    return (
        seconds,
        np.mean([member.Genotype.Length for member in regressor.individuals_[:POPULATION]]),
        regressor.predict,
    )


def gplearn(X: np.ndarray, y: np.ndarray, seed: int) -> Outcome:
    from gplearn.fitness import make_fitness
    from gplearn.functions import make_function
    from gplearn.genetic import SymbolicRegressor

    regressor = SymbolicRegressor(
        population_size=POPULATION,
        generations=GENERATIONS + 1,  # gplearn counts the first population
        tournament_size=TOURNAMENT,
        function_set=("add", "sub", "mul", make_function(function=aq, name="aq", arity=2, wrap=False)),
        metric=make_fitness(function=lambda y, f, _: correlation_loss(f, y), greater_is_better=False, wrap=False),
        p_crossover=0.7,
        p_subtree_mutation=0.3,
        p_hoist_mutation=0,
        p_point_mutation=0,
        parsimony_coefficient=1e-4,  # it has no depth limit, so this is all that checks its trees' growth
        stopping_criteria=-1,
        random_state=seed,
    )
    started = time.process_time()
    regressor.fit(X, y)
    return time.process_time() - started, regressor.run_details_["average_length"][-1], regressor.predict


def correlation_loss(outputs: Any, y: np.ndarray) -> float:
    f, t = outputs - np.mean(outputs), y - y.mean()
    loss = 1 - (f @ t) ** 2 / ((f @ f) * (t @ t)) if np.ndim(f) else 1.0
    return float(loss) if np.isfinite(loss) else 1.0


def deap(X: np.ndarray, y: np.ndarray, seed: int) -> Outcome:
    from deap import algorithms, base, creator, gp, tools

    random.seed(seed)
    primitives = gp.PrimitiveSet("main", X.shape[1])
    for function in (np.add, np.subtract, np.multiply, aq):
        primitives.addPrimitive(function, 2)
    primitives.addEphemeralConstant("constant", partial(random.uniform, -1, 1))
    creator.create("Loss", base.Fitness, weights=(-1.0,))
    creator.create("Individual", gp.PrimitiveTree, fitness=creator.Loss)
    toolbox = base.Toolbox()
    toolbox.register("clone", creator.Individual)  # much faster than its default, a deep copy
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register("mutate", gp.mutUniform, expr=lambda pset, type_: gp.genFull(pset, 0, 2), pset=primitives)
    for name in ("mate", "mutate"):
        toolbox.decorate(name, gp.staticLimit(operator.attrgetter("height"), DEPTH))
    columns = list(np.ascontiguousarray(X.T))

    def scored(trees: list[Any]) -> list[Any]:
        for tree in trees:
            tree.fitness.values = (correlation_loss(gp.compile(tree, primitives)(*columns), y),)
        return trees

    started = time.process_time()
    population = scored([creator.Individual(gp.genHalfAndHalf(primitives, 2, 6)) for _ in range(POPULATION)])
    for _ in range(GENERATIONS):
        parents = tools.selTournament(population, POPULATION, TOURNAMENT)
        population = tools.selBest(population, 10) + scored(
            algorithms.varOr(parents, toolbox, POPULATION - 10, 0.7, 0.3)
        )
    seconds = time.process_time() - started
    best = gp.compile(tools.selBest(population, 1)[0], primitives)
    return seconds, np.mean([*map(len, population)]), lambda rows: best(*rows.T)


if __name__ == "__main__":
    name, data = sys.argv[1], np.load(sys.argv[2])
    engine = {"pyoperon": pyoperon, "gplearn": gplearn, "deap": deap}[name]
    with np.errstate(all="ignore"):
        # By column, because pyoperon 0.5.0's predict reads any array as if it were.
        seconds, size, predict = engine(np.asfortranarray(data["X"]), data["y"], *map(int, sys.argv[3:]))
        outputs = [predict(np.asfortranarray(data[rows])).tolist() for rows in ("X", "test")]
    print(json.dumps([f"{name} {version(name)}", seconds, float(size), *outputs]))
