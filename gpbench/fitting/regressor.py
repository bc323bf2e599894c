"""The default method as a scikit-learn regressor."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from gpbench.engine.arrays import Floats
from gpbench.errors import GpbenchError
from gpbench.fitting.front import fit_rows
from gpbench.fitting.hints import Hints
from gpbench.fitting.request import Request, Task
from gpbench.fitting.result import Measurements
from gpbench.fitting.table import weighted
from gpbench.fitting.units.columns import units_of
from gpbench.models.model import as_floats, unmasked, with_plain_names, with_scores

try:
    from joblib import effective_n_jobs
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError('GPRegressor needs scikit-learn; in gpbench\'s folder, run: pip install ".[sklearn]"') from error


class GPRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Finds a formula by the method of `gpbench fit`.

    Parameters
    ----------
    functions : list of str or None
        What formulas may use, such as ``["add", "mul", "exp"]``.
    max_length : int or None
        The most nodes in a formula.
    max_evaluations : int or None
        A budget that is the same on any machine.
    time_limit : float or None
        Seconds to search for, by the wall's clock, on `n_jobs` cores. The formula then varies from run to run.
    loss : {"squared", "absolute", "huber", "relative"} or None
        None leaves squared or relative error to the search.
    start : str, list of str or None
        Formulas to search from. One with names that are no columns is fitted as it stands.
    guess : dict or None
        Values for its unknowns to start from: ``{"r": 0.25}``.
    bounds : dict or None
        Their least and greatest values, either of which may be None: ``{"r": (0, 1)}``.
    units : dict, str or None
        Each column's unit, and the target's under a Series' name or else "y": ``{"D": "Mpc", "y": "km/s"}``.
    n_jobs : int or None
        Cores, as in scikit-learn. Without a `time_limit`, they do not change the formula.
    random_state : int, RandomState or None
        The same integer gives the same formula on any machine.
    settings : dict or None
        Changes to any other of the method's `[gp]` keys, such as ``{"population": 200}``. The parameters come first.

    Attributes
    ----------
    model_ : gpbench.Model
        The chosen formula, over a DataFrame's column names, or else x0, x1 and so on.
    front_ : list of gpbench.Model
        The best formula of each `size`, smallest first, each with its `scores` on the training rows.
    template_ : str
        The chosen formula with names for its constants.
    constants_ : tuple of (name, value, error)
        Those constants. The standard error is None where the data do not determine one.
    covariance_ : array of shape (constants, constants)
        Their covariance, which is NaN for those.
    """

    def __init__(
        self,
        *,
        functions: Sequence[str] | None = None,
        max_length: int | None = None,
        max_evaluations: int | None = None,
        time_limit: float | None = None,
        loss: str | None = None,
        start: str | Sequence[str] | None = None,
        guess: Mapping[str, float] | None = None,
        bounds: Mapping[str, tuple[float | None, float | None]] | None = None,
        units: Mapping[str, str] | str | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.functions = functions
        self.max_length = max_length
        self.max_evaluations = max_evaluations
        self.time_limit = time_limit
        self.loss = loss
        self.start = start
        self.guess = guess
        self.bounds = bounds
        self.units = units
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.settings = settings

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Each row's squared error counts in proportion to its weight. For error bars, give 1 / sigma²."""
        # On a copy, so that a fit that is refused or interrupted leaves no former model under the new columns.
        trial = copy(self)
        trial._fit(X, y, sample_weight)
        self.__dict__ = trial.__dict__
        return self

    def _fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None) -> None:
        X = with_plain_names(unmasked(X, "X"))
        inputs, targets = validate_data(self, X, unmasked(y, "y"), dtype=np.float64, y_numeric=True)
        names = tuple(map(str, getattr(self, "feature_names_in_", (f"x{i}" for i in range(inputs.shape[1])))))
        choices = (getattr(y, "name", None), "y", "target", "_" + max(names, key=len))  # the last is never taken
        target = next(name for name in choices if isinstance(name, str) and name not in names)
        rows = Measurements(as_floats(inputs, "X"), as_floats(targets, "y"), None, np.arange(len(targets)))
        if sample_weight is not None:
            weights = as_floats(sample_weight, "sample_weight")
            if weights.shape not in ((), rows.y.shape):
                raise GpbenchError(f"sample_weight must have one value a row, {rows.y.shape}, not {weights.shape}")
            rows = weighted(rows, np.broadcast_to(weights, rows.y.shape), "sample_weight")
        seed = int(check_random_state(self.random_state).randint(2**31))
        request = self._request([*names, target])
        task = Task(request.arranged(rows), None, names, target)  # scikit-learn has its own ways to cross-validate
        fit = fit_rows(task, request, seed)
        ranges = {name: (column.min(), column.max()) for name, column in zip(names, rows.X.T, strict=True)}
        self.front_ = [with_scores(member.model, member.scores, ranges) for member in fit.front]
        self.model_ = with_scores(fit.pick.model, fit.pick.scores, ranges, fit.band)
        self.template_, self.constants_ = fit.pick.template, fit.pick.constants
        self.covariance_ = np.reshape(fit.details.covariance, (len(self.constants_),) * 2)

    def _request(self, columns: list[str]) -> Request:
        changes = dict(self.settings or {})
        for key in ("functions", "max_length", "max_evaluations", "time_limit"):
            if getattr(self, key) is not None:
                changes[key] = getattr(self, key)
        starts = [self.start] if isinstance(self.start, str) else list(self.start or ())
        if isinstance(self.units, str):
            units = units_of([self.units], dict.fromkeys(columns))
        else:
            units = {name: str(unit) for name, unit in (self.units or {}).items()}
        wishes = {"starts": starts, "hints": Hints.of(self.guess or {}, self.bounds or {}), "column_units": units}
        request = Request.of(changes, self.loss, cores=effective_n_jobs(self.n_jobs), **wishes)
        return request if self.time_limit is None else replace(request, seconds=request.method.time_limit)

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        X = with_plain_names(unmasked(X, "X"))
        return self.model_.predict(validate_data(self, X, dtype=np.float64, reset=False))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R² of the predictions."""
        return float(super().score(X, unmasked(y, "y"), unmasked(sample_weight, "sample_weight")))
