"""Writes a model's file without losing another."""

import json
from hashlib import sha256
from pathlib import Path
from typing import Any

from gpbench.datasets.definitions import TableProblem
from gpbench.datasets.problem import Problem
from gpbench.datasets.tables.cells import STDIN
from gpbench.errors import GpbenchError
from gpbench.fitting.result import Fit
from gpbench.fitting.saving.contents import record_of
from gpbench.models.stored import read
from gpbench.system.files import locked_folder
from gpbench.system.outputs import keep_copy, write_keeping_copy

# An ending can hold a time, so two fits that found the very same may differ in these.
_INCIDENTAL = ("ending", "checksum")


def save(fit: Fit, path: Path, problem: Problem) -> Path | None:
    """Returns where the model that was there is kept, if it was another."""
    record = record_of(fit, problem)
    record["source_hash"] = source_hash(problem)
    record["checksum"] = short_hash(record)
    content = (json.dumps(record, indent=2, ensure_ascii=False) + "\n").encode()
    with locked_folder(path):
        try:
            check_replaceable(path, problem)
        except GpbenchError as error:
            copy = keep_copy(path, content, _are_alike)
            raise GpbenchError(f"this model is saved in {copy}, because by the end of the fit {error}") from None
        return write_keeping_copy(path, content, _are_alike)


def _are_alike(first: bytes, second: bytes) -> bool:
    incidental = dict.fromkeys(_INCIDENTAL)
    try:
        return bool(json.loads(first) | incidental == json.loads(second) | incidental)
    except (ValueError, TypeError):  # a copy that was edited may be anything
        return False


def short_hash(value: Any) -> str:
    return sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def source_hash(problem: Problem) -> str | None:
    """Tells one table from another after its rows have changed, without revealing where it lies."""
    table = problem.definition
    assert isinstance(table, TableProblem)
    path = Path(table.file)
    if path == STDIN or not path.is_file():  # what comes through a pipe is another table each time
        return None
    return short_hash([str(path.resolve()), table.sheet])


def is_same_table(problem: Problem, data_hash: str | None, file_hash: str | None) -> bool:
    """Whether these hashes are of the problem's numbers, or else of its file."""
    return data_hash == problem.data_hash or (file_hash is not None and file_hash == source_hash(problem))


def check_replaceable(path: Path, problem: Problem) -> None:
    """Only an unedited model of the same target in the same table may be written over."""
    if not path.exists():
        return
    try:
        record = read(path).record
    except GpbenchError:
        raise GpbenchError(f"{path} exists and is no model that this gpbench wrote; choose another --out") from None
    checksum = record.pop("checksum", None)
    if checksum not in (None, short_hash(record)):
        obstacle = "was edited after gpbench wrote it"
    elif record.get("target") != problem.target:
        obstacle = f"holds a model of {record.get('target')!r}, not of {problem.target!r}"
    elif not is_same_table(problem, record.get("data_hash"), record.get("source_hash")):
        obstacle = f"holds a model of {problem.target!r} from other data"
    else:
        return
    raise GpbenchError(f"{path} {obstacle}; choose another --out, or delete it")
