"""Reading a user's text file, and writing a file so that a crash cannot leave half of it."""

import fcntl
import gzip
import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gpbench.errors import GpbenchError


def refuse_above(size: int, limit: int) -> None:
    if size > limit:
        raise GpbenchError(f"it is past the limit of {limit >> 20:,} MiB, unpacked")


def read_bytes(path: Path, limit: int) -> bytes:
    """Read at most `limit` bytes, gzipped if the file's name ends in .gz."""
    try:
        refuse_above(path.stat().st_size, limit)
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise GpbenchError(f"cannot read it: {getattr(error, 'strerror', None) or error}") from None
    refuse_above(len(content), limit)
    return content


def decode(content: bytes, remedy: str = "save it as UTF-8") -> tuple[str, str]:
    """UTF-8, UTF-16 or Western Windows text, and which of them it is."""
    from charset_normalizer import from_bytes

    matches = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
    # Almost any bytes are valid cp1252, and in a short file a Greek letter looks likelier that way.
    match = min(matches, key=lambda match: match.encoding == "cp1252", default=None)
    if match is None or "\0" in str(match):
        raise GpbenchError(f"it is not text in a known encoding; {remedy}")
    return str(match), match.encoding


def check_writable(path: Path, option: str) -> None:
    """Tries the steps of writing a file, and leaves nothing behind, so that long work cannot end with nowhere to go."""
    target = Path(os.path.realpath(path))
    try:
        obstacle = _obstacle_to_writing(target)
    except OSError as error:
        obstacle = error.strerror
    if obstacle:
        raise GpbenchError(f"cannot write {path}: {obstacle}; choose another {option}")


def _obstacle_to_writing(target: Path) -> str | None:
    if target.is_symlink():
        return "its links form a loop"
    if target.exists() and not target.is_file():
        return "it is a folder" if target.is_dir() else "it is no ordinary file"
    if target.exists() and not os.access(target, os.W_OK):
        return "it is read-only"
    folder = next(parent for parent in target.parents if os.path.lexists(parent))
    if not folder.is_dir():
        return f"{folder.name} is no folder"
    with tempfile.TemporaryDirectory(prefix=".gpbench-", dir=folder) as trial:
        draft = _draft_of(trial / target.relative_to(folder))
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(b"\n")  # an empty file fits on a full disk
    return None


@contextmanager
def locked_folder(path: Path) -> Iterator[None]:
    """Of the processes that read and then replace a file in the folder of this one, one goes at a time."""
    folder = Path(os.path.realpath(path)).parent
    with ExitStack() as stack:
        with suppress(OSError):  # some network file systems have no locks, and a write reports any other fault
            folder.mkdir(parents=True, exist_ok=True)
            descriptor = os.open(folder, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def _draft_of(target: Path) -> Path:
    return target.with_name(f".{target.name}.draft")


def write_atomically(path: Path, content: bytes | memoryview) -> None:
    """Afterwards, and after a crash at any point, `path` holds either what it held or all of `content`."""
    write_together({path: content})


def write_together(contents: Mapping[Path, bytes | memoryview]) -> None:
    """Write each file atomically, and replace none until all are on the disk, so that a full disk changes nothing."""
    # A link stays a link, and the file that it names is replaced.
    targets = {path: Path(os.path.realpath(path)) for path in contents}
    drafts = {path: _draft_of(target) for path, target in targets.items()}
    try:
        for path, draft in drafts.items():
            draft.parent.mkdir(parents=True, exist_ok=True)
            with draft.open("wb") as file:
                file.write(contents[path])
                file.flush()
                os.fsync(file.fileno())
            with suppress(OSError):  # the file may be new, and some file systems have no modes
                shutil.copymode(path, draft)
        for path, draft in drafts.items():
            draft.replace(targets[path])
    except BaseException as error:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
        if isinstance(error, OSError):
            raise GpbenchError(f"cannot write {path}: {error.strerror}") from None
        raise
    if os.name == "posix":  # the new names must reach the disk before anything that they replace is deleted
        for parent in {target.parent for target in targets.values()}:
            folder = os.open(parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
