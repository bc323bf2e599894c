"""How well `fit` picks, with no options, on simulated tables, on textbook laws with noise, and on real tables.

The error ratio is the pick's RMSE against the true curve, over that of the true form's own fit. That fit starts from
the true constants, and is of the logarithms where the errors are multiplicative. No price was chosen on these tables.
"""

from collections.abc import Callable, Iterable
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np
from loky import get_reusable_executor
from scipy.optimize import least_squares

from benchmarks.laws import problems_of
from benchmarks.measure import show
from benchmarks.tables import FAMILIES, NEW_ROWS, Table, tables
from gpbench import Model
from gpbench.algorithms.laws.pick import is_plane
from gpbench.datasets.definitions import TableProblem
from gpbench.datasets.problem import Problem
from gpbench.fitting.holdout import fit_table
from gpbench.fitting.request import Request
from gpbench.fitting.result import Fit
from gpbench.fitting.table import read_table
from gpbench.judge.verdict import recovered
from gpbench.models.model import tree_of

SEED, REPEATS = 1, 1
LEVEL = 0.9
LAW_ROWS, LAW_NOISE = 30, 0.03
MOST_LAW_COLUMNS = 4  # more could not be told apart on so few rows
AGAIN = 4  # every so-manyth table is fitted again with another seed, and in another unit and order


def fitted(X: np.ndarray, y: np.ndarray, names: Iterable[str], seed: int = 0) -> Fit:
    """As `gpbench fit` does it, on one core."""
    with TemporaryDirectory() as folder:
        header = ",".join([*names, "target"])
        np.savetxt(f"{folder}/table.csv", np.column_stack([X, y]), "%.17g", ",", header=header, comments="")
        table = read_table(TableProblem.check({"file": f"{folder}/table.csv", "target": "target"}))
    return fit_table(table, Request.of({}), seed)


def each(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    return list(get_reusable_executor().map(work, items))


def own_fit(table: Table) -> np.ndarray:
    """The true form's predictions for the new rows."""
    form, link = Model.parse(table.form, ["x", *table.constants]), np.log if table.errors == "multiplicative" else None
    start = np.array([*table.constants.values()])

    def outputs(x: np.ndarray, values: np.ndarray) -> np.ndarray:
        return form.predict(np.column_stack([x / table.unit, np.tile(values, (len(x), 1))]))

    size = table.true_y[0] / outputs(table.new_x[:1], start)[0]

    def misses(values: np.ndarray) -> np.ndarray:
        predictions = size * outputs(table.x, values)
        return np.log(np.maximum(predictions / table.y, 1e-9)) if link else (predictions - table.y) / size

    return size * outputs(table.new_x, least_squares(misses, start, x_scale="jac").x)


def error_ratios(table: Table, predictions: np.ndarray) -> np.ndarray:
    """Inside the range, and beyond it."""
    misses = np.nan_to_num([predictions, own_fit(table)], nan=np.inf) - table.true_y
    with np.errstate(over="ignore"):
        pick, own = np.sqrt(np.mean(np.square(misses).reshape(2, 2, NEW_ROWS), axis=2))
    return pick / own


class Score(NamedTuple):
    is_line: bool
    ratio_inside: float
    ratio_beyond: float
    covered_inside: float
    covered_beyond: float


def scored(table: Table) -> Score:
    fit = fitted(table.x, table.y, "x")
    lower, upper = fit.band.interval(table.new_x[:, None], ["x"], LEVEL)
    covered = ((lower <= table.new_y) & (table.new_y <= upper)).reshape(2, NEW_ROWS).mean(axis=1)
    ratios = error_ratios(table, fit.pick.model.predict(table.new_x))
    return Score(is_plane(tree_of(fit.pick.model).tokens()), *ratios, *covered)


def agreements(table: Table) -> tuple[bool, bool]:
    """Whether the predictions stay the same with another seed, and with the rows reversed and in other units."""
    first = fitted(table.x, table.y, "x").pick.model.predict(table.new_x)
    reseeded = fitted(table.x, table.y, "x", seed=1).pick.model.predict(table.new_x)
    converted = fitted(25.4 * table.x[::-1], table.y[::-1] / 1000, "x").pick.model.predict(25.4 * table.new_x) * 1000
    # A simple value may move a prediction by some of its error, but another form moves it by more, beyond the range.
    return tuple(np.allclose(other, first, rtol=0, atol=1e-3 * np.ptp(table.y)) for other in (reseeded, converted))


def law_is_found(problem: Problem) -> bool:
    rows = problem.sets(0, 0)["train"]
    noisy = rows.y[:LAW_ROWS] * np.exp(LAW_NOISE * np.random.default_rng(0).normal(size=LAW_ROWS))
    names = [f"x{i}" for i in range(len(rows.variables))]
    pick = fitted(rows.X[:LAW_ROWS], [float(f"{value:.5g}") for value in noisy], names).pick.model
    return recovered(Model(tree_of(pick), rows.variables), problem) == "yes"


def accepted_form(problem: Problem) -> list[str]:
    rows = problem.table
    pick = Model(tree_of(fitted(rows.X, rows.y, rows.variables).pick.model), rows.variables)
    return [problem.name, recovered(pick, problem), str(pick)[:100]]


def simulation() -> None:
    all_tables, lines = list(tables(SEED, REPEATS)), []
    scores = np.array(each(scored, all_tables))
    groups = {name: [table.family == name for table in all_tables] for name in FAMILIES}
    groups["lines and noise"] = np.logical_or(groups["line"], groups["noise"])
    for name, chosen in (groups | {"all": slice(None)}).items():
        its = scores[chosen]
        means = [f"{share:.1%}" for share in its.mean(axis=0)]
        lines.append([name, len(its), means[0], *np.median(its[:, 1:3], axis=0), *means[3:]])
    header = ["Tables", "Count", "A line or constant", "Median error ratio inside", "Beyond"]
    show([*header, f"In the {LEVEL:.0%} interval, inside", "Beyond"], lines)
    same = np.array(each(agreements, all_tables[::AGAIN]))
    show(["Tables", "Same with another seed", "Same in other units and order"], [[len(same), *same.sum(axis=0)]])


def main() -> None:
    simulation()
    laws = [problem for problem in problems_of("feynman") if len(problem.variables) <= MOST_LAW_COLUMNS]
    found = each(law_is_found, laws)
    show(["Feynman's laws", "Recovered"], [[len(found), f"{sum(found)} ({np.mean(found):.0%})"]])
    show(["Table", "Accepted form", "Pick"], each(accepted_form, problems_of("first-principles")))
