"""A search at the terminal: the line that shows its best formula, and the Ctrl-C that ends it."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from gpbench.models.model import Model, tree_of
from gpbench.models.printer import to_text

_PERIOD = 0.25  # seconds
_ERASE = "\r\x1b[K"
_UNWRAPPED = "\x1b[?7l{}\x1b[?7h"  # wide characters must not spill into a second line, which would not be erased


@contextmanager
def first_ctrl_c() -> Iterator[Callable[[], bool]]:
    """Gives a function that says whether Ctrl-C was pressed. A second one interrupts as usual."""
    pressed: list[int] = []

    def note(number: int, _: object) -> None:
        pressed.append(number)
        signal.signal(signal.SIGINT, signal.default_int_handler)

    previous = signal.signal(signal.SIGINT, note)
    try:
        yield lambda: bool(pressed)
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def live_line(
    target: str, tidy: Callable[[Model], Model], interrupted: Callable[[], bool]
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
            formula = to_text(tree_of(tidy(best[0])), best[0].variables, 4) if best else "..."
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
        sys.stderr.write(_ERASE)
