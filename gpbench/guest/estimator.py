"""Drives a user's own regressor."""

from __future__ import annotations

import atexit
import inspect
import sys
import tempfile
from functools import cache
from importlib import import_module, metadata
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

import numpy as np

from .driver import Driver, column_names


class EstimatorDriver(Driver):
    def __init__(self, estimator: dict[str, Any], formula: dict[str, Any] | None) -> None:
        """Each has the `place` and the `name` of its code, its `params`, and the texts of its `files` by name."""
        self.factory = _load(estimator)
        self._formula = _load(formula) if formula else None
        self._formula_params = formula["params"] if formula else {}

    def version(self) -> str:
        return package_version(self.factory)

    def sources(self) -> dict[str, str | None]:
        """The texts of the modules that define the regressor and the formula's function."""
        return {"estimator": _source(self.factory), "formula": _source(self._formula)}

    def builds_regressor(self, params: dict[str, Any]) -> bool:
        return is_regressor(self.factory(**params))

    def findings(self) -> dict[str, Any]:
        if self._formula is None:
            return {}
        found = self._formula(self.regressor, column_names(self.inputs), **self._formula_params)
        return formula_and_size(found)


def is_regressor(item: Any) -> bool:
    return hasattr(item, "fit") and hasattr(item, "predict")


@cache
def package_version(item: Any) -> str:
    """The packages that hold the item's module, with their versions."""
    module = item.__module__.partition(".")[0]
    if sys.version_info < (3, 10):  # it cannot tell which package a module belongs to
        version = getattr(sys.modules[module], "__version__", None)
        return f"{module} {version}" if version else ""
    packages = metadata.packages_distributions().get(module, [])
    return ", ".join(f"{name} {metadata.version(name)}" for name in sorted(set(packages)))


def formula_and_size(found: Any) -> dict[str, Any]:
    """From what a user's `formula` function returned."""
    text, size = found if isinstance(found, tuple) and len(found) == 2 else (found, None)
    if isinstance(text, str) and size is None:
        return {"formula": text, "size": None}
    if (isinstance(text, str) or text is None) and isinstance(size, (int, np.integer)):
        return {"formula": text, "size": int(size)}
    raise TypeError("it must return a formula, or a formula (or None) and a size")


def _load(code: dict[str, Any]) -> Any:
    module = _import_files(code["place"], code["files"]) if code["files"] else import_module(code["place"])
    return getattr(module, code["name"])


def _import_files(main: str, files: dict[str, str]) -> Any:
    """From the texts that the study began with, as the files may have been edited or be on another machine."""
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    for name, text in files.items():
        path = Path(folder.name, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    sys.path.append(folder.name)  # last, as a file may be named after the package that it wraps
    spec = spec_from_file_location(f"gpbench_user_{Path(main).stem}", Path(folder.name, main))
    assert spec is not None
    assert spec.loader is not None
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _source(item: Any) -> str | None:
    file = getattr(inspect.getmodule(item), "__file__", None) or ""
    return Path(file).read_text(encoding="utf-8", errors="replace") if file.endswith(".py") else None


DRIVER = EstimatorDriver
