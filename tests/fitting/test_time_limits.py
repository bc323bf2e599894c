"""How a fit ends at a limit of time, or at Ctrl-C."""

import os
import pty
import re
import select
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from conftest import command
from ohms_law import fitted, write

CTRL_S, CTRL_Q = b"\x13", b"\x11"  # hold and release a terminal's output


@pytest.mark.parametrize("limit", [["--time", 0.6], ["--set", "time_limit=0.6"]])
@pytest.mark.parametrize("search", [[], ["--set", "population=50", "--set", "max_length=7"]])
def test_a_time_is_used(limit, search):
    write(60, noise=1)
    started = time.monotonic()
    printed, _ = fitted(*limit, *search)
    assert time.monotonic() - started > 0.3
    assert re.search("0.6|time was up", printed.stderr.splitlines()[-1])


@pytest.mark.parametrize(("kill", "presses"), [(os.killpg, 1), (os.kill, 1), (os.killpg, 2)])
def test_ctrl_c_at_a_terminal_saves_the_best_so_far(kill, presses):
    write(noise=1)
    ours, theirs = pty.openpty()
    arguments = command("fit", "t.csv", "--target", "volts", "--time", 100)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=theirs, process_group=0) as process:
        os.close(theirs)
        shown = b""
        try:
            while not re.search(rb"\d s  volts = .*amps", shown):
                assert select.select([ours], [], [], 60)[0]
                shown += os.read(ours, 4096)
            workers = psutil.Process(process.pid).children(recursive=True)
            os.write(ours, CTRL_S)  # a fit that cannot clear its line cannot end before the last press
            for _ in range(presses):
                kill(process.pid, signal.SIGINT)
                time.sleep(1)  # signals that come close together reach Python as one
            os.write(ours, CTRL_Q)
            with suppress(OSError):  # at its end, a terminal fails to be read
                while select.select([ours], [], [], 60)[0] and (more := os.read(ours, 4096)):
                    shown += more
            assert process.wait(30) == (0 if presses == 1 else 130)
        finally:
            process.kill()
            os.close(ours)
    assert b"Traceback" not in shown
    assert Path("model.json").exists() == (presses == 1) == (b"Ctrl-C ended" in shown.splitlines()[-1])
    deadline = time.monotonic() + 10
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.05)
