"""Damaged parts, and file systems without locks."""

import errno
import fcntl
import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
from conftest import exported
from test_faults import flip_a_metric, from_the_future

import gpbench
from gpbench import GpbenchError
from gpbench.results import store
from gpbench.results.merge import merge
from gpbench.system import lock

OUT = Path("out.h5")


@pytest.fixture
def stopped(tiny):
    """A study shared between the main file and two parts. Returns its rows and the first part."""
    whole = store.read(gpbench.run(tiny, jobs=1))
    with store.writing(OUT) as writer:
        writer.replace(store.Results(whole.study, whole.runs[:8]))
        for start in (8, 16):
            writer.add(whole.study, whole.runs[start : start + 8].to_dict("records"))
    return exported(OUT), min(Path("out.h5.parts").iterdir())


@pytest.mark.parametrize(
    "spoil", [lambda part: os.truncate(part, 3000), lambda part: os.truncate(part, 0), flip_a_metric]
)
def test_a_damaged_part_is_set_aside_and_its_runs_are_redone(tiny, stopped, spoil, caplog):
    unbroken, part = stopped
    spoil(part)
    damaged, files = part.read_bytes(), sorted(Path().rglob("*"))
    assert len(store.read(OUT).runs) == 16
    assert sorted(Path().rglob("*")) == files  # so a read-only folder will do
    assert len(merge([OUT], Path("copy.h5")).runs) == 16
    assert caplog.text.count(f"{part.name} is damaged") == 1
    assert exported(gpbench.run(tiny, out=OUT, jobs=1)) == unbroken
    assert "out.h5.damaged" in caplog.text
    assert Path("out.h5.damaged", part.name).read_bytes() == damaged


def test_a_part_from_a_newer_release_is_not_taken_for_a_damaged_one(tiny, stopped):
    from_the_future(stopped[1])
    with pytest.raises(GpbenchError, match="newer than this release"):
        gpbench.run(tiny, out=OUT)
    assert stopped[1].exists()


@pytest.fixture(params=[errno.ENOSYS, errno.ENOLCK])
def no_locks(request, monkeypatch):
    def flock(*_):
        raise OSError(request.param, os.strerror(request.param))

    monkeypatch.setattr(fcntl, "flock", flock)
    return request.param


def test_without_locks_a_killed_writer_is_succeeded_at_once(no_locks):
    script = f"""
import fcntl, os, pathlib
from gpbench.system.lock import exclusive
def flock(*_): raise OSError({no_locks}, "")
fcntl.flock = flock
with exclusive(pathlib.Path("{OUT}")): os.kill(os.getpid(), 9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    began = time.monotonic()
    with store.writing(OUT):
        assert time.monotonic() - began < lock.SILENCE_SECONDS  # which it would take to outwait the lease
    assert not list(Path().glob("*lease*"))


def test_without_locks_a_second_writer_is_refused(no_locks, tiny, monkeypatch):
    monkeypatch.setattr(lock, "SILENCE_SECONDS", 1)
    with store.writing(OUT), pytest.raises(GpbenchError, match="another gpbench is writing"):
        gpbench.run(tiny, out=OUT)


def test_without_locks_a_writer_that_lost_its_lease_writes_no_more(no_locks, tiny):
    with store.writing(OUT) as silent:
        next(OUT.parent.glob(".*.lease")).unlink()  # as a successor does after a long silence
        results = store.read(gpbench.run(tiny, out=OUT, jobs=1))
        with pytest.raises(GpbenchError, match="took over"):
            silent.replace(store.Results(results.study, results.runs[:1]))
    assert len(store.read(OUT).runs) == 24
