"""How far predictions are from weighted measurements."""

import math

import numpy as np

from gpbench.engine.arrays import Floats
from gpbench.fitting.result import Measurements

METRIC = {"squared": "rmse", "absolute": "mae", "huber": "huber", "relative": "relative"}  # of each loss


def huber_delta(residuals: Floats) -> float:
    """1.345 robust deviations, which costs a twentieth of the efficiency on normal errors (Huber, 1964)."""
    return 1.345 * 1.4826 * float(np.median(np.abs(residuals)))


def shares(rows: Measurements) -> Floats:
    """The weights, with a mean of 1."""
    weights = np.ones(len(rows.y)) if rows.weights is None else rows.weights / rows.weights.max()
    return np.asarray(weights / weights.mean())


def residuals(predictions: Floats, rows: Measurements) -> Floats:
    """Each as large as it would be in a row of average weight."""
    with np.errstate(all="ignore"):
        return np.where(np.isfinite(predictions), (predictions - rows.y) * np.sqrt(shares(rows)), np.inf)


def scores(part: str, predictions: Floats, rows: Measurements, loss: str, delta: float) -> dict[str, float]:
    """A study's four metrics, and the loss. Huber's is the root of twice its mean, which is the RMSE within delta."""
    weights, errors = shares(rows), np.abs(residuals(predictions, rows))
    with np.errstate(all="ignore"):
        mse = np.mean(errors**2)
        y, f = (values - np.average(values, weights=weights) for values in (rows.y, predictions))
        spread = np.mean(weights * y * y) if np.ptp(rows.y) else math.nan
        explained = np.mean(weights * y * f) / np.mean(weights * f * f) * np.mean(weights * y * f)
        pearson = (explained if np.isfinite(explained) and np.ptp(predictions) else 0.0) / spread
        found = {"mse": mse, "rmse": np.sqrt(mse), "r2": 1 - mse / spread, "pearson_r2": np.minimum(pearson, 1)}
        if loss == "absolute":
            found["mae"] = errors.sum() / np.sqrt(weights).sum()
        elif loss == "huber":
            found["huber"] = np.sqrt(np.mean(np.where(errors <= delta, errors**2, delta * (2 * errors - delta))))
        elif loss == "relative":  # a search may choose it though some targets are 0, which have none
            found["relative"] = np.sqrt(np.mean((errors / rows.y)[rows.y != 0] ** 2)) if rows.y.any() else math.nan
    return {f"{part}_{name}": float(value) for name, value in found.items()}


def reduced_chi2(predictions: Floats, rows: Measurements, constants: int) -> float:
    assert rows.weights is not None
    freedom = len(rows.y) - constants
    with np.errstate(all="ignore"):
        return float(np.sum(rows.weights * (predictions - rows.y) ** 2) / freedom) if freedom > 0 else math.nan
