"""Runs as a plain table, for people and other programs."""

import csv
import json
import math
import os
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from gpbench.engine.objective import METRICS
from gpbench.results import store
from gpbench.suites.loader import splits_of


def read_results(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Return a row a run, with the columns of `gpbench export`."""
    results = store.read(Path(path), without=["history", "front", "environment"])
    suite = results.study.suite
    splits = dict.fromkeys(split for problem in suite.problems.values() for split in splits_of(problem))
    columns = ["problem", "method", "run", "status", "model", "size", "depth", "seconds", "evaluations"]
    table = results.runs.reindex(columns=columns + [f"{split}_{metric}" for split in splits for metric in METRICS])
    for name in ("size", "depth", "evaluations"):
        table[name] = table[name].astype("Int64").mask(table[name] < 0)
    table.insert(0, "suite", suite.name)
    table.insert(1, "seed", suite.seed)
    return table


def read_fronts(path: str | os.PathLike[str]) -> pd.DataFrame:
    """Return a row for each model on a stored front."""
    runs = store.read(Path(path), ["front"]).runs
    rows = [
        {"problem": problem, "method": method, "run": run} | member
        for problem, method, run, front in runs[["problem", "method", "run", "front"]].itertuples(index=False)
        for member in json.loads(front or "[]")
    ]
    return pd.DataFrame(rows, columns=["problem", "method", "run", "size", "train_rmse", "test_rmse", "model"])


def as_text(value: Any) -> Any:
    """Keep a spreadsheet from running a name as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r")) else value


def write_csv(table: pd.DataFrame, stream: TextIO) -> None:
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(map(as_text, table.columns))
    for row in zip(*(table[name].tolist() for name in table.columns), strict=True):
        writer.writerow("" if pd.isna(value) else as_text(value) for value in row)


def write_json(table: pd.DataFrame, stream: TextIO) -> None:
    """A list of objects. JSON has no infinity, so a value that is not finite is null."""
    records = (
        {key: None if isinstance(value, float) and not math.isfinite(value) else value for key, value in row.items()}
        for row in table.to_dict("records")
    )
    stream.write("[\n" + ",\n".join(json.dumps(record, ensure_ascii=False) for record in records) + "\n]\n")
