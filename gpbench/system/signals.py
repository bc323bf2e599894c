"""Turns Ctrl-C and its like into a request to stop, so that they cannot break into the middle of a write."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Interrupted(KeyboardInterrupt):
    """A study was stopped by this signal, and its finished runs are saved."""

    def __init__(self, signal_number: int, message: str) -> None:
        super().__init__(message)
        self.signal_number = signal_number


class StopRequest:
    """The first signal that asked the work to end."""

    def __init__(self) -> None:
        self.first: signal.Signals | None = None

    def name(self) -> str:
        if self.first is None:
            return ""
        return "Ctrl-C" if self.first == signal.SIGINT else self.first.name


@contextmanager
def noted_signals(*, second_aborts: bool = False) -> Iterator[StopRequest]:
    """Ctrl-C, SIGTERM and SIGHUP are only noted. With `second_aborts`, a second Ctrl-C interrupts as usual."""
    request = StopRequest()

    def note(number: int, _: object) -> None:
        request.first = request.first or signal.Signals(number)
        if second_aborts and number == signal.SIGINT:
            signal.signal(signal.SIGINT, signal.default_int_handler)

    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # under nohup, the work outlives its terminal
        numbers.append(signal.SIGHUP)
    if threading.current_thread() is not threading.main_thread():  # which alone may handle signals
        numbers = []
    previous = {number: signal.signal(number, note) for number in numbers}
    try:
        yield request
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
