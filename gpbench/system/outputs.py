"""Writes a folder of files, or one file, without losing one of the user's.

A manifest in the folder has the hash of each file that gpbench wrote there. Only a file that still has that hash is
replaced, or removed once it is out of date.
"""

import json
import logging
import operator
import os
import shutil
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import file_digest, sha256
from itertools import count
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from gpbench.errors import GpbenchError
from gpbench.system.files import check_writable, write_atomically, write_together
from gpbench.wording import some

MANIFEST = ".gpbench-files.json"
BACKUP = ".gpbench-backup"

Manifest = dict[str, dict[str, str]]  # by kind of output and name of file, its SHA-256
Comparison = Callable[[bytes, bytes], bool]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Output:
    """Files that belong together, and that take the place of all earlier ones of their kind in the folder."""

    folder: Path
    kind: str
    files: dict[str, bytes]


def write_outputs(outputs: Sequence[Output]) -> None:
    """Write them all, or nothing."""
    manifests = {output.folder: _read_manifest(output.folder) for output in outputs}
    contents: dict[Path, bytes] = {}
    ours: dict[Path, str] = {}
    for output in outputs:
        folder, manifest = output.folder, manifests[output.folder]
        ours |= {folder / name: digest for name, digest in manifest.get(output.kind, {}).items()}
        contents |= {folder / name: content for name, content in output.files.items()}
        manifest[output.kind] = {name: sha256(content).hexdigest() for name, content in output.files.items()}

    found = {path: _hash(path) for path in [*contents, *ours] if os.path.lexists(path)}
    changes = {path: content for path, content in contents.items() if found.get(path) != sha256(content).hexdigest()}
    _refuse([path for path in changes if path in found and found[path] != ours.get(path)])
    stale = [path for path in found if path not in contents]
    records = {folder / MANIFEST: json.dumps(record, indent=1, sort_keys=True) for folder, record in manifests.items()}
    write_together(changes | {path: f"{text}\n".encode() for path, text in records.items()})
    _remove(stale, edited=[path for path in stale if found[path] != ours[path]])


def check_output(path: Path, option: str) -> None:
    """That a file can be written, and that a copy can be kept of any that it replaces."""
    check_writable(path, option)
    if path.exists():
        check_writable(_vacant(path.parent) / path.name, option)


def write_keeping_copy(path: Path, content: bytes, are_alike: Comparison = operator.eq) -> Path | None:
    """Returns where the earlier contents are kept, unless there were none or the new ones are like them."""
    copy = None
    if path.exists() and not are_alike(earlier := path.read_bytes(), content):
        copy = keep_copy(path, earlier, are_alike)
    write_atomically(path, content)
    return copy


def keep_copy(path: Path, content: bytes, are_alike: Comparison) -> Path:
    """Puts these contents among a file's backups, unless their like is there already, and returns their place."""
    for folder in sorted((path.parent / BACKUP).glob("*")):
        if (copy := folder / path.name).is_file() and are_alike(copy.read_bytes(), content):
            return copy
    copy = _vacant(path.parent) / path.name
    write_atomically(copy, content)
    if path.is_file():
        with suppress(OSError):  # a private file's copy stays private, where the file system has modes
            shutil.copymode(path, copy)
    return copy


def _hash(path: Path) -> str:
    if not path.is_file():
        return "not a file"
    with path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()


def _read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    if not path.is_file():
        return {}
    with suppress(ValidationError):
        manifest = TypeAdapter(Manifest).validate_json(path.read_bytes())
        if not any(Path(name).anchor or ".." in Path(name).parts for files in manifest.values() for name in files):
            return manifest
    raise GpbenchError(f"{path} is damaged, so nothing was written; delete it, or choose another --out")


def _some(paths: list[Path]) -> str:
    return some([str(path) for path in paths])


def _refuse(paths: list[Path]) -> None:
    if paths:
        them = "it" if len(paths) == 1 else "them"
        raise GpbenchError(
            f"nothing was written, because that would replace {_some(paths)}, which gpbench did not write or "
            f"you have changed since; move {them} away, or choose another --out"
        )


def _vacant(folder: Path) -> Path:
    return next(place for number in count(1) if not (place := folder / BACKUP / str(number)).exists())


def _remove(stale: list[Path], edited: list[Path]) -> None:
    if unedited := [path for path in stale if path not in edited]:
        for path in unedited:
            path.unlink()
        log.info("Removed what is out of date: %s", _some(unedited))
    if edited:
        log.warning("Out of date, but kept for your changes: %s", _some(edited))
