"""What Python source says, apart from how it is written. Nothing here runs it."""

import ast
import warnings
from collections.abc import Iterator
from functools import cache
from hashlib import sha256
from typing import Any

_MAIN_GUARD = ast.dump(ast.parse("__name__ == '__main__'", mode="eval").body)
_COSMETIC = ("ctx", "kind", "type_comment", "type_ignores")


def text_hash(source: str) -> str:
    return sha256(source.encode()).hexdigest()[:16]


@cache
def parsed(source: str) -> ast.Module:
    """What runs when the source is imported. That is nothing if it does not parse, which loading it will report."""
    try:
        with warnings.catch_warnings(action="ignore"):
            body = ast.parse(source).body
    except (SyntaxError, ValueError, RecursionError):
        body = []
    return ast.Module([statement for statement in body if not _is_for_scripts(statement)], [])


def _is_for_scripts(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.If) and not statement.orelse and ast.dump(statement.test) == _MAIN_GUARD


@cache
def code_hash(source: str) -> str:
    """A hash that comments, docstrings, layout and the version of Python leave alone. Results files hold it.

    `ast.dump` would not do: each Python adds fields to the nodes, and prints them its own way.
    """
    words: list[str] = []
    waiting: list[Any] = [parsed(source)]  # no recursion, as a long sum is a deep tree
    while waiting:
        item = waiting.pop()
        if isinstance(item, ast.JoinedStr):
            pieces = [*_pieces(item)]
            item = ["JoinedStr", *pieces] if len(pieces) > 1 else ast.Constant(pieces[0])
        if isinstance(item, ast.AST):
            fields = {name: _acting(value) for name, value in ast.iter_fields(item) if name not in _COSMETIC}
            names = sorted(name for name, value in fields.items() if value is not None and value != [])
            words.append(f"{type(item).__name__}({','.join(names)})")
            waiting += [fields[name] for name in reversed(names)]
        elif isinstance(item, list):
            words.append(f"[{len(item)}]")
            waiting += reversed(item)
        else:
            words.append(hex(item) if type(item) is int else ascii(item))
    return text_hash("\n".join(words))


def _acting(value: Any) -> Any:
    """A block without its docstrings and `pass`."""
    return [item for item in value if not _is_idle(item)] if isinstance(value, list) else value


def _is_idle(node: Any) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _pieces(string: ast.JoinedStr) -> Iterator[Any]:
    """An f-string's fields and the text between them, which Pythons cut up differently."""
    text = ""
    for piece in string.values:
        if isinstance(piece, ast.Constant):
            text += str(piece.value)
        else:
            yield from (text, piece)
            text = ""
    yield text


def imports(source: str, package: str) -> Iterator[tuple[str, bool]]:
    """The dotted name of all that the source imports, wherever it does, and whether the import is relative."""
    for node in ast.walk(parsed(source)):
        if isinstance(node, ast.Import):
            yield from ((alias.name, False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package.split(".") if node.level else []
            module = [*parents[: len(parents) - node.level + 1], node.module]
            yield from ((".".join(filter(None, [*module, alias.name])), node.level > 0) for alias in node.names)
