"""The methods of results-3.toml and of results-2-judged.h5."""

import numpy as np

from gpbench import search


@search.algorithm(version=1)
def says(run, *, formula: str):
    return run.space().parse(formula)


class Slope:
    def fit(self, X, y):
        self.slope = float(np.sum(X[:, 0] * y) / np.sum(X[:, 0] ** 2))

    def predict(self, X):
        return self.slope * X[:, 0]


def true_formula(regressor, variables):
    return f"{regressor.slope:.3g} * {variables[0]}"


def false_formula(regressor, variables):
    return f"3 * {variables[0]} / {variables[1]}"
