"""Names that are hard to typeset, and a check that LaTeX takes a report."""

import re
import subprocess

from conftest import require

NAMES = ["top_20%", "a|b", "<b>", "[x]*_y_*", "$\\input{a}~^é中", "</script>" + "long_name" * 6]


def compile_cleanly(folder, main="main.tex"):
    require("pdflatex")
    done = subprocess.run(
        ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", main], cwd=folder, capture_output=True
    )
    log = done.stdout.decode(errors="replace")
    assert done.returncode == 0, log[-2000:]
    assert not re.findall(r"Overfull.*|Float too large.*", log)
