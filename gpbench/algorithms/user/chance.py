"""Whether a function's source reaches for chance or a clock of its own."""

import ast
from collections.abc import Iterator
from functools import cache

from gpbench.algorithms.user.siblings import Siblings, module_name, package_name
from gpbench.algorithms.user.syntax import imported_name, parsed

_SOURCES = ("random", "secrets", "uuid", "time", "datetime", "os.urandom", "os.getpid", "numpy.random", "scipy.stats")


@cache
def reaches_chance(source: str | None, name: str, siblings: Siblings) -> bool:
    """Follow the names that the function uses through its file and its siblings. Without a source, assume the worst."""
    if source is None:
        return True
    texts = {"": source} | dict(siblings.files)
    files = {module_name(file): file for file, _ in siblings.files}
    waiting, seen = {("", name)}, set()
    while waiting:
        seen.add(use := waiting.pop())
        file, dotted = use
        (first, dot, rest), (imported, starred) = dotted.partition("."), _imports(texts[file], package_name(file))
        paths = [f"{module}.{dotted}" for module in starred if module in files]
        paths += [f"{imported[first]}{dot}{rest}"] if first in imported else []
        found = {(file, used) for used in _used_by(texts[file], first)}
        for path in paths:
            if f"{path}.".startswith(tuple(f"{chance}." for chance in _SOURCES)):
                return True
            if module := max((module for module in files if f"{path}.".startswith(f"{module}.")), key=len, default=""):
                found.add((files[module], path[len(module) + 1 :]))
        waiting |= found - seen
    return False


def _used_by(source: str, name: str) -> Iterator[str]:
    """The dotted names in whatever defines this one."""
    for statement in (statement for statement in parsed(source).body if name in _defined_by(statement)):
        yield from (ast.unparse(node) for node in ast.walk(statement) if isinstance(node, ast.Name | ast.Attribute))


@cache
def _imports(source: str, package: str) -> tuple[dict[str, str], list[str]]:
    """The dotted path behind each imported name, and the modules whose names are all imported."""
    paths, starred = {}, []
    for node in ast.walk(parsed(source)):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                paths[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom):
            paths |= {alias.asname or alias.name: imported_name(node, alias, package) for alias in node.names}
            starred += [paths.pop("*").removesuffix(".*")] if "*" in paths else []
    return paths, starred


@cache
def _defined_by(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
