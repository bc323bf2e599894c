"""Starts guests and talks to them. A guest is kept from run to run, as starting one may take minutes."""

import atexit
import json
import threading
from pathlib import Path
from typing import Any

from gpbench import guest as guest_package
from gpbench.errors import GpbenchError
from gpbench.guest.messages import decode, encode
from gpbench.system.cpu_time import descendants_seconds
from gpbench.system.processes import ONE_THREAD, Interpreter

_SCRIPT = Path(guest_package.__file__).with_name("start.py")
_EXIT_SECONDS = 1.0  # for a guest to remove its temporary files

LONGEST_START = 3600.0  # seconds, to import or to compile; PySR's first start on a machine also downloads Julia

_guests: dict[tuple[int, str], "Guest"] = {}  # by thread, and by what they were opened with


class RegressorError(GpbenchError):
    """What the code in a guest raised."""

    def __init__(self, error: str, message: str, frames: list[tuple[str, int]]) -> None:
        super().__init__(f"{error}: {message}")
        self.frames = frames  # the file and the line of each
        self.lacks_package = error in ("ModuleNotFoundError", "PackageNotFoundError")


class LateError(GpbenchError):
    """A guest was killed, as it had not answered in time."""


class Guest:
    def __init__(self, python: str | None) -> None:
        try:
            self._interpreter = Interpreter(str(_SCRIPT), environment=ONE_THREAD, python=python)
        except OSError as error:
            raise GpbenchError(f"cannot start {python}: {error.strerror}") from None

    @property
    def is_alive(self) -> bool:
        return self._interpreter.is_alive

    def ask(self, call: str, patience: float | None = None, **arguments: Any) -> Any:
        """Call a method of the guest's driver, and wait at most so many seconds for it."""
        try:
            with self._interpreter.deadline(patience) as late:
                self._interpreter.send(encode({"call": call, "arguments": arguments}))
                line = self._interpreter.answers.readline()
            answer = decode(line)
        except ValueError:
            self.close()
            if late.is_set():
                raise LateError(f"its process was stopped after {patience:g} s without an answer") from None
            raise GpbenchError(f"its process died with exit code {self._interpreter.process.returncode}") from None
        except BaseException:  # its answer would be taken for that to the next request
            self.close()
            raise
        if "error" in answer:
            raise RegressorError(**answer)
        return answer["value"]

    def descendants_seconds(self) -> float:
        return descendants_seconds(self._interpreter.process.pid)

    def close(self) -> None:
        self._interpreter.close(_EXIT_SECONDS)


def guest_for(python: str | None, driver: str, **arguments: Any) -> Guest:
    """This thread's guest with that driver, which is a module of gpbench.guest. No `python` means our own."""
    key = threading.get_ident(), json.dumps([python, driver, arguments])
    if key in _guests and not _guests[key].is_alive:
        _guests.pop(key).close()
    if key not in _guests:
        guest = Guest(python)
        try:
            guest.ask(driver, LONGEST_START, **arguments)
        except RegressorError:
            guest.close()
            raise
        _guests[key] = guest
    return _guests[key]


def close_guests() -> None:
    """Those of this thread. Another's may be in the middle of a run."""
    for key in [*_guests]:
        if key[0] == threading.get_ident():
            _guests.pop(key).close()


atexit.register(close_guests)
