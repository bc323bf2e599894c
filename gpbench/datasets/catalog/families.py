"""The families of laws whose formulas are fetched, from Saegert's symbolic-data, and not shipped."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from gpbench.datasets.catalog.entry import Entry, File, Source

_FOLDER = (
    "https://raw.githubusercontent.com/psaegert/symbolic-data/a721e9d75e106f25740aa8efd79648f81c72d6dd/assets/catalogs"
)
_OF_THE_CATALOG = "The catalog is from Saegert's symbolic-data, under the MIT licence"


class Family(NamedTuple):
    prefix: str  # of its laws' names
    title: str
    laws: int
    citation: str  # a key of references.toml
    licence: str
    file_name: str
    sha256: str

    @property
    def file(self) -> File:
        return File(urls=(f"{_FOLDER}/{self.file_name}",), sha256=self.sha256)

    @property
    def download(self) -> Entry:
        return Entry(description=self.title, sources=(Source(files=(self.file,)),))


_FAMILIES = (
    Family(
        prefix="livermore2",
        title="Livermore2",
        laws=150,
        citation="mundhenk2021",
        licence="The formulas are Lawrence Livermore National Laboratory's, under the BSD 3-Clause licence",
        file_name="livermore2.yaml",
        sha256="14bb3cae803803eb0b6a0ae3ea9a06211c38b9f2cca8c802a5924c184b0721a0",
    ),
    Family(
        prefix="phybench",
        title="PHYBench",
        laws=90,
        citation="kahlmeyer2026",
        licence="The formulas are from ERBench, which has them from PHYBench, under the MIT licence",
        file_name="erbench-phybench.yaml",
        sha256="1c13c45e34a21b6f95bf4d3b34e3a0b7e47e76a9f4be7c99131c834daea374c8",
    ),
    Family(
        prefix="syneq",
        title="SynEq",
        laws=5301,
        citation="kahlmeyer2026",
        licence="The formulas are from ERBench, under the MIT licence",
        file_name="erbench-syneq.yaml",
        sha256="00e3cbadcc113037880f02707cfc96325956a57c5ce24bc1b650f21aeaaac3b2",
    ),
    Family(
        prefix="srsd-dummy",
        title="SRSD with idle columns",
        laws=120,
        citation="matsubara2024",
        licence="SRSD's code is under the MIT licence, and its datasets are under CC BY 4.0",
        file_name="srsd-dummy.yaml",
        sha256="24279e4d0a500271fc96f6856c3468e000f7826b9db8f798b4fc68912759b4a3",
    ),
)
# The squares of these laws' targets are too small for float64, so no method's error could be told from 0. Each is
# multiplied by a power of ten, which changes no verdict.
_FACTORS = {"syneq:751": 1e296, "syneq:3644": 1e292, "syneq:3661": 1e149}
_CONSTANT = ("phybench:32", "syneq:1057", "syneq:1582", "syneq:4037")

FAMILIES = {family.prefix: family for family in _FAMILIES}


def family_of(name: str) -> Family | None:
    """Of a law's name or a pattern. This fetches nothing."""
    prefix, colon, _ = name.strip().casefold().partition(":")
    return FAMILIES.get(prefix) if colon else None


def entries_of(family: Family) -> dict[str, Entry]:
    """Fetches the family's file if need be."""
    from gpbench.datasets.catalog.download import fetch, local_path  # workers need no network

    fetch(family.prefix, family.download)
    return _read(family, local_path(family.prefix, family.file).resolve())


@cache
def _read(family: Family, path: Path) -> dict[str, Entry]:
    from gpbench.datasets.catalog.symbolic_data import read_catalog  # workers need no YAML

    entries, licence = {}, f"{family.licence}. {_OF_THE_CATALOG}"
    for name, (problem, description) in read_catalog(path, family.prefix).items():
        description = description or f"Law {name.partition(':')[2]} of {family.title}"
        if factor := _FACTORS.get(name):
            problem = problem | {"formula": f"{factor:g}*({problem['formula']})"}
            description += f", times {factor:g}, as its own values are too small to square"
        if name in _CONSTANT:
            description += ", which on its range is a constant in float64"
        entries[name] = Entry(description=description, citation=family.citation, licence=licence, problem=problem)
    return entries
