"""Other Python environments, made in a moment."""

import sysconfig
import venv
from pathlib import Path

import numpy as np


def bare_python(folder="env", modules=None, with_numpy=True):
    """One that has NumPy and these modules, by their files' names, and no gpbench."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(Path(folder).absolute())}))
    if with_numpy:
        for part in Path(np.__file__).parent.parent.glob("numpy*"):
            (packages / part.name).symlink_to(part)
    for name, text in (modules or {}).items():
        (packages / name).parent.mkdir(exist_ok=True)
        (packages / name).write_text(text)
    return f"{folder}/bin/python"
