"""Puts questions to SymPy in a process of its own, which the system ends when one of them takes too long."""

import atexit
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress

from gpbench.engine.arrays import Token

LIMIT = 5.0  # seconds of CPU time, so that a busy machine gives the same verdicts

_lock = threading.Lock()
_running: list[subprocess.Popen[bytes]] = []  # at most one, kept because SymPy takes half a second to import


def is_solution(model: list[Token], truth: list[Token]) -> bool | None:
    """SRBench's verdict, or None if SymPy did not reach one within the limit."""
    with _lock:
        if _running and _running[0].poll() is not None:
            stop()
        if not _running:
            _running.append(_start())
        child, answer = _running[0], b""
        assert child.stdin is not None
        assert child.stdout is not None
        try:
            with suppress(BrokenPipeError):
                child.stdin.write(json.dumps([model, truth, LIMIT]).encode() + b"\n")
                child.stdin.flush()
                answer = child.stdout.readline()
        finally:
            if not answer:
                stop()
    return bool(json.loads(answer)) if answer else None


def _start() -> subprocess.Popen[bytes]:
    # The order in which SymPy tries things follows the hashes of names.
    environment = os.environ | {"PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
    command, pipe = [sys.executable, "-P", "-W", "ignore", "-m", __name__], subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)


@atexit.register
def stop() -> None:
    while _running:
        with suppress(BrokenPipeError), _running.pop() as child:
            child.kill()


def _main() -> None:
    for number in (signal.SIGINT, signal.SIGPIPE, signal.SIGPROF):
        signal.signal(number, signal.SIG_DFL)  # each ends the process at once and silently, whatever it is computing
    from gpbench.judge.sympy_rule import is_solution

    for line in sys.stdin:
        model, truth, seconds = json.loads(line)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            answer = is_solution(model, truth)
        except (RecursionError, MemoryError):
            return
        signal.setitimer(signal.ITIMER_PROF, 0)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _main()
