"""Keeps a second writer away from a results file, in ways that a killed writer cannot leave locked."""

import errno
import fcntl
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from gpbench.errors import GpbenchError

log = logging.getLogger(__name__)

SILENCE_SECONDS = 30.0  # after which a writer that has not renewed its lease is taken for dead
_PATIENCE = 1.1  # times that, to be sure of having seen it

_NO_LOCKS = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP)  # Lustre, some NFS, and shares on macOS


@contextmanager
def exclusive(path: Path) -> Iterator[Callable[[], None]]:
    """Yield a check to make before each write, which raises if the file has passed to another writer."""
    # Not filelock's FileLock, which takes only the first of those errors for a file system without locks.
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


@contextmanager
def _leased(path: Path) -> Iterator[Callable[[], None]]:
    from filelock import SoftFileLease, Timeout

    lease = SoftFileLease(_beside(path, "lease"), lease_duration=SILENCE_SECONDS)

    def check() -> None:
        if getattr(lease.owner, "token", None) != lease.token:
            raise GpbenchError(f"another gpbench took over {path} while this one stood still; wait for it to finish")

    if lease.owner:
        log.info("Waiting up to %g s to see whether another gpbench is still writing %s.", SILENCE_SECONDS, path)
    try:
        held = lease.acquire(timeout=_PATIENCE * SILENCE_SECONDS)
    except Timeout:
        raise _busy(path) from None
    with held:
        yield check


def _beside(path: Path, suffix: str) -> Path:
    return path.resolve().with_name(f".{path.resolve().name}.{suffix}")


def _busy(path: Path) -> GpbenchError:
    return GpbenchError(f"another gpbench is writing {path}; wait for it, or write to another file")
