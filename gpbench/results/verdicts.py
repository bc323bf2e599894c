"""The judge's columns. Workers fill them in, so this module must import nothing as slow as pandas."""

import math

JUDGE_VERSION = 2  # goes up with any change that gives a stored model another verdict or size
VERDICTS = ("recovered", "recovered_srbench")  # on a run's formula
# What a run has that the judge has not seen.
JUDGED: dict[str, str | int] = {"recovered": "", "matched": "", "recovered_srbench": "", "simplified_size": -1}

MOST_UNEXPLAINED = 2.0**-23  # of the test targets' variance; it is float32's precision


def matched(test_r2: float, test_mse: float) -> str:
    """srbf's numeric recovery, as "yes" or "no".

    A constant target has no R², and must be matched exactly. A failed run has neither.
    """
    is_match = test_mse == 0 if math.isnan(test_r2) else 1 - test_r2 <= MOST_UNEXPLAINED
    return "yes" if is_match else "no"
