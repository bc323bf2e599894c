"""Which formulas and digits a fit shows."""

import pytest

from gpbench import Model
from gpbench.fitting.display import thinned, with_error
from gpbench.fitting.result import Constant, Errors, Fit, Fitted


def test_a_long_front_is_thinned_around_its_pick():
    front = [Fitted(Model.parse(f"{i}"), {"train_rmse": 100.0 - i - 50 * (i > 20)}, i == 3) for i in range(30)]
    shown = thinned(Fit(front, "y", None, None, Errors(), ""))
    assert len(shown) == 12
    assert all(front[i] in shown for i in (0, 3, 21))


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [(2.00312, 0.00996, "2.003 ± 0.010"), (-9012.3, 123, "-9010 ± 120"), (1.0234e10, 3.1e8, "1.023e10 ± 0.031e10")],
)
def test_a_constant_has_the_digits_of_its_error(value, error, text):
    assert with_error(Constant("a", value, error)) == text
