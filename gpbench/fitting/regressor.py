"""The default method as a scikit-learn regressor."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from gpbench.engine.arrays import Floats
from gpbench.models.model import Model, as_floats, unmasked, with_plain_names
from gpbench.suites.loader import default_method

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
    random_state : int, RandomState or None
        The same integer gives the same formula on any machine.
    settings : dict or None
        Changes to the method's `[gp]` keys, such as ``{"max_evaluations": 10**6}``.
    n_jobs : int or None
        Threads, as in scikit-learn. They do not change the formula.

    Attributes
    ----------
    model_ : gpbench.Model
        The chosen formula, over a DataFrame's column names, or else x0, x1 and so on.
    front_ : list of gpbench.Model
        The best formula of each size, smallest first.
    """

    def __init__(
        self, *, random_state: Any = None, settings: Mapping[str, Any] | None = None, n_jobs: int | None = None
    ) -> None:
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.settings = settings

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        X, y = with_plain_names(unmasked(X, "X")), unmasked(y, "y")
        inputs, targets = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        names = [str(name) for name in getattr(self, "feature_names_in_", (f"x{i}" for i in range(inputs.shape[1])))]
        seed = int(check_random_state(self.random_state).randint(2**31))
        outcome = default_method(self.settings).solve(
            as_floats(inputs, "X"), as_floats(targets, "y"), names, seed, effective_n_jobs(self.n_jobs)
        )
        assert outcome.best is not None
        self.model_ = Model(outcome.best.model, names)
        self.front_ = [Model(member.model, names) for member in outcome.front]
        return self

    def predict(self, X: ArrayLike) -> Floats:
        check_is_fitted(self)
        X = with_plain_names(unmasked(X, "X"))
        return self.model_.predict(validate_data(self, X, dtype=np.float64, reset=False))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R² of the predictions."""
        return float(super().score(X, unmasked(y, "y"), unmasked(sample_weight, "sample_weight")))
