"""Reads a user's table as the rows to fit."""

import logging
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gpbench.datasets.definitions import TableProblem
from gpbench.datasets.problem import Problem
from gpbench.datasets.sample import digest
from gpbench.datasets.sampling.splits import check_rows
from gpbench.datasets.tables.reader import Reading, read_dataset
from gpbench.engine.arrays import Floats
from gpbench.errors import GpbenchError
from gpbench.fitting.result import Measurements
from gpbench.fitting.rows import take
from gpbench.fitting.units.columns import converted, is_unit, written_unit
from gpbench.wording import count

log = logging.getLogger(__name__)

_NAME = "table"  # not the file's, so that renaming it changes nothing
_FEW = 50  # rows, of which a held-out fifth would cost the fit more than it could tell
_LIGHTEST, _HEAVIEST = 1e-290, 1e290  # weights that leave float64 room to multiply and sum them


class MeasuredTable(NamedTuple):
    problem: Problem
    rows: Measurements
    has_sigma: bool
    unit_row: dict[str, str | None]  # every column in the file, with its cell in the row of units


def read_table(spec: TableProblem, sigma: str | None = None, weights: str | None = None) -> MeasuredTable:
    if sigma is not None and weights is not None:
        raise GpbenchError("--sigma and --weights both weigh the rows; give one")
    aside = [name for name in (sigma, weights) if name is not None]
    reading = read_dataset(spec.replaced(tidy=True), aside)
    data = reading.dataset
    rows = Measurements(data.X, data.y, None, reading.row_numbers)
    try:
        for name, values in reading.aside.items():
            if sigma is not None:
                values = _in_targets_unit(values, name, reading)
            rows = weighted(rows, values, f"column {name!r}", is_sigma=sigma is not None)
        if len(rows.y) < _FEW and "test_fraction" not in spec.model_fields_set:
            spec = spec.replaced(test_fraction=0.0)
        check_rows(spec, len(rows.y))
    except GpbenchError as error:
        raise GpbenchError(f"{Path(spec.file).name}: {error}") from None
    problem = Problem(_NAME, spec, data.variables, digest(data.X, data.y), data, layout=reading.layout)
    time_units = {name: clock.unit for name, clock in reading.layout.clocks.items()}
    flag_units = dict.fromkeys(reading.layout.flags, "1")
    return MeasuredTable(problem, rows, sigma is not None, reading.units | time_units | flag_units)


def _in_targets_unit(sigma: Floats, name: str, reading: Reading) -> Floats:
    unit, wanted = (written_unit(column, reading.units) for column in (name, reading.dataset.target))
    if unit and wanted and unit != wanted and is_unit(unit) and is_unit(wanted):
        return converted(sigma, name, unit, wanted, errors_of=reading.dataset.target)
    return sigma


def weighted(rows: Measurements, values: Floats, name: str, is_sigma: bool = False) -> Measurements:
    """The rows with these weights or error bars, less those of weight 0."""
    with np.errstate(all="ignore"):
        weights = 1 / (values * values) if is_sigma else values
    faults = {
        "an error bar must be above 0": is_sigma & (values <= 0),
        "a weight cannot be negative": values < 0,
        "that is too extreme to weigh a row by": (values != 0) & ~((weights > _LIGHTEST) & (weights < _HEAVIEST)),
    }
    for fault, where in faults.items():
        if where.any():
            row = where.argmax()
            raise GpbenchError(f"row {rows.row_numbers[row]}, {name} is {values[row]:g}, but {fault}; mend the row")
    if not weights.any():
        raise GpbenchError(f"every weight in {name} is zero; give some rows a positive one")
    if dropped := int((weights == 0).sum()):
        log.info("Left out %s of weight 0.", count(dropped, "row"))
    return take(rows._replace(weights=weights), np.flatnonzero(weights))
