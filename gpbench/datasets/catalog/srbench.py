"""SRBench's own published results. They are under the GPL, so they are fetched like a dataset and never shipped."""

from pathlib import Path

from gpbench.datasets.catalog.download import fetch, local_path
from gpbench.datasets.catalog.entry import Entry, File, Source

NAME = "srbench-results"

_FOLDER = "https://raw.githubusercontent.com/cavalab/srbench/ac1059bae0f641cf9e4dfd5c91add5d4e01dbcb5/docs/csv"
BLACK_BOX = File(
    urls=(f"{_FOLDER}/blackbox_results.csv",),
    sha256="217de44d3a12631aeb60664b228b057af88bf3345792b34577e0ac5bf2c1d5b1",
)
GROUND_TRUTH = File(
    urls=(f"{_FOLDER}/groundtruth.csv",),
    sha256="1f8e2baeeadaaeffe357d89479b136a4ab1bd86fbd65a7c78721f1029c8df909",
)
ENTRY = Entry(
    description="SRBench 2021's results by method and dataset",
    citation="lacava2021",
    licence="GPL-3",
    sources=(Source(files=(BLACK_BOX, GROUND_TRUTH)),),
)


def fetched(file: File) -> Path:
    fetch(NAME, ENTRY)
    return local_path(NAME, file)
