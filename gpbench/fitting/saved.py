"""A model as a JSON file. docs/fitting.md describes the format."""

import json
import math
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gpbench.datasets.cells import STDIN
from gpbench.datasets.definitions import TableFormat, TableProblem
from gpbench.datasets.problem import Problem
from gpbench.datasets.tables import read_columns
from gpbench.engine.arrays import Floats
from gpbench.errors import GpbenchError
from gpbench.files import read_text, write_atomically
from gpbench.fitting.result import Fit
from gpbench.models.model import Model, tree_of
from gpbench.version import VERSION

FORMAT = "gpbench model"
FORMAT_VERSION = 1
SIZE_LIMIT = 1 << 24


class Saved(NamedTuple):
    model: Model
    record: dict[str, Any]


def save(fit: Fit, path: Path, problem: Problem) -> None:
    check_replaceable(path, problem)  # another fit may have ended during this one
    model = fit.pick.model
    record: dict[str, Any] = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "gpbench_version": VERSION,
        "model": str(model),
        "variables": model.variables,
        "scores": {name: value if math.isfinite(value) else None for name, value in fit.pick.scores.items()},
    }
    record |= fit.provenance | {"decimal": problem.decimal, "source_hash": _source_hash(problem)}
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
        record = load(path).record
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


def load(path: Path) -> Saved:
    try:
        record = json.loads(read_text(path, SIZE_LIMIT))
        if record["format"] != FORMAT:
            raise KeyError("format")
        if record["format_version"] > FORMAT_VERSION:
            raise GpbenchError(
                f"its format version {record['format_version']} is newer than this release's; upgrade gpbench"
            )
        TableFormat.check({"decimal": record.get("decimal")})
        return Saved(Model.parse(record["model"], list(record["variables"])), record)
    except GpbenchError as error:
        raise GpbenchError(f"{path}: {error}") from None
    except json.JSONDecodeError as error:
        raise GpbenchError(f"{path} is no gpbench model: it is not valid JSON ({error})") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise GpbenchError(f"{path} is no gpbench model; `gpbench fit` writes one") from None


def predict_table(saved: Saved, path: Path, form: TableFormat) -> Floats:
    """The table needs only the columns that the formula reads, in any order."""
    model = saved.model
    used = sorted({token for token in tree_of(model).tokens() if isinstance(token, int)})
    columns = read_columns(path, [model.variables[column] for column in used], form, saved.record.get("decimal"))
    inputs = np.zeros((len(columns), len(model.variables)))
    inputs[:, used] = columns
    return model.predict(inputs)
