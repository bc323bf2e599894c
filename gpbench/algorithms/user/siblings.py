"""A user's file and those beside it that it imports: finding them, and importing them from their text."""

import builtins
import importlib
import logging
import os
import sys
from collections.abc import Sequence
from functools import cache
from importlib import metadata
from importlib.abc import SourceLoader
from importlib.machinery import ModuleSpec
from importlib.util import decode_source, module_from_spec, spec_from_loader
from itertools import accumulate
from pathlib import Path, PurePosixPath
from types import ModuleType
from typing import Any, NamedTuple

from gpbench.algorithms.user.syntax import imports, text_hash
from gpbench.errors import GpbenchError

log = logging.getLogger(__name__)

PACKAGE_PREFIX = "gpbench_user_"


class Siblings(NamedTuple):
    files: tuple[tuple[str, str], ...] = ()  # each one's path from the folder of the user's file, and its text
    names: tuple[str, ...] = ()  # those that mean one of them in an absolute import


def read_source(path: Path) -> str:
    try:
        return decode_source(path.read_bytes())
    except (OSError, SyntaxError, UnicodeDecodeError) as error:
        raise GpbenchError(f"cannot read {path}: {getattr(error, 'strerror', error)}") from None


def _module_name(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def _package_name(file: str) -> str:
    return ".".join(PurePosixPath(file).parent.parts)


def find_siblings(path: Path, source: str) -> Siblings:
    """Follow the import statements from file to file."""
    texts, names, waiting = {path.name: source}, set(), [path.name]
    while waiting:
        importer = waiting.pop()
        for dotted, is_relative in imports(texts[importer], _package_name(importer)):
            files, top = _files_along(path.parent, dotted), dotted.partition(".")[0]
            if not is_relative:
                # A file that is named after the package that it wraps does not mean itself.
                if not files or top == _module_name(importer) == path.stem or _is_installed(top, path.parent):
                    continue
                names.add(top)
            for file in (file for file in files if file not in texts):
                texts[file] = read_source(path.parent / file)
                waiting.append(file)
    del texts[path.name]
    return Siblings(tuple(sorted(texts.items())), tuple(sorted(names)))


def _files_along(folder: Path, dotted: str) -> list[str]:
    """Those that importing this name would run."""
    files = []
    for stem in accumulate(dotted.split("."), "{}/{}".format):
        if os.path.isfile(folder / stem / "__init__.py"):  # noqa: PTH113 (a folder that cannot be read is no error)
            files.append(f"{stem}/__init__.py")
        elif os.path.isfile(folder / f"{stem}.py"):  # noqa: PTH113
            return [*files, f"{stem}.py"]
    return files


@cache
def _is_installed(name: str, folder: Path) -> bool:
    """Not whether it can be imported, which depends on the working directory and on what a notebook did before."""
    if name == "gpbench":
        return True
    installed = name in sys.stdlib_module_names or name in metadata.packages_distributions()
    if installed and (folder / f"{name}.py").exists():
        log.warning("`import %s` takes the installed module; rename %s.py in %s if you mean that.", name, name, folder)
    return installed


def import_pinned(place: str, source: str, siblings: Siblings) -> ModuleType:
    """Import the text that was hashed, even if the files are edited meanwhile or are on another machine.

    They become a package of their own, so another study's files of the same names stay apart from them.
    """
    path, package = Path(place), PACKAGE_PREFIX + text_hash(repr((place, source, siblings)))
    main = path.stem.replace(".", "_")
    files = {_module_name(file): (path.parent / file, text) for file, text in siblings.files} | {main: (path, source)}
    if package not in sys.modules:
        sys.meta_path.insert(0, _Importer(package, path.parent, files, siblings.names))
        sys.modules[package] = module_from_spec(ModuleSpec(package, None, is_package=True))
    return importlib.import_module(f"{package}.{main}")


class _Importer(SourceLoader):
    """Finds and loads the modules of one package."""

    def __init__(self, package: str, folder: Path, files: dict[str, tuple[Path, str]], names: Sequence[str]) -> None:
        self._package, self._names = package, names
        self._paths = {f"{package}.{name}": str(path) for name, (path, _) in files.items()}
        self._texts = {str(path): text for path, text in files.values()}
        for name in files:  # a folder is a package even without an __init__.py
            while name := name.rpartition(".")[0]:
                self._paths.setdefault(f"{package}.{name}", str(folder.joinpath(*name.split("."), "__init__.py")))

    def find_spec(self, fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return spec_from_loader(fullname, self) if fullname in self._paths else None

    def get_filename(self, fullname: str) -> str:
        return self._paths[fullname]

    def get_data(self, path: str) -> bytes:
        return self._texts.get(path, "").encode()

    def exec_module(self, module: ModuleType) -> None:
        if self._names:
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        super().exec_module(module)

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        """The import statement of these files. To it, a sibling's name is relative to their package."""
        if level == 0 and name.partition(".")[0] in self._names:
            return builtins.__import__(name, {"__package__": self._package}, None, fromlist, 1)
        return builtins.__import__(name, globals, locals, fromlist, level)
