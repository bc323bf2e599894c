"""A model as a JSON file. docs/fitting.md describes the format."""

import json
import math
from pathlib import Path

import numpy as np

from gpbench.datasets.tables import read_columns
from gpbench.engine.arrays import Floats
from gpbench.errors import GpbenchError
from gpbench.files import read_text, write_atomically
from gpbench.fitting.table import Fit
from gpbench.models.model import Model, tree_of
from gpbench.version import VERSION

FORMAT = "gpbench model"
FORMAT_VERSION = 1
SIZE_LIMIT = 1 << 24


def save(fit: Fit, path: Path) -> None:
    model = fit.pick.model
    record = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "gpbench_version": VERSION,
        "model": str(model),
        "variables": model.variables,
        "scores": {name: value if math.isfinite(value) else None for name, value in fit.pick.scores.items()},
    }
    write_atomically(path, (json.dumps(record | fit.provenance, indent=2, ensure_ascii=False) + "\n").encode())


def check_replaceable(path: Path) -> None:
    """Only an earlier model may be written over."""
    try:
        if path.exists():
            load(path)
    except GpbenchError:
        raise GpbenchError(f"{path} exists and is no model that this gpbench wrote; choose another --out") from None


def load(path: Path) -> Model:
    try:
        record = json.loads(read_text(path, SIZE_LIMIT))
        if record["format"] != FORMAT:
            raise KeyError("format")
        if record["format_version"] > FORMAT_VERSION:
            raise GpbenchError(
                f"its format version {record['format_version']} is newer than this release's; upgrade gpbench"
            )
        return Model.parse(record["model"], list(record["variables"]))
    except GpbenchError as error:
        raise GpbenchError(f"{path}: {error}") from None
    except json.JSONDecodeError as error:
        raise GpbenchError(f"{path} is no gpbench model: it is not valid JSON ({error})") from None
    except (ValueError, KeyError, TypeError, RecursionError):
        raise GpbenchError(f"{path} is no gpbench model; `gpbench fit` writes one") from None


def predict_table(model: Model, path: Path, decimal: str | None = None, sheet: str | None = None) -> Floats:
    """The table needs only the columns that the formula reads, in any order."""
    used = sorted({token for token in tree_of(model).tokens() if isinstance(token, int)})
    columns = read_columns(path, [model.variables[column] for column in used], decimal, sheet)
    inputs = np.zeros((len(columns), len(model.variables)))
    inputs[:, used] = columns
    return model.predict(inputs)
