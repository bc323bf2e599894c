"""Evolution, for tables that follow no neat law: NSGA-II on error and size, over standardised columns."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from gpbench import search
from gpbench.algorithms.gp.evolution import GP, advance
from gpbench.algorithms.laws import forms, writing
from gpbench.algorithms.laws.forms import Sum
from gpbench.algorithms.laws.relevance import standardised
from gpbench.search import Rows, Run, numeric

# None of these has a pole.
_FUNCTIONS = {"add": "add", "sub": "add", "mul": "mul", "aq": "sqrt", "sin": "sin"}


class Evolution:
    def __init__(self, run: Run, rows: Rows, columns: Sequence[int], functions: Collection[str], longest: int) -> None:
        Z, means, deviations = standardised(rows.X)
        # Trees choose evenly among all the run's variables, so the promising columns fill all their places.
        places = np.resize(columns, len(Z)).tolist()
        self._leaves = [
            forms.scaled(forms.variable(j) + forms.constant(-float(means[j])), 1 / float(deviations[j])) for j in places
        ]
        self._run, self._y = run, rows.y
        self._roots = np.ones(len(rows)) if rows.weights is None else np.sqrt(rows.weights)
        self._gp = GP.check(
            {
                "population": 300,
                "survival": "nsga2",
                "tournament_size": 2,
                "tuning": {"optimizer": "lm", "top": 0.25, "steps": 3},
                "crossover_probability": 0.5,
                "point_mutation_probability": 0.2,
            }
        )
        self._space = run.space(
            functions=[name for name, needs in _FUNCTIONS.items() if needs in functions] or ["add"],
            max_length=min(50, longest),
            initial_depth=(1, 3),
            weight_probability=0.7,
            constant_probability=1 / (1 + len(columns)),
            function_bias=0.7,
        )
        self._objective = run.objective(rows.with_inputs(Z[places].T), "rmse", scaling=True)
        self._trees, self._fitness = self._space.ramped(self._gp.population), np.empty(0)

    def generations(self, count: int) -> Iterator[None]:
        for generation in range(count):
            arguments = self._run, self._space, self._objective, self._gp, self._trees, self._fitness
            self._trees, self._fitness = advance(*arguments, generation)
            yield

    def front(self) -> list[Sum]:
        if not len(self._fitness):
            return []
        trees, found = self._trees[search.pareto_order(self._fitness, self._trees.sizes)[1] == 0], []
        for tree, outputs in zip(trees, self._objective.outputs(trees, paid=True), strict=True):
            offset, slope = numeric.regress([self._roots, self._roots * outputs], self._roots * self._y)[0].tolist()
            found.append(
                forms.normal(forms.scaled(writing.read(tree.nodes, self._leaves), slope) + forms.constant(offset))
            )
        return found
