"""What Linux has and macOS lacks is taken away here. mypy checks the rest, by reading the source as macOS would."""

import errno
import fcntl
import importlib.util
import json
import platform
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from gpbench import GpbenchError
from gpbench.runner.execute import environment
from gpbench.system import lock

WITHOUT_PRCTL = """
import ctypes, os, sys, time
from gpbench.system import processes
pool = processes.Pool(1)
worker = pool.submit(os.getpid).result()
pool.submit(time.sleep, 100)
sys.platform, ctypes.CDLL = "darwin", lambda name: object()
processes.adopt_orphans()
print(worker, file=sys.stderr, flush=True)
time.sleep(100)
"""


def test_without_prctl_a_worker_still_ends_with_its_parent():
    with subprocess.Popen([sys.executable, "-c", WITHOUT_PRCTL], stderr=subprocess.PIPE) as parent:
        worker = psutil.Process(int(parent.stderr.readline()))
        try:
            parent.kill()
            parent.communicate(timeout=30)  # which ends once the worker no longer holds the pipe
        finally:
            with suppress(psutil.NoSuchProcess):
                worker.kill()


def test_without_proc_a_run_still_names_its_cpu(monkeypatch):
    exists = Path.exists
    monkeypatch.setattr(Path, "exists", lambda path: not path.is_relative_to("/proc") and exists(path))
    monkeypatch.setattr(platform, "processor", lambda: "arm")
    assert json.loads(environment.__wrapped__())["cpu"] == "arm"


def test_a_file_system_that_refuses_locks_as_macos_does_gets_a_lease(monkeypatch):
    """On Linux ENOTSUP is EOPNOTSUPP. On macOS it is a number of its own, which flock gives."""

    def flock(*_):
        raise OSError(errno.ENOTSUP, "Operation not supported")

    monkeypatch.setattr(errno, "ENOTSUP", 45)
    monkeypatch.setattr(errno, "EOPNOTSUPP", 102)
    monkeypatch.setattr(fcntl, "flock", flock)
    on_macos = importlib.util.module_from_spec(lock.__spec__)
    lock.__spec__.loader.exec_module(on_macos)
    on_macos.SILENCE_SECONDS = 1
    with on_macos.exclusive(Path("r.h5")), pytest.raises(GpbenchError, match="another gpbench is writing"):
        on_macos.exclusive(Path("r.h5")).__enter__()
