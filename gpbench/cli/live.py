"""A search at the terminal: the line that shows its best formula."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gpbench.models.model import Model

_PERIOD = 0.25  # seconds
_ERASE = "\r\x1b[K"
_UNWRAPPED = "\x1b[?7l{}\x1b[?7h"  # wide characters must not spill into a second line, which would not be erased


@contextmanager
def _despite_a_closed_terminal() -> Iterator[None]:
    """Writing to a terminal that has been closed fails, which must not cost the fit."""
    with suppress(OSError):
        yield


@contextmanager
def live_line(
    target: str, text_of: Callable[[Model], str], interrupted: Callable[[], str]
) -> Iterator[Callable[[Model], None] | None]:
    """Gives the function to show formulas to, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    started, done, best = time.monotonic(), threading.Event(), list[Model]()

    def watch(model: Model) -> None:
        best[:] = [model]

    @_despite_a_closed_terminal()
    def draw() -> None:
        while not done.wait(_PERIOD):
            formula = text_of(best[0]) if best else "..."
            state = "Stopping; Ctrl-C again aborts" if interrupted() else f"{target} = {formula}"
            line = "".join(filter(str.isprintable, f"{time.monotonic() - started:.0f} s  {state}"))
            room = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
            # The cursor rests at the line's start, so that a message is written over it.
            sys.stderr.write(_ERASE + _UNWRAPPED.format(line if len(line) <= room else line[: room - 3] + "...") + "\r")

    painter = threading.Thread(target=draw, daemon=True)
    painter.start()
    try:
        yield watch
    finally:
        done.set()
        painter.join()
        with _despite_a_closed_terminal():
            sys.stderr.write(_ERASE)
