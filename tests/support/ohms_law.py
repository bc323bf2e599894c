"""A small table of a straight line, and `gpbench fit` on it."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
from click.testing import CliRunner

from gpbench.cli import gpbench as commands


def write(rows=30, noise=0.05, **more):
    """volts = 3 amps + 2."""
    amps = np.linspace(1, 9, rows)
    volts = 3 * amps + 2 + noise * np.random.default_rng(1).normal(size=rows)
    table = pd.DataFrame({"amps": amps, "volts": volts, **more})
    table.to_csv("t.csv", index=False)
    return table


def fitted(*arguments, target="volts"):
    arguments = ["fit", "t.csv", "--target", target, *map(str, arguments)]
    return CliRunner().invoke(commands, arguments, catch_exceptions=False), json.loads(Path("model.json").read_text())
