"""What a wide table needs first: its linear models, and the few columns that are worth building blocks from."""

from collections.abc import Sequence

import numpy as np

from gpbench.algorithms.laws import forms
from gpbench.algorithms.laws.forms import Sum
from gpbench.algorithms.laws.sample import Sample, rms
from gpbench.search import Random, numeric
from gpbench.search.numeric import Floats

COLUMNS = 10  # that one round builds blocks from
_DEGREE = 6  # of a polynomial that stands for any smooth function
_PAIRS = 2e8  # pairs of columns times rows


def standardised(X: Floats) -> tuple[Floats, Floats, Floats]:
    """The columns as rows of mean 0 and deviation 1, with those two. One that varies only by rounding becomes 0."""
    means = np.array([numeric.dot(column, np.full(len(X), 1 / len(X))) for column in X.T])
    deviations = np.array([rms(column) for column in X.T - means[:, None]])
    deviations[deviations <= 1e-13 * np.abs(means)] = np.inf
    return np.ascontiguousarray((X.T - means[:, None]) / deviations[:, None]), means, deviations


def forward(candidates: Floats, target: Floats, scale: Floats, most: int) -> list[int]:
    """Forward selection, for as long as a further candidate gains more than the best of so many would by chance."""
    chosen: list[int] = []
    idle, chance = 0, 2 * numeric.apply("log", 1.0 + len(candidates)) / len(target)
    while len(chosen) < most and idle < 3:
        known = np.vstack([scale, candidates[chosen] * scale])
        shares, _ = numeric.screen(candidates, known, target * scale, scale)
        if not len(shares) or shares.min() >= 1:
            break
        chosen.append(int(np.argmin(shares)))
        idle = idle + 1 if shares.min() > 1 - chance / 3 else 0
        if shares.min() < 1e-12:
            break
    return chosen


def linear_models(sample: Sample, longest: int) -> list[Sum]:
    """The constant, and each step of forward selection among the columns."""
    Z, means, deviations = standardised(sample.X)
    roots, models = np.ones(len(sample)) if sample.rows.weights is None else np.sqrt(sample.rows.weights), []
    chosen = forward(Z, sample.y, roots, min(len(sample) - 2, longest // 4))
    for count in range(len(chosen) + 1):
        if count < 12 or count % (count // 6) == 0 or count > len(chosen) - 4:
            some = chosen[:count]
            weights, _ = numeric.regress(np.vstack([roots, Z[some] * roots]), sample.y * roots)
            slopes = weights[1:] / deviations[some]
            model = forms.constant(float(weights[0]) - (numeric.dot(slopes, means[some]) if some else 0))
            for j, slope in zip(some, slopes.tolist(), strict=True):
                model += forms.scaled(forms.variable(j), slope)
            models += [forms.normal(model), forms.normal(model[1:])][: 2 if count == len(chosen) else 1]
    return models


def power_factors(sample: Sample, columns: Sequence[int]) -> list[Sum]:
    """The powers of variables that multiply the whole target: those in which log |y| has one slope everywhere.

    The first product has those of which that is surest, and the second also the doubtful ones.
    """
    logs, _, deviations = standardised(numeric.apply("plog", sample.X[:, columns]))
    pairs = [(i, j) for i in range(len(columns)) for j in range(i + 1)]
    if len(sample) < 3 * (len(pairs) + len(columns)):
        return []
    terms = np.vstack([np.ones(len(sample)), logs, *(logs[i] * logs[j] for i, j in pairs)])
    scale = np.abs(sample.y) * sample.scale
    weights = numeric.regress(terms * scale, numeric.apply("plog", sample.y) * scale)[0][1:].tolist()
    powers = []
    for i, column in enumerate(columns):
        slope = weights[i] / float(deviations[i])
        bends = [
            2 * w if pair == (i, i) else w for w, pair in zip(weights[len(columns) :], pairs, strict=True) if i in pair
        ]
        if abs(slope) < 9:
            doubt = abs(slope - round(2 * slope) / 2) + 2 * rms(np.array(bends)) / float(deviations[i])
            powers.append((doubt, forms.variable(column, round(2 * slope) / 2)))
    return [forms.normal(forms.product(*(power for doubt, power in powers if doubt < most))) for most in (0.025, 0.1)]


def factor_beside(sample: Sample, columns: Sequence[int], leaf: Sum) -> Sum:
    """The product of powers that leaves of the target a smooth function of the leaf alone, or nothing."""
    others = [column for column in columns if column != forms.columns(leaf)[0]]
    values = sample.outputs([leaf])[0]
    if len(sample) < 3 * (len(others) + _DEGREE) or not (np.isfinite(values).all() and values.min() < values.max()):
        return ()
    z = standardised((numeric.apply("log", values) if values.min() > 0 else values)[:, None])[0][0]
    smooth = np.cumprod([np.ones(len(z)), *[z] * _DEGREE], axis=0)
    logs, scale = numeric.apply("plog", np.ascontiguousarray(sample.X[:, others].T)), np.abs(sample.y) * sample.scale
    weights, residuals = numeric.regress(np.vstack([logs, smooth]) * scale, numeric.apply("plog", sample.y) * scale)
    exponents = weights[: len(others)].tolist()
    if not rms(residuals) < 0.15 or not all(abs(e) < 9 and abs(e - round(2 * e) / 2) < 0.06 for e in exponents):
        return ()
    powers = (forms.variable(column, round(2 * e) / 2) for column, e in zip(others, exponents, strict=True))
    return forms.normal(forms.product(*powers))


def promising(sample: Sample, residuals: Floats, used: Sequence[int], random: Random) -> list[int]:
    """The columns in use, and those that best explain the residuals: alone, in pairs, or in logarithms."""
    Z = standardised(sample.X)[0]
    usable = np.flatnonzero(Z.any(axis=1)).tolist()
    if len(usable) <= COLUMNS:
        return usable
    ones, width = np.ones(len(sample)), len(Z)
    bends = [Z * Z, *(numeric.apply(function, speed * Z) for function in ("sin", "cos") for speed in (1.5, 3.0))]
    logs = numeric.apply("plog", np.ascontiguousarray(sample.X.T)) * Z.any(axis=1, keepdims=True)
    votes = [
        [i % width for i in forward(np.vstack([Z, *bends]), residuals, ones, 8)],
        _best_pairs(Z, residuals, used),
        forward(logs, numeric.apply("plog", sample.y), np.sqrt(np.abs(sample.y) / (np.abs(sample.y).max() or 1)), 8),
    ]
    ranked = [vote[place] for place in range(8) for vote in votes if place < len(vote)]
    ranked += [usable[i] for i in random.permutation(len(usable))]
    return sorted(
        [*dict.fromkeys([*used[: COLUMNS - 3], *ranked])][: max(6, min(COLUMNS, len(used) + 3 if used else COLUMNS))]
    )


def _best_pairs(Z: Floats, residuals: Floats, used: Sequence[int]) -> list[int]:
    rows = max(100, min(Z.shape[1], int(_PAIRS / len(Z) ** 2)))
    Z, residuals, pairs = np.ascontiguousarray(Z[:, :rows]), residuals[:rows], []
    for i in [*dict.fromkeys([*used, *range(len(Z))])][: int(_PAIRS / len(Z) / rows)]:
        shares, _ = numeric.screen(Z, [np.ones(len(residuals))], residuals, Z[i])
        pairs.append((float(shares.min()), i, int(np.argmin(shares))))
    return [*dict.fromkeys(column for _, *pair in sorted(pairs)[:6] for column in pair)]
