"""Writes a model's file without losing another."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from gpbench.datasets.cells import STDIN
from gpbench.datasets.definitions import TableProblem
from gpbench.datasets.problem import Problem
from gpbench.errors import GpbenchError
from gpbench.files import write_atomically
from gpbench.fitting.result import Fit
from gpbench.fitting.saved import record_of
from gpbench.models.stored import read


def save(fit: Fit, path: Path, problem: Problem) -> None:
    check_replaceable(path, problem)  # another fit may have ended during this one
    record = record_of(fit, problem)
    record["source_hash"] = _source_hash(problem)
    record["checksum"] = _hash(record)
    write_atomically(path, (json.dumps(record, indent=2, ensure_ascii=False) + "\n").encode())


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
