"""Generational GP (Koza, 1992) and NSGA-II (Deb and others, 2002), with the parts that a method's settings choose."""

import numpy as np

from gpbench import search
from gpbench.algorithms.gp.settings import GPSettings
from gpbench.algorithms.user import operators
from gpbench.algorithms.user.code import UserCode, label
from gpbench.errors import GpbenchError
from gpbench.search import Objective, Population, Result, Run, Space, Tree, Trees
from gpbench.search.numeric import Floats, Indices


class GP(GPSettings):
    NAME = "gp"
    VERSION = 1
    SEEDED = True

    def search(self, run: Run) -> Result:
        return evolve(run, self)


def evolve(run: Run, gp: GP) -> Result:
    space, objective = run.space(), run.objective()
    trees, fitness = space.ramped(gp.population), np.empty(0)
    champions, losses = [], []
    for generation in run.generations():
        if generation and run.evaluations_left < _cost(trees, gp):
            break
        trees, fitness = advance(run, space, objective, gp, trees, fitness, generation)
        best = int(fitness.argmin())
        champions.append(trees[best])
        losses.append(fitness.item(best))
        run.offer(trees[best : best + 1], objective, fitness[best : best + 1])
    if gp.precision == "float32" and min(losses) < np.inf:  # the finalists are judged in full precision
        objective = run.objective(precision="float64")
        losses = objective(space.batch(champions), paid=True).tolist()
        fitness = objective(trees, paid=True) if gp.survival == "nsga2" else fitness
    front = trees[search.pareto_order(fitness, trees.sizes)[1] == 0] if gp.survival == "nsga2" else trees[:0]
    return Result(_winner(champions, losses, sorted(front, key=len), objective, gp), front=front)


def advance(
    run: Run, space: Space, objective: Objective, gp: GP, trees: Trees, fitness: Floats, generation: int
) -> tuple[Trees, Floats]:
    """This generation's trees and their fitness, from the last one's, or in the first from unscored trees."""
    if generation == 0:
        return _score(run, trees, objective, gp, generation)
    children = _breed(run, space, objective, gp, trees, fitness)
    if gp.survival == "generational":
        elite = trees[search.fittest(fitness, gp.elite_size)]
        return _score(run, search.concatenate([elite, *children]), objective, gp, generation)
    offspring, theirs = _score(run, search.concatenate(children), objective, gp, generation)
    trees, fitness = search.concatenate([trees, offspring]), np.concatenate([fitness, theirs])
    kept = search.pareto_order(fitness, trees.sizes)[0][: gp.population]
    return trees[kept], fitness[kept]


def _score(run: Run, trees: Trees, objective: Objective, gp: GP, generation: int) -> tuple[Trees, Floats]:
    """Score the trees, and tune the best if this is one of the generations for it."""
    tuning = gp.tuning
    if tuning is None or isinstance(tuning.every, str) or generation % tuning.every:
        return trees, objective(trees)
    if tuning.top == 1 and not run.has_budget:  # all get their turn, so none needs a fitness beforehand
        run.spend(len(trees), len(run.rows))
        return objective.tune(trees)
    fitness = objective(trees)
    chosen = search.fittest(fitness, max(1, round(tuning.top * len(trees))))
    tuned, fitness[chosen] = objective.tune(trees[chosen])
    return trees.with_trees(chosen, tuned), fitness


def _cost(trees: Trees, gp: GP) -> int:
    """The evaluations that another generation takes, with any tuning at the end."""
    if not (gp.max_evaluations and gp.tuning and gp.tuning.every == "final"):
        return gp.population
    leaves = int(trees.sizes.max()) // 2 + 1
    return gp.population + 2 * gp.tuning.steps * (1 if gp.tuning.optimizer == "lm" else leaves)


def _breed(run: Run, space: Space, objective: Objective, gp: GP, trees: Trees, fitness: Floats) -> list[Trees]:
    """Make the children, each by one operator. What the probabilities leave over is copied."""
    count = gp.population - gp.elite_size
    crossed, mutated, *rest = run.random.multinomial(count, gp.variation_probabilities)
    chosen = _select(run, objective, gp, trees, fitness, count + crossed)
    fathers, mothers = trees[chosen[:crossed]], trees[chosen[crossed : 2 * crossed]]
    mutants, start = trees[chosen[2 * crossed : 2 * crossed + mutated]], 2 * crossed + mutated
    if isinstance(gp.crossover, UserCode):
        children = [operators.vary("crossover", gp.crossover, run, space, mothers, fathers)]
    else:
        children = [space.crossover(mothers, fathers)]
    if isinstance(gp.mutation, UserCode):
        children.append(operators.vary("mutation", gp.mutation, run, space, mutants))
    else:
        children.append(space.mutate(mutants))
    for vary, share in zip((space.mutate_points, space.mutate_constants, space.batch), rest):  # noqa: B905
        if share:
            children.append(vary(trees[chosen[start : start + share]]))
            start += share
    return children


def _select(run: Run, objective: Objective, gp: GP, trees: Trees, fitness: Floats, count: int) -> Indices:
    if isinstance(gp.selection, UserCode):
        return operators.select(gp.selection, run, Population(trees, fitness, objective), count)
    if gp.selection == "lexicase":
        # Copies pass every row together, so they would only prolong each selection to the last row.
        distinct = trees.distinct()
        return distinct[search.lexicase(objective.errors(trees[distinct], paid=True), count, run.random)]
    if gp.survival == "nsga2":
        order, _ = search.pareto_order(fitness, trees.sizes)
        return order[search.tournament(np.arange(float(len(trees))), count, gp.tournament_size, run.random)]
    return search.tournament(fitness, count, gp.tournament_size, run.random)


def _winner(champions: list[Tree], losses: list[float], front: list[Tree], objective: Objective, gp: GP) -> Tree:
    """The best model of any generation."""
    if min(losses) == np.inf:
        culprit = f"{label(gp.fitness)} gave no model" if isinstance(gp.fitness, UserCode) else "no model had"
        raise GpbenchError(f"{culprit} a finite fitness")
    if gp.size_penalty:
        winner = (front + champions)[objective.most_economical(front + champions, gp.size_penalty)]
    else:
        winner = champions[losses.index(min(losses))]
    return objective.tune(winner)[0][0] if gp.tuning and gp.tuning.every == "final" else winner
