"""Builds the compiled core.

GPBENCH_CHECKED=1 builds it with bounds checks, assertions and the address and undefined-behaviour sanitizers.
"""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

ENGINE = Path("gpbench/engine")
HEADERS = ENGINE / "include"
# Cython's own code for memoryviews and functions, which would otherwise be compiled again in every module.
SHARED = "gpbench.engine._cython"
CHECKED = os.environ.get("GPBENCH_CHECKED") == "1"
CORES = os.cpu_count() or 1

# A fused multiply-add rounds once, not twice, so contraction would tie results to the instruction set.
# The last two flags change no value; they let loops with a square root or a condition vectorise.
EXACT = ["-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def extension(name: str, sources: list[str]) -> Extension:
    return Extension(
        name,
        sources,
        include_dirs=[HEADERS.as_posix()],
        depends=[header.as_posix() for header in sorted(HEADERS.glob("*.h"))],
        define_macros=[] if CHECKED else [("CYTHON_WITHOUT_ASSERTIONS", None)],
        extra_compile_args=["-Og", "-g1", *EXACT, *SANITIZE] if CHECKED else ["-O3", "-g0", *EXACT],
        extra_link_args=SANITIZE if CHECKED else [],
    )


def module_name(source: Path) -> str:
    return ".".join(source.with_suffix("").parts)


modules = [extension(module_name(source), [source.as_posix()]) for source in sorted(ENGINE.rglob("*.pyx"))]

setup(
    ext_modules=cythonize(
        [extension(SHARED, []), *modules],
        shared_utility_qualified_name=SHARED,
        build_dir="build/checked" if CHECKED else "build/release",
        compiler_directives={
            "language_level": 3,
            "boundscheck": CHECKED,
            "initializedcheck": CHECKED,
            "wraparound": False,
            "cdivision": True,
            "auto_pickle": False,
            "show_performance_hints": not CHECKED,
        },
    ),
    options={
        "build": {"build_base": "build/checked" if CHECKED else "build/release"},
        "build_ext": {"parallel": CORES},
    },
)
