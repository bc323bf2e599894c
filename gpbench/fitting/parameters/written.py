"""A formula with names for its constants, and values for those."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from gpbench.engine.arrays import Floats, Token
from gpbench.engine.tree import Tree
from gpbench.fitting.clock import Stop, never
from gpbench.fitting.parameters.left_side import LeftSide
from gpbench.fitting.parameters.points import Points
from gpbench.fitting.parameters.starts import plainest
from gpbench.fitting.parameters.uncertainty import left_out_predictions, standard_errors
from gpbench.fitting.result import Constant, Errors, Fitted, Measurements
from gpbench.models.curve import Curve
from gpbench.models.model import Model, tree_of


class Written(NamedTuple):
    template: str
    variables: Sequence[str]
    names: list[str]
    curve: Curve
    values: Floats
    left: LeftSide | None = None  # what the formula gives, if not the target itself

    @classmethod
    def of(cls, member: Fitted) -> "Written":
        if member.written:
            return member.written
        names, variables = [constant.name for constant in member.constants], member.model.variables
        values = np.array([constant.value for constant in member.constants])
        return cls(member.template, variables, names, curve_for(member.template, variables, names), values)

    def plainest(self, points: Points) -> "Written":
        return self._replace(values=plainest(self.curve, self.values.copy(), points, (), never))

    @property
    def right_side(self) -> Model:
        return Model(_with_signs_folded(self.curve.tree(self.values.tolist())), self.variables)

    @property
    def model(self) -> Model:
        return self.left.solved(self.right_side) if self.left else self.right_side

    def rows(self, rows: Measurements, errors: Errors) -> Measurements:
        """The rows that the right side is fitted to."""
        return self.left.applied(rows, errors.has_sigma) if self.left else rows

    def points(self, rows: Measurements, errors: Errors) -> Points:
        return Points.of(self.rows(rows, errors), errors)

    def defined_points(self, rows: Measurements, errors: Errors) -> Points:
        return self.points(rows, errors).where_defined(self.curve, self.values)

    def constants(self, rows: Measurements, errors: Errors) -> tuple[Constant, ...]:
        deviations = standard_errors(self.curve, self.values, self.points(rows, errors), errors.gives_scale)
        return tuple(map(Constant, self.names, self.values.tolist(), deviations))

    def cross_validated(self, rows: Measurements, errors: Errors, stop: Stop = never) -> Floats | None:
        predictions = left_out_predictions(self.curve, self.values, self.points(rows, errors), stop)
        return self.left.targets(rows.X, predictions) if self.left and predictions is not None else predictions


def curve_for(template: str, variables: Sequence[str], names: Sequence[str]) -> Curve:
    return Curve(tree_of(Model.parse(template, [*variables, *names])).tokens(), len(variables), len(names))


def _with_signs_folded(tree: Tree) -> Tree:
    """The parser reads -E as -1 times E, which is one number once E is known."""
    tokens: list[Token] = []
    for token in tree.tokens():
        tokens.append(token)
        match tokens[-3:]:
            case [-1.0, float(value), "mul"]:
                tokens[-3:] = [-value]
    return Tree(tokens)
