"""Writes a fit's page without losing another file."""

import os
from pathlib import Path

from gpbench.errors import GpbenchError
from gpbench.files import write_atomically
from gpbench.fitting.result import Fit
from gpbench.report.fit_page import page_of

_MARKER = '<meta name="generator" content="gpbench fit">'


def check_page_path(path: Path) -> None:
    """Only an earlier page of a fit may be replaced."""
    if not os.path.exists(path):  # noqa: PTH110 (Path.exists raises for a name that is too long)
        return
    try:
        if path.is_file():
            with path.open("rb") as file:
                if _MARKER.encode() in file.read(1000):
                    return
    except OSError as error:
        raise GpbenchError(f"cannot read {path}: {error.strerror}; choose another --report") from None
    raise GpbenchError(
        f"{path} exists, and is no page that gpbench fit wrote; move it away, or choose another --report"
    )


def write_page(fit: Fit, path: Path) -> None:
    check_page_path(path)
    write_atomically(path, page_of(fit, _MARKER).encode(errors="replace"))
