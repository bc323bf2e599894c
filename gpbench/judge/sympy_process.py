"""Puts questions to SymPy in a process of its own, which the system ends when one of them takes too long."""

import atexit
import json
import os
import signal
import sys
import threading

from gpbench.engine.arrays import Token
from gpbench.system.processes import Interpreter

LIMIT = 5.0  # seconds of CPU time, so that a busy machine gives the same verdicts

_lock = threading.Lock()
_running: list[Interpreter] = []  # at most one, kept because SymPy takes half a second to import


def is_solution(model: list[Token], truth: list[Token]) -> bool | None:
    """SRBench's verdict, or None if SymPy did not reach one within the limit."""
    with _lock:
        if not (_running and _running[0].is_alive):
            stop()
            # The order in which SymPy tries things follows the hashes of names.
            environment = {"PYTHONHASHSEED": "0", "PYTHONPATH": os.pathsep.join(sys.path)}
            _running.append(Interpreter("-W", "ignore", "-m", __name__, environment=environment))
        answer = b""
        try:
            _running[0].send(json.dumps([model, truth, LIMIT]).encode() + b"\n")
            answer = _running[0].answers.readline()
        finally:
            if not answer:
                stop()
    return bool(json.loads(answer)) if answer else None


@atexit.register
def stop() -> None:
    while _running:
        _running.pop().close()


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
