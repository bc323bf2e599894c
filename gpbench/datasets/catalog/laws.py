"""The catalog's families of known laws.

feynman.tsv follows PMLB's metadata, and srsd.tsv follows Martinek's FastSRB; NOTICE.md has their licences. A range
is written variable:low:high, and then log or integer, and signed, where those apply.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from gpbench.datasets.catalog.entry import Entry, File, Source, read_index

_POINTS = 1000
_NOT_IN_SRBENCH = ("I.26.2", "I.30.5", "test_10")
_STROGATZ_URL = (
    "https://raw.githubusercontent.com/lacava/ode-strogatz/9e24b3ab8594cf4d32af27f09b5d800fd6b7130b/d_{name}.txt"
)
_CANCELS = "On these ranges {} cancels in float64, so the targets carry rounding errors far above their last bit."
_REDRAWN = "About {}% of the targets are 0 or too small for float32. SRSD's own generator redraws those."
_SRSD_CAVEATS = {
    "B6": ("SRSD's own generator does not square epsilon.",),
    "B13": ("SRSD's own generator has the electric constant in the place of epsilon.",),
    "I.6.2": (_REDRAWN.format(10),),
    "I.6.2b": (_REDRAWN.format(16),),
    "I.29.16": ("SRSD's own generator adds the cosine's term, which is subtracted here.",),
    "I.34.14": ("SRSD's own generator divides v by omega_0, and not by the speed of light.",),
    "I.41.16": (_CANCELS.format("exp(x) - 1"), _REDRAWN.format(71)),
    "III.9.52": ("SRSD's own generator squares the first factor.",),
    "III.15.12": (_CANCELS.format("1 - cos(x)"), _REDRAWN.format(88)),
    "III.17.37": ("On these ranges alpha * cos(theta) is lost beside 1 in float64, so the targets are all but beta.",),
}


def feynman() -> Iterator[tuple[str, Entry]]:
    for row in read_index("feynman.tsv"):
        name = row["name"]
        entry = Entry(
            description=f"Equation {name} of the Feynman Symbolic Regression Database",
            citation="udrescu2020",
            licence="The formula and its ranges are from PMLB's metadata, under the MIT licence",
            problem=_problem(row),
            srbench_name=f"feynman_{name.replace('.', '_')}",
            group="" if name in _NOT_IN_SRBENCH else "feynman:srbench",
        )
        yield f"feynman:{name}", entry


def srsd() -> Iterator[tuple[str, Entry]]:
    for row in read_index("srsd.tsv"):
        name, difficulty = row["name"], row["difficulty"]
        entry = Entry(
            description=f"Equation {name} of SRSD's {difficulty} set, with physical constants and ranges",
            citation="matsubara2024",
            licence="The formula and its ranges are from Martinek's FastSRB, under the MIT licence",
            caveats=_SRSD_CAVEATS.get(name, ()),
            problem=_problem(row) | {"redraw": True},
            group=f"srsd:{difficulty}",
            difficulty=difficulty,
        )
        yield f"srsd:{name}", entry


def strogatz() -> Iterator[tuple[str, Entry]]:
    for row in read_index("strogatz.tsv"):
        name = row["name"]
        file = File(urls=(_STROGATZ_URL.format(name=name),), sha256=row["sha256"])
        entry = Entry(
            description=f"{row['system']}: the rate of change of {'x' if name.endswith('1') else 'y'}",
            citation="lacava2016",
            licence="GPL-3.0",
            problem={"truth": row["formula"]},
            srbench_name=f"strogatz_{name}",
            sources=(Source(files=(file,), separator=",", header=True),),
            rows=400,
            columns=("label", "x", "y"),
            target="label",
            feature_count=2,
        )
        yield f"strogatz:{name}", entry


def first_principles(pmlb: Mapping[str, Entry]) -> Iterator[tuple[str, Entry]]:
    """PMLB's tables, each with the form that SRBench 2025 accepts. Its constants are fitted to all rows."""
    for row in read_index("first-principles.tsv"):
        changes = {"description": row["description"], "citation": "aldeia2025", "problem": {"truth": row["truth"]}}
        yield f"first-principles:{row['name']}", pmlb[f"pmlb:first_principles_{row['name']}"].replaced(**changes)


def _problem(row: dict[str, str]) -> dict[str, Any]:
    sampling: dict[str, Any] = {"points": _POINTS, "range": {}}
    for variable, low, high, *marks in (text.split(":") for text in row["ranges"].split()):
        sampling["range"][variable] = [float(low), float(high)]
        for mark in marks:
            if mark == "signed":
                sampling.setdefault("signed", []).append(variable)
            else:
                sampling.setdefault("distribution", {})[variable] = mark
    return {"formula": row["formula"], "variables": list(sampling["range"]), "train": sampling, "test": sampling}
