"""How to read the formula out of a fitted gplearn or pyoperon regressor."""

import re
from typing import Any


def gplearn_formula(estimator: Any, variables: list[str]) -> tuple[str, int]:
    """gplearn's program is a list in prefix order. Its division gives 1 within 0.001 of 0; pdiv only at 0."""
    stack: list[str] = []
    for node in reversed(estimator._program.program):
        if isinstance(node, int):
            stack.append(variables[node])
        elif isinstance(node, float):
            stack.append(f"({float(node)!r})")
        else:
            name = {"div": "pdiv", "sqrt": "psqrt", "log": "plog"}.get(node.name, node.name)
            stack.append(f"{name}({', '.join(stack.pop() for _ in range(node.arity))})")
    return stack[0], estimator._program.length_


def operon_formula(estimator: Any, variables: list[str]) -> str:
    """With no size returned, gpbench counts the formula's nodes, so a weighted variable counts as three."""
    text = estimator.get_model_string(estimator.model_, precision=45).replace("^", "**")
    return re.sub(r"\bX(\d+)\b", lambda match: variables[int(match[1]) - 1], text)
