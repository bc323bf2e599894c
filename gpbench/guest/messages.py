"""Requests and answers, as one line of JSON each. Unlike a pickle, that reads alike under any Python and any NumPy."""

from __future__ import annotations

import base64
import io
import json
from typing import Any

_ARRAY = "gpbench:array"


def encode(message: dict[str, Any]) -> bytes:
    return json.dumps(message, default=_pack).encode() + b"\n"


def decode(line: bytes) -> Any:
    return json.loads(line, object_hook=_unpack)


def _pack(array: Any) -> dict[str, str]:
    import numpy as np  # a guest without NumPy must still be able to say so

    file = io.BytesIO()
    np.save(file, array, allow_pickle=False)
    return {_ARRAY: base64.b64encode(file.getvalue()).decode()}


def _unpack(table: dict[str, Any]) -> Any:
    if _ARRAY not in table:
        return table
    import numpy as np

    return np.load(io.BytesIO(base64.b64decode(table[_ARRAY])))
