"""The MAE of runs that were stored without it, from their models."""

from collections.abc import Mapping

import numpy as np

from gpbench.datasets.catalog.problems import catalog
from gpbench.datasets.definitions import CatalogProblem, Definition, TableProblem
from gpbench.datasets.problem import Problem, Tables
from gpbench.engine.data import Data
from gpbench.errors import GpbenchError
from gpbench.models.evaluation import mean_absolute_error
from gpbench.models.parser import parse
from gpbench.results.store import Results
from gpbench.results.study import Study


def with_mae(results: Results, own_tables: Mapping[str, Definition]) -> Results:
    """Nothing is downloaded, and a user's table is read only where `own_tables`, from their suite, says."""
    study, runs = results.study, results.runs
    lacking = runs[(runs["status"] == "ok") & runs.reindex(columns=["train_mae"])["train_mae"].isna()]
    predicts = lacking.reindex(columns=["own_predictions"])["own_predictions"] == 1
    for method in dict.fromkeys(lacking["method"]):
        if study.suite.methods[method].outside or predicts[lacking["method"] == method].any():
            raise GpbenchError(
                f"{method}'s runs were stored without MAE, and its errors are not those of a stored formula; "
                "run it again, or leave it out with --methods"
            )
    columns = {str(name): runs[name].to_numpy(float, copy=True) for name in runs if str(name).endswith("_mae")}
    tables: Tables = {}
    for name, of_problem in lacking.groupby("problem", sort=False):
        problem = _problem(study, str(name), own_tables, tables)
        for run, group in of_problem.groupby("run"):
            trees = [parse(model, problem.variables)[0] for model in group["model"]]
            for split, rows in problem.sets(study.suite.seed, int(str(run))).items():
                data, column = Data(rows.X, rows.y), columns.setdefault(f"{split}_mae", np.full(len(runs), np.nan))
                column[runs.index.get_indexer(group.index)] = [mean_absolute_error(tree, data) for tree in trees]
    return Results(study, runs.assign(**columns))


def _problem(study: Study, name: str, own_tables: Mapping[str, Definition], tables: Tables) -> Problem:
    from gpbench.datasets.catalog.download import cached_source

    definition = study.suite.problems[name]
    cause = f"the runs on {name} were stored without MAE, and computing it needs"
    if isinstance(definition, TableProblem) and name not in own_tables:
        raise GpbenchError(f"{cause} {definition.file}; pass the suite that defines it with --suite")
    if isinstance(definition, CatalogProblem):
        entry = catalog().get(definition.dataset)
        if entry and not cached_source(definition.dataset, entry):
            raise GpbenchError(f"{cause} the data; get it with `gpbench datasets fetch {definition.dataset}`")
    problem = study.problem(name, own_tables, tables=tables)
    if not study.has_seen(problem):
        raise GpbenchError(f"{cause} the data that they saw, which has changed; restore it, or choose another metric")
    return problem
