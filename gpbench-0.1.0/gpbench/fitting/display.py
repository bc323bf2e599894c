"""A fit as text, rounded no further than its error allows."""

import math
from contextlib import suppress

import numpy as np

from gpbench.errors import GpbenchError
from gpbench.fitting.result import Constant, Fit, Fitted, Measurements
from gpbench.fitting.scores import METRIC, shares
from gpbench.models.model import Model, tree_of
from gpbench.models.typeset import DIGITS, to_display

_ROWS = 12
_LOSSES = {"mae": "MAE", "huber": "Huber", "relative": "rel. error"}


def rounded(model: Model, train: Measurements, loss: str | None = None) -> str:
    """Rounding may move the outputs by a tenth of the model's error, or a thousandth of the target's deviation."""
    outputs = model.predict(train.X)
    with np.errstate(all="ignore"):
        unit = np.abs(train.y) if loss == "relative" and train.y.all() else 1 / np.sqrt(shares(train))
        typical = np.median if loss in ("absolute", "huber") else np.mean
        floor = min(np.var(train.y) * np.mean(unit**-2), 1 if loss == "relative" else math.inf) / 1e6
        tolerance = max(typical(((outputs - train.y) / unit) ** 2) / 100, floor)
        for digits in range(DIGITS, 16, 2):
            text = to_display(tree_of(model), model.variables, digits)
            with suppress(GpbenchError):  # simplifying can leave a formula undefined
                if np.mean(((Model.parse(text, model.variables).predict(train.X) - outputs) / unit) ** 2) <= tolerance:
                    return text
    return str(model)


def columns(fit: Fit) -> dict[str, str]:
    """The scores to show, with their headings."""
    part, label = ("test", "Held-out") if fit.test else ("cv", "CV")
    shown = {"train_rmse": "Train RMSE", f"{part}_rmse": f"{label} RMSE", f"{part}_r2": f"{label} R²"}
    if (metric := METRIC[fit.errors.loss or "squared"]) in _LOSSES:
        shown[f"{part}_{metric}"] = f"{label} {_LOSSES[metric]}"
    return shown | ({"train_reduced_chi2": "Reduced χ²"} if fit.errors.has_sigma else {})


def thinned(fit: Fit) -> list[Fitted]:
    """A screenful of the front. Those go first that gain least on the one before, but never the pick or the first."""
    key, front = f"train_{METRIC[fit.errors.loss or 'squared']}", list(fit.front)

    def kept(i: int) -> float:
        return front[i].scores[key] / front[i - 1].scores[key] if front[i - 1].scores[key] else 1.0

    while len(front) > _ROWS:
        del front[max((i for i in range(1, len(front)) if not front[i].chosen), key=kept)]
    return front


def with_error(constant: Constant) -> str:
    """The error to two digits, and the value to the same place."""
    value, error = constant.value, constant.error
    if error is None or not math.isfinite(error):
        return f"{value:.6g} (the data do not determine it)"
    if error <= 1e-12 * abs(value):
        return f"{value:.12g} ± {error:.1g}"
    place = math.floor(math.log10(float(f"{error:.1e}"))) - 1
    power = math.floor(math.log10(max(abs(value), error)))
    if -4 <= power < 6:
        return " ± ".join(f"{round(number, -place):.{max(0, -place)}f}" for number in (value, error))
    return " ± ".join(f"{number / 10.0**power:.{max(0, power - place)}f}e{power}" for number in (value, error))
