"""Fitting a formula that the user wrote, such as A*exp(-E/T), as it stands."""

from collections.abc import Sequence

import numpy as np

from gpbench.engine.arrays import Floats, Token
from gpbench.engine.tree import Tree
from gpbench.errors import GpbenchError
from gpbench.fitting.curve import Curve, Points, gives_scale
from gpbench.fitting.result import Constant, Errors, Measurements
from gpbench.fitting.starts import best_values, linear_parameters
from gpbench.fitting.uncertainty import left_out_predictions, standard_errors
from gpbench.models.model import Model, tree_of


def unknowns_of(text: str, variables: Sequence[str]) -> list[str]:
    """The formula's names that are no column's, in order of appearance. Letter case counts: t is not T."""
    return [name for name in Model.parse(text).variables if name not in variables]


def fit_unknowns(
    text: str, variables: Sequence[str], train: Measurements, errors: Errors, seed: int
) -> tuple[Model, str, tuple[Constant, ...], Floats]:
    """The fitted model, its template, its constants, and each row's cross-validated prediction."""
    names = unknowns_of(text, variables)
    if len(names) > len(train.y):
        raise GpbenchError(
            f"the formula has {len(names)} unknowns ({', '.join(names)}), which {len(train.y)} rows cannot determine; "
            "add rows, or write numbers for some"
        )
    curve = Curve(tree_of(Model.parse(text, [*variables, *names])).tokens(), len(variables), len(names))
    points = Points.of(train, errors)
    values = best_values(curve, points, seed) if names else np.empty(0)
    if values is None or not np.isfinite(points.outputs(curve, values)).all():
        tried = f", whatever values were tried for {', '.join(names)}" if names else ""
        raise GpbenchError(
            f"the formula is not finite on every row{tried}; "
            "look for a division by 0, or a root or logarithm of a negative number"
        )
    deviations = standard_errors(curve, values, points, gives_scale(errors))
    constants = tuple(map(Constant, names, values.tolist(), deviations))
    model = Model(_with_signs_folded(curve.tree(values.tolist())), variables)
    return (
        model,
        " ".join(text.splitlines()).strip(),
        constants,
        left_out_predictions(curve, values, points, linear_parameters(curve)),
    )


def _with_signs_folded(tree: Tree) -> Tree:
    """The parser reads -E as -1 times E, which is one number once E is known."""
    tokens: list[Token] = []
    for token in tree.tokens():
        tokens.append(token)
        match tokens[-3:]:
            case [-1.0, float(value), "mul"]:
                tokens[-3:] = [-value]
    return Tree(tokens)
