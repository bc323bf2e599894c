"""Judging the runs of a results file."""

from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from gpbench.datasets.definitions import FormulaProblem, TableProblem
from gpbench.datasets.problem import Problem, prepare
from gpbench.errors import GpbenchError
from gpbench.judge.columns import judged
from gpbench.results import store
from gpbench.results.hdf5 import JUDGED
from gpbench.results.store import Results
from gpbench.results.study import Study
from gpbench.suites.suite import Suite


def judge_file(path: Path, suite: Suite | None = None, mirror: Path | None = None) -> Results:
    """Judge every run afresh and replace the file. A user's tables, and the truths beside them, come from `suite`."""
    store.read(path, [])  # before the lock, which would leave a folder behind for a mistyped name
    with store.writing(path) as writer:
        results = store.read(path)
        study = _with_truths(results.study, suite)
        problems = {name: _problem(study, name, suite, mirror) for name in results.runs["problem"].unique()}
        runs = results.runs.reindex(columns=["problem", "status", "model", "test_r2"]).to_dict("records")
        found = [judged(run, problems[run["problem"]]) for run in tqdm(runs, unit="run", leave=False, disable=None)]
        columns = {name: [row.get(name, blank) for row in found] for name, blank in JUDGED.items()}
        results = replace(results, study=study, runs=results.runs.assign(**columns) if found else results.runs)
        writer.replace(results)
    return results


def _with_truths(study: Study, suite: Suite | None) -> Study:
    problems = dict(study.suite.problems)
    for name, given in (suite.problems if suite else {}).items():
        if name in problems and given.truth and not isinstance(problems[name], FormulaProblem):
            problems[name] = problems[name].model_copy(update={"truth": given.truth})
    return study.model_copy(update={"suite": study.suite.model_copy(update={"problems": problems})})


def _problem(study: Study, name: str, suite: Suite | None, mirror: Path | None) -> Problem:
    definition, data = study.suite.problems[name], study.data[name]
    if definition.truth is None or isinstance(definition, FormulaProblem):  # there is no table to read
        return Problem(name, definition, data.variables, data.hash)
    if isinstance(definition, TableProblem):
        if suite is None or not isinstance(given := suite.problems.get(name), TableProblem):
            raise GpbenchError(
                f"the problem {name} reads {definition.file}; pass the suite that defines it with --suite"
            )
        definition = given.model_copy(update={"truth": definition.truth})
    problem = prepare(name, definition, mirror)
    if (problem.data_hash, problem.variables) != (data.hash, data.variables):
        raise GpbenchError(f"{name}: the data is not what the runs saw; restore it, and judge again")
    return problem
