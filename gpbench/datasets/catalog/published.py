"""Turns a published dataset's files into numbers, as its catalog entry lays them out."""

import gzip
from functools import partial
from pathlib import Path

import numpy as np

from gpbench.datasets.catalog.download import fetch, local_path
from gpbench.datasets.catalog.entry import Entry, Source
from gpbench.datasets.catalog.problems import find
from gpbench.datasets.sample import Dataset
from gpbench.errors import GpbenchError
from gpbench.models.model import Model


def load_published(name: str) -> Dataset:
    name, entry = find(name)
    if not entry.sources:
        raise GpbenchError(f"{name} is a formula, not a table; `gpbench datasets generate` samples it")
    source = fetch(name, entry)
    return read_source(entry, source, [local_path(name, file) for file in source.files])


def read_source(entry: Entry, source: Source, paths: list[Path]) -> Dataset:
    names, separator, header = source.columns or entry.columns, source.separator, source.header
    if not names:  # PMLB's layout
        with gzip.open(paths[0], "rt", encoding="utf-8") as text:
            names, separator, header = tuple(text.readline().rstrip("\r\n").split("\t")), "\t", True
    # In an ARFF file, every line but the rows starts with % or @.
    skipped = source.preamble + header
    read = partial(np.loadtxt, delimiter=separator, skiprows=skipped, comments=["%", "@"], encoding="utf-8")
    table = np.concatenate([read(path) for path in paths])
    columns = dict(zip(names, table.T, strict=True))
    columns |= {name: Model.parse(formula, names).predict(table) for name, formula in entry.derived.items()}
    features = entry.features or tuple(name for name in entry.columns or names if name != entry.target)
    inputs = np.column_stack([columns[name] for name in features])
    return Dataset(inputs, columns[entry.target].copy(), features, entry.target)
