"""Problems with a truth, and other ways to write one."""

import sympy

from gpbench import Model
from gpbench.datasets.catalog.problems import catalog, problem_table
from gpbench.datasets.definitions import read_definition
from gpbench.datasets.problem import prepare


def problem(formula, low=1, high=5, variables=("x", "y", "z"), **settings):
    sample = {"points": 200, "range": [low, high]}
    table = {"formula": formula, "variables": variables, "train": sample, "test": sample} | settings
    return prepare("law", read_definition(table))


def catalog_problems(tables):
    """Those with a truth: the tables, which need the mirror, or the formulas, with fewer rows."""
    for name, entry in catalog().items():
        table = problem_table(name)
        for split in {"train", "test"} & table.keys():
            table[split] = table[split] | ({"points": 300} if table[split].get("points", 0) > 300 else {})
        if bool(entry.sources) == tables and (definition := read_definition(table)).truth:
            yield prepare(name, definition)


def model(formula, law):
    if isinstance(formula, sympy.Expr):
        formula = str(formula.xreplace({sympy.E: sympy.E.n(17)}))
    return Model.parse(formula, law.variables)
