"""Checks in a build's disassembly that its inner loops are vector code, and that none fuses a multiply and an add.

Usage: vector_code.py OBJDUMP FOLDER, where FOLDER holds the built package.
"""

import re
import subprocess
import sys
from pathlib import Path

# An operation on a whole register, for each instruction set. aarch64's baseline is NEON.
VECTOR = {
    "x86-64": {"avx2": r"\bv({})p[sd] .*%ymm", "avx512": r"\bv({})p[sd] .*%[yz]mm"},
    "aarch64": {"baseline": r"\bf({}) v\d+\.(2d|4s)"},
}
ARITHMETIC = "add|sub|mul|div|sqrt"
# Only these loops may do with signs and comparisons. A sine has those too, just to look for huge angles.
CHOOSING, CHOICES = r"_(abs|min|max|sub_right)", r"abs|neg|and|xor|cm\w+"
FUSED = r"\b(vfn?m(add|sub)\w+|fn?m(add|sub)|fml[as]) "
# These only move numbers, or call another loop.
NO_ARITHMETIC = r"fill|copy|deliver|other|LOAD_STORE|add_left|add_right|sub_left|has_huge_angle"
# The reduction of a huge angle asks for fma, which is exact everywhere.
MAY_FUSE = r"huge_angle|any_(sine|tangent)|_(sin|cos|tan)(_left)?$|apply"


def functions(objdump, library):
    """Each function's code, with that of the parts and copies that the compiler made of it."""
    text = subprocess.check_output([objdump, "--disassemble", "--no-show-raw-insn", library], text=True)
    found = {}
    for name, code in re.findall(r"^\w+ <(\w+).*>:\n((?:.+\n)+)", re.sub(r"[ \t]+", " ", text), re.MULTILINE):
        found[name] = found.get(name, "") + code
    return VECTOR["aarch64" if "aarch64" in text.split("\n")[1] else "x86-64"], found


def main(objdump, folder):
    loops, faults = 0, []
    for library in sorted(Path(folder).glob("gpbench/engine/**/*.so")):
        sets, found = functions(objdump, library)
        for name, code in found.items():
            if re.search(FUSED, code) and not re.search(MAY_FUSE, name):
                faults.append(f"{name} has a fused multiply-add")
            pattern = sets.get(name.partition("_")[0])
            if pattern and not re.search(NO_ARITHMETIC, name):
                loops += 1
                pattern = pattern.format(f"{ARITHMETIC}|{CHOICES}" if re.search(CHOOSING, name) else ARITHMETIC)
                # A loop may hand its rows to another of its set.
                if not re.search(rf"{pattern}|<({'|'.join(sets)})_\w+>", code):
                    faults.append(f"{name} is not vector code")
    if faults or not loops:
        sys.exit("\n".join(faults) or f"{folder} holds no inner loops")
    print(f"All {loops} inner loops are vector code.")


if __name__ == "__main__":
    main(*sys.argv[1:])
