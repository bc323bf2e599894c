"""Writes a fit as a JSON file. models/stored.py reads it, and docs/models.md describes it."""

import json
import math
from hashlib import sha256
from pathlib import Path
from typing import Any

import numpy as np

from gpbench.datasets.cells import STDIN
from gpbench.datasets.definitions import TableProblem
from gpbench.datasets.problem import Problem
from gpbench.errors import GpbenchError
from gpbench.files import write_atomically
from gpbench.fitting.result import Fit, Fitted
from gpbench.models.stored import FORMAT, FORMAT_VERSION, read
from gpbench.version import VERSION


def save(fit: Fit, path: Path, problem: Problem) -> None:
    check_replaceable(path, problem)  # another fit may have ended during this one
    record: dict[str, Any] = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "gpbench_version": VERSION,
        "target": fit.target,
        "variables": fit.pick.model.variables,
        **_formula(fit.pick),
        "loss": fit.errors.loss,
        "has_sigma": fit.errors.has_sigma,
        "units": fit.units,
        "ending": fit.ending,
        "warnings": fit.warnings,
        "columns": problem.columns or None,
        "ranges": _ranges(fit),
        "front": [_formula(member) | {"chosen": member.chosen} for member in fit.front],
        "decimal": problem.decimal,
        "data_hash": problem.data_hash,
        "source_hash": _source_hash(problem),
    }
    record |= {key: value for key, value in fit.provenance.items() if key not in record}
    record["checksum"] = _hash(record)
    write_atomically(path, (json.dumps(record, indent=2, ensure_ascii=False) + "\n").encode())


def _formula(member: Fitted) -> dict[str, Any]:
    return {
        "model": str(member.model),
        "size": member.model.size,
        "scores": {name: _number(value) for name, value in member.scores.items()},
        "template": member.template,
        "constants": [
            {"name": name, "value": _number(value), "error": _number(error)} for name, value, error in member.constants
        ],
    }


def _number(value: float | None) -> float | None:
    """JSON has no NaN or infinity."""
    return float(value) if value is not None and math.isfinite(value) else None


def _ranges(fit: Fit) -> dict[str, list[float]]:
    """The held-out rows count: the formula was tried on them, and its own table should draw no warning."""
    X = np.concatenate([rows.X for rows in (fit.train, fit.test) if rows is not None])
    variables = fit.pick.model.variables
    return {name: [float(column.min()), float(column.max())] for name, column in zip(variables, X.T, strict=True)}


def _hash(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def _source_hash(problem: Problem) -> str | None:
    """Tells one table from another after its rows have changed, without revealing where it lies."""
    table = problem.definition
    assert isinstance(table, TableProblem)
    path = Path(table.file)
    # What comes through a pipe is another table each time.
    return _hash([str(path.resolve()), table.sheet]) if path != STDIN and path.is_file() else None


def check_replaceable(path: Path, problem: Problem) -> None:
    """Only an unedited model of the same target in the same table may be written over."""
    if not path.exists():
        return
    try:
        record = read(path).record
    except GpbenchError:
        raise GpbenchError(f"{path} exists and is no model that this gpbench wrote; choose another --out") from None
    assert problem.table is not None
    checksum, source = record.pop("checksum", None), _source_hash(problem)
    if checksum not in (None, _hash(record)):
        obstacle = "was edited after gpbench wrote it"
    elif record.get("target") != problem.table.target:
        obstacle = f"holds a model of {record.get('target')!r}, not of {problem.table.target!r}"
    elif record.get("data_hash") != problem.data_hash and not (source and source == record.get("source_hash")):
        obstacle = f"holds a model of {problem.table.target!r} from other data"
    else:
        return
    raise GpbenchError(f"{path} {obstacle}; choose another --out, or delete it")
