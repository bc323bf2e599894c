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

    def draw() -> None:
        while not done.wait(_PERIOD):
            formula = text_of(best[0]) if best else "..."
            state = "Stopping; Ctrl-C again aborts" if interrupted() else f"{target} = {formula}"
            line = "".join(filter(str.isprintable, f"{time.monotonic() - started:.0f} s  {state}"))
            with suppress(OSError):  # a terminal that has been closed must not cost the fit
                room = (os.get_terminal_size(sys.stderr.fileno()).columns or 80) - 1
                line = line if len(line) <= room else line[: room - 3] + "..."
                sys.stderr.write(f"{_ERASE}{_UNWRAPPED.format(line)}\r")  # so that a message is written over it

    painter = threading.Thread(target=draw, daemon=True)
    painter.start()
    try:
        yield watch
    finally:
        done.set()
        painter.join()
        with suppress(OSError):
            sys.stderr.write(_ERASE)
