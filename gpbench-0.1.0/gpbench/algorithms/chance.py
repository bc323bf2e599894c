"""Whether a function's source reaches for chance or a clock of its own."""

import ast
from functools import cache

_SOURCES = ("random", "secrets", "uuid", "time", "datetime", "os.urandom", "os.getpid", "numpy.random", "scipy.stats")


@cache
def reaches_chance(source: str | None, name: str) -> bool:
    """Follow the names that the function uses through its own file. Without a source, assume the worst."""
    if source is None:
        return True
    module = ast.parse(source)
    imported = _imports(module)
    waiting, seen = [name], {name}
    while waiting:
        wanted = waiting.pop()
        for statement in (statement for statement in module.body if wanted in _defined_by(statement)):
            for node in ast.walk(statement):
                if not isinstance(node, ast.Name | ast.Attribute):
                    continue
                first, dot, rest = ast.unparse(node).partition(".")
                if first in imported and f"{imported[first]}{dot}{rest}.".startswith(tuple(f"{s}." for s in _SOURCES)):
                    return True
                if first not in seen:
                    seen.add(first)
                    waiting.append(first)
    return False


def _imports(module: ast.Module) -> dict[str, str]:
    """The dotted path behind each imported name."""
    paths = {}
    for node in ast.walk(module):
        if isinstance(node, ast.Import):
            for alias in node.names:
                package = alias.name.partition(".")[0]
                paths[alias.asname or package] = alias.name if alias.asname else package
        elif isinstance(node, ast.ImportFrom) and not node.level:
            paths |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    return paths


def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
