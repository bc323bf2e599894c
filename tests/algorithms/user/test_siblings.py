"""What counts as a user's code, and as an edit of it."""

import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from gpbench import GpbenchError
from gpbench.algorithms.user.code import UserCode, blaming, load, pinned
from gpbench.algorithms.user.syntax import code_hash

SAMPLE = r"""
import math
class Walk:
    def step(self, x: float, /, *rest, scale=1e-3, **more) -> str:
        match x:
            case 0 | None: return f"{x!r:>{scale}} é🫨 {x:\N{BULLET}>6.2f}" "!" f"{rest=}"
        return [y async for y in {**more, 1: b"a"} if y is not ...][::2] or (lambda: -0x10 + 2j)
"""


def write(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)
    return pinned(UserCode(function=f"{Path(folder).resolve()}/main.py:f"))


def test_the_hash_of_code_never_changes():
    assert code_hash(SAMPLE) == "56da68a094859bc1"


@pytest.mark.parametrize(
    "same",
    [
        "# why\ndef f(a):\n\n    return a + 1, 'x'  # so\n",
        '"""Module."""\ndef f(\n  a,\n):\n\t"Doc."\n\treturn ((a+0x1), u"x")',
        "def f(a): return a + 1, 'x'\nif __name__ == \"__main__\":\n    print(f(2))\n",
    ],
)
def test_the_way_code_is_written_is_no_edit(same):
    assert code_hash(same) == code_hash("def f(a): return a + 1, 'x'")


def test_whatever_can_change_a_result_is_an_edit():
    values = ["0", "0.0", "False", "None", "''", "b''", "'0'", "[]", "()", "...", "a", "'a'", "'# a'", "f'{a}'"]
    values += ["f'{a} '", "f'{a:3}'", "a[1:]", "a[:1]", "[[a], a]", "[[a, a]]", "a - (a - a)", "a - a - a"]
    sources = [f"x = {value}" for value in (*values, "+".join("a" * 600))]
    sources += ["if a:\n b()\n c()", "if a:\n b()\nc()", "if a:\n pass\nelse:\n b()", "if a:\n b()"]
    assert len(set(map(code_hash, sources))) == len(sources)


@pytest.mark.parametrize(
    ("main", "files"),
    [
        ("import near\ndef f(): return near.N", ["far.py", "near.py"]),
        ("def f():\n    from near import N\n    return N", ["far.py", "near.py"]),
        ("from . import far as x\ndef f(): return x.N", ["far.py"]),
        ("import lib.a\ndef f(): return lib.a.N", ["far.py", "lib/__init__.py", "lib/a.py", "lib/b.py"]),
        ("from bare import c\ndef f(): return c.N", ["bare/c.py"]),
        ("import back\nN = 7\ndef f(): return back.g()", ["back.py"]),
        ("import math, numpy\ndef f(): return math.floor(numpy.sum([3, 4]))", []),
    ],
)
def test_siblings_are_found_and_travel_as_text(main, files):
    others = {"near.py": "from far import *", "far.py": "N = 7", "unused.py": "1 / 0", "bare/c.py": "N = 7"}
    others |= {"lib/__init__.py": "", "lib/a.py": "from .b import N", "lib/b.py": "from far import N"}
    others |= {"back.py": "import main\ndef g(): return main.N", "math.py": "1 / 0", "numpy.py": "1 / 0"}
    code = write("study", others | {"main.py": main})
    shutil.rmtree("study")
    assert (list(code.sibling_hashes), load(code)()) == (files, 7)


def test_a_process_that_lacks_the_files_runs_them():
    code = write("study", {"main.py": "import near\ndef f(): return near.N", "near.py": "N = 7"})
    shutil.rmtree("study")
    script = "import pickle, sys, gpbench.algorithms.user.code as c; print(c.load(pickle.load(sys.stdin.buffer))())"
    assert subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(code)) == b"7\n"


def test_siblings_of_one_name_never_mix():
    main = "def f():\n    import near\n    return near.N"
    codes = [write(folder, {"main.py": main, "near.py": f"N = {n}"}) for n, folder in enumerate(["a", "b", "a"])]
    assert [function() for function in [*map(load, codes)]] == [0, 1, 2]
    assert "near" not in sys.modules


@pytest.mark.parametrize(
    ("near", "message"),
    [
        ("def g():\n    return 1 / 0", r"ZeroDivisionError: division by zero \(near\.py, line 2\)"),
        ("def g(:", r"cannot load main\.py: SyntaxError: .*near\.py, line 1"),
        ("", "cannot import name 'g' from 'near'"),
        ("import absent", r"'absent' \(near\.py, line 1\); install it, or put it beside main\.py"),
    ],
)
def test_a_fault_in_a_sibling_is_placed(near, message):
    code = write("study", {"main.py": "from near import g\ndef f(): return g()", "near.py": near})
    with pytest.raises(GpbenchError, match=message), blaming(code):
        load(code)()
