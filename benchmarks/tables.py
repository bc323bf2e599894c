"""Seeded small, noisy tables of one column, whose true forms are known."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from gpbench import Model

Random = np.random.Generator
ROWS = (8, 12, 20, 40, 80, 200)
ERRORS = ("additive", "multiplicative", "heavy-tailed")
NEW_ROWS = 200  # inside the range, and as many beyond it

# Each family's forms, and how to draw their constants for a column that runs from `low` to `low + 1`.
Draw = Callable[[Random, float], dict[str, float]]
FAMILIES: dict[str, dict[str, Draw]] = {
    "noise": {"a": lambda r, _: {"a": 1}},
    "line": {"a + b*x": lambda r, low: {"a": 1 + (b := r.uniform(0.3, 2)) * (low + 1.5), "b": b * r.choice([-1, 1])}},
    "power": {"a*x**b": lambda r, _: {"a": 1, "b": r.choice([-1, -0.5, 0.5, 1.5, 2, 3, *r.uniform(-1.5, 3, 4)])}},
    "exponential": {"a*exp(b*x)": lambda r, _: {"a": 1, "b": r.uniform(1, 4) * r.choice([-1, 1])}},
    "saturation": {
        "a*x/(b + x)": lambda r, _: {"a": 1, "b": r.uniform(0.1, 0.6)},
        "a*(1 - exp(-b*x))": lambda r, _: {"a": 1, "b": r.uniform(1.5, 5)},
    },
    "peak": {
        "a*exp(-((x - b)/c)**2/2) + d": lambda r, low: {
            "a": 1,
            "b": low + r.uniform(0.3, 0.7),
            "c": r.uniform(0.08, 0.2),
            "d": r.uniform(0.1, 0.5),
        }
    },
    "wave": {
        "a + b*sin(c*x + d)": lambda r, _: {"a": 2, "b": 1, "c": 2 * np.pi * r.uniform(1.6, 3), "d": r.uniform(-3, 3)}
    },
}


class Table(NamedTuple):
    family: str
    errors: str
    form: str
    constants: dict[str, float]
    unit: float  # the form is of the column over this
    x: np.ndarray
    y: np.ndarray
    # Rows that no fit sees: half inside the range, and half up to half a range above it.
    new_x: np.ndarray
    new_y: np.ndarray
    true_y: np.ndarray


def tables(seed: int, repeats: int = 1) -> Iterator[Table]:
    """Every family with every number of rows and kind of errors. Lines and noise come twice as often."""
    random = np.random.default_rng(seed)
    families = [*FAMILIES, "line", "noise"]
    for _, family, rows, errors in product(range(repeats), families, ROWS, ERRORS):
        yield _table(family, rows, errors, random)


def _table(family: str, rows: int, errors: str, random: Random) -> Table:
    form = str(random.choice([*FAMILIES[family]]))
    low = random.uniform(0.03, 0.15) if family == "saturation" else random.uniform(0.1, 1)
    constants = FAMILIES[family][form](random, low)
    x = np.linspace(low, low + 1, rows) if random.random() < 0.5 else random.uniform(low, low + 1, rows)
    inside, beyond = random.uniform(x.min(), x.max(), NEW_ROWS), x.max() + np.ptp(x) * random.random(NEW_ROWS) / 2
    new_x = np.concatenate([inside, beyond])
    everywhere = np.concatenate([x, new_x])
    inputs = np.column_stack([everywhere, np.tile([*constants.values()], (len(everywhere), 1))])
    true_y = Model.parse(form, ["x", *constants]).predict(inputs) * 10 ** random.uniform(-1, 3)
    # From 2% to 30% of the signal's spread.
    deviation = np.exp(random.uniform(np.log(0.02), np.log(0.3))) * (true_y[:rows].std() or true_y[0])
    if family == "noise":
        deviation = random.uniform(0.02, 0.3) * true_y[0]
    draws = random.standard_t(3, len(true_y)) if errors == "heavy-tailed" else random.normal(size=len(true_y))
    y = true_y + deviation * draws
    if errors == "multiplicative":
        y = true_y * np.exp(deviation / true_y[:rows].mean() * draws)
    unit = 10 ** random.uniform(-1, 3)
    written = np.array([float(f"{value:.5g}") for value in y])  # as an instrument would
    return Table(
        family, errors, form, constants, unit, x * unit, written[:rows], new_x * unit, written[rows:], true_y[rows:]
    )
