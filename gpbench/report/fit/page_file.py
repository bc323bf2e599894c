"""Writes a fit's page without losing another file.

A seal in the page's head has hashes of the target, of the table, and of the page without the seal.
"""

import re
from hashlib import sha256
from pathlib import Path

from gpbench.datasets.problem import Problem
from gpbench.errors import GpbenchError
from gpbench.fitting.result import Fit
from gpbench.fitting.saving.model_file import is_same_table, short_hash, source_hash
from gpbench.report.fit.page import page_of
from gpbench.system.files import locked_folder
from gpbench.system.outputs import write_keeping_copy

_MARKER = b'<meta name="generator" content="gpbench fit">'
_HEAD = 1000  # bytes, within which the marker stands
_SEAL = '<meta name="gpbench-seal" content="{target} {data} {source} {page}">'
_SEAL_PATTERN = re.compile(rb'<meta name="gpbench-seal" content="(\w+) (\w+) (\w+) (\w+)">')
_NO_SOURCE = "piped"


def check_page_path(path: Path, problem: Problem) -> None:
    """Only an unedited page of the same target in the same table may be written over."""
    if not path.exists():
        return
    try:
        obstacle = _obstacle(path, problem)
    except OSError as error:
        raise GpbenchError(f"cannot read {path}: {error.strerror}; choose another --report") from None
    if obstacle:
        raise GpbenchError(f"{path} {obstacle}; move it away, or choose another --report")


def _obstacle(path: Path, problem: Problem) -> str | None:
    if not (path.is_file() and _is_marked(path)):
        return "exists, and is no page that gpbench fit wrote"
    content = path.read_bytes()
    if not (seal := _SEAL_PATTERN.search(content)):
        return "has no checksum to show that it is unedited"
    target, data, source, page = (group.decode() for group in seal.groups())
    if page != sha256(content.replace(seal[0], b"", 1)).hexdigest():
        return "was edited after gpbench wrote it"
    if target != _target_hash(problem):
        return "is the page of another target"
    if not is_same_table(problem, data, source):
        return "is the page of other data"
    return None


def _is_marked(path: Path) -> bool:
    with path.open("rb") as file:
        return _MARKER in file.read(_HEAD)


def _target_hash(problem: Problem) -> str:
    assert problem.table is not None
    return short_hash(problem.table.target)


def write_page(fit: Fit, path: Path, problem: Problem) -> Path | None:
    """Returns where the page that was there is kept, if it was another."""
    page = page_of(fit, _MARKER.decode()).encode(errors="replace")
    seal = _SEAL.format(
        target=_target_hash(problem),
        data=problem.data_hash,
        source=source_hash(problem) or _NO_SOURCE,
        page=sha256(page).hexdigest(),
    )
    with locked_folder(path):
        check_page_path(path, problem)  # it may have been edited during the fit
        return write_keeping_copy(path, page.replace(_MARKER, _MARKER + seal.encode(), 1))
