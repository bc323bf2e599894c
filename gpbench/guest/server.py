"""Answers requests until its input ends. The first names a driver, and each of the others calls one of its methods."""

from __future__ import annotations

import os
import sys
import traceback
from importlib import import_module
from typing import Any

from .messages import decode, encode


def serve() -> None:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.register_at_fork(after_in_child=answers.close)  # or a pool that survives a crash would hide it
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)  # what a regressor prints must not mix with the answers
    driver = None
    for request in map(decode, requests):
        call, arguments = request["call"], request["arguments"]
        try:
            if driver is None:
                driver = import_module(f".{call}", __package__).DRIVER(**arguments)
                answer = encode({"value": None})
            else:
                answer = encode({"value": getattr(driver, call)(**arguments)})
        except (Exception, SystemExit) as error:
            answer = encode(_fault(error))
        sys.stdout.flush()
        answers.write(answer)
        answers.flush()


def _fault(error: BaseException) -> dict[str, Any]:
    frames = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    return {"error": type(error).__name__, "message": str(error), "frames": frames}
