"""Keeps a second writer away from a results file, in ways that a killed writer cannot leave locked."""

import errno
import fcntl
import glob
import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import psutil

from gpbench.errors import GpbenchError

log = logging.getLogger(__name__)

BEAT_SECONDS = 1.0
SILENCE_SECONDS = 30.0

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)  # Lustre, some NFS, and shares on macOS


@contextmanager
def exclusive(path: Path) -> Iterator[Callable[[], None]]:
    """Yield a check to make before each write, which raises if the file has passed to another writer."""
    with _beside(path, "lock").open("ab") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)  # the system releases it when its holder dies
        except BlockingIOError:
            raise _busy(path) from None
        except OSError as error:
            if error.errno not in _NO_LOCKS:
                raise
        else:
            yield lambda: None
            return
    with _leased(path) as check:
        yield check


def _beside(path: Path, suffix: str) -> Path:
    return path.resolve().with_name(f".{path.resolve().name}.{suffix}")


def _busy(path: Path) -> GpbenchError:
    return GpbenchError(f"another gpbench is writing {path}; wait for it, or write to another file")


@contextmanager
def _leased(path: Path) -> Iterator[Callable[[], None]]:
    """Each writer makes a lease before it looks for others, so of any two at least one sees the other."""
    prefix = _beside(path, "lease-")
    lease = Path(f"{prefix}{uuid4().hex}")
    holder, ended = f"{socket.gethostname()}\n{os.getpid()}\n", threading.Event()

    def beat() -> None:
        while not ended.wait(BEAT_SECONDS):
            with suppress(OSError), lease.open("r+") as file:  # never makes it anew, once another has taken it away
                file.write(f"{holder}{time.time_ns()}")

    def check() -> None:
        if _read(lease) is None:
            raise GpbenchError(f"another gpbench took over {path} while this one stood still; wait for it to finish")

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        lease.write_text(f"{holder}{time.time_ns()}")
        for other in set(prefix.parent.glob(f"{glob.escape(prefix.name)}*")) - {lease}:
            if _is_held(other, path):
                raise _busy(path)
            other.unlink(missing_ok=True)
        yield check
    finally:
        ended.set()
        heart.join()
        lease.unlink(missing_ok=True)


def _is_held(lease: Path, path: Path) -> bool:
    """Watch for a beat. Comparing times instead would need the clocks of two machines to agree."""
    first = _read(lease)
    if first is None or _died_here(first):
        return False
    log.info("Waiting up to %g s to see whether another gpbench is still writing %s.", SILENCE_SECONDS, path)
    deadline = time.monotonic() + SILENCE_SECONDS
    while (latest := _read(lease)) == first and time.monotonic() < deadline:
        time.sleep(BEAT_SECONDS / 4)
    return latest not in (first, None)


def _died_here(lease: str) -> bool:
    match lease.split("\n"):
        case [host, pid, _] if host == socket.gethostname() and pid.isdecimal():
            return not psutil.pid_exists(int(pid))
    return False


def _read(lease: Path) -> str | None:
    """Opening a file, unlike asking whether it exists, gets past the cache of NFS."""
    try:
        return lease.read_text(errors="replace")
    except FileNotFoundError:
        return None
