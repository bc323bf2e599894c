"""Fitting a formula that the user wrote, such as A*exp(-E/T), as it stands."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from gpbench.engine.arrays import Floats, Token
from gpbench.engine.tree import Tree
from gpbench.errors import GpbenchError
from gpbench.fitting.clock import Clock, Stop, never
from gpbench.fitting.parameters.points import Points
from gpbench.fitting.parameters.starts import best_values
from gpbench.fitting.parameters.uncertainty import left_out_predictions, standard_errors
from gpbench.fitting.result import Constant, Errors, Measurements
from gpbench.models.curve import Curve
from gpbench.models.model import Model, tree_of


def unknowns_of(text: str, variables: Sequence[str]) -> list[str]:
    """The formula's names that are no column's, in order of appearance. Letter case counts: t is not T."""
    return [name for name in Model.parse(text).variables if name not in variables]


class Written(NamedTuple):
    """A user's formula, with values for its unknowns."""

    template: str
    variables: Sequence[str]
    names: list[str]
    curve: Curve
    values: Floats

    @property
    def model(self) -> Model:
        return Model(_with_signs_folded(self.curve.tree(self.values.tolist())), self.variables)

    def constants(self, rows: Measurements, errors: Errors) -> tuple[Constant, ...]:
        deviations = standard_errors(self.curve, self.values, Points.of(rows, errors), errors.gives_scale)
        return tuple(map(Constant, self.names, self.values.tolist(), deviations))

    def cross_validated(self, rows: Measurements, errors: Errors, stop: Stop = never) -> Floats | None:
        return left_out_predictions(self.curve, self.values, Points.of(rows, errors), stop)


def fit_unknowns(
    text: str, variables: Sequence[str], train: Measurements, errors: Errors, seed: int, clock: Clock | None = None
) -> Written:
    names = unknowns_of(text, variables)
    if len(names) > len(train.y):
        raise GpbenchError(
            f"the formula has {len(names)} unknowns ({', '.join(names)}), which {len(train.y)} rows cannot determine; "
            "add rows, or write numbers for some"
        )
    curve = Curve(tree_of(Model.parse(text, [*variables, *names])).tokens(), len(variables), len(names))
    curve = replace(curve, solves_linear=errors.loss.is_additive)  # least squares may predict a negative count
    points = Points.of(train, errors)
    values = best_values(curve, points, seed, clock or Clock()) if names else np.empty(0)
    if values is None or not np.isfinite(points.outputs(curve, values)).all():
        tried = f", whatever values were tried for {', '.join(names)}" if names else ""
        raise GpbenchError(
            f"the formula is not finite on every row{tried}; "
            "look for a division by 0, or a root or logarithm of a negative number"
        )
    return Written(" ".join(text.splitlines()).strip(), variables, names, curve, values + 0.0)  # no -0


def _with_signs_folded(tree: Tree) -> Tree:
    """The parser reads -E as -1 times E, which is one number once E is known."""
    tokens: list[Token] = []
    for token in tree.tokens():
        tokens.append(token)
        match tokens[-3:]:
            case [-1.0, float(value), "mul"]:
                tokens[-3:] = [-value]
    return Tree(tokens)
