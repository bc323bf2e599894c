"""A fitted formula as one of the forms of a band."""

import math

import numpy as np

from gpbench.fitting.parameters.uncertainty import Design, residual_scale
from gpbench.fitting.parameters.written import Written
from gpbench.fitting.result import Errors, Measurements
from gpbench.models.band import Form
from gpbench.models.printer import quote

# Under a robust loss, the scatter is that of Gaussian errors with the same size at this quantile, which is so many
# deviations out.
_QUANTILE, _DEVIATIONS = 0.9, 1.6448536269514722
_KNOWN_FREEDOM = 1_000_000  # with so many degrees of freedom, Student's distribution is the Gaussian


@np.errstate(all="ignore")
def form_of(formula: Written, rows: Measurements, errors: Errors, target: str, weight: float) -> Form | None:
    """None if the rows do not show how large the errors are. A new row is taken to have the median error bar."""
    points = formula.defined_points(rows, errors)
    if not len(points) or not points.loss.is_additive or (errors.loss.is_relative and not points.is_logarithmic):
        return None
    design = Design.of(formula.curve, formula.values, points)
    freedom = len(points) - design.rank
    scale = scatter = residual_scale(formula.curve, formula.values, points, design.rank, is_known=False)
    if errors.loss.is_robust and freedom > 0:
        sizes = np.abs(points.residuals(formula.curve, formula.values))
        scatter = float(np.quantile(sizes, _QUANTILE)) / _DEVIATIONS * math.sqrt(len(points) / freedom)
    if errors.gives_scale and not scatter > 1:  # rows that are lucky do not make the next one better than its error bar
        scale = residual_scale(formula.curve, formula.values, points, design.rank, is_known=True)
        scatter, freedom = 1.0, _KNOWN_FREEDOM
    if freedom < 1:
        return None
    name, right, units = quote(target), formula.template, points.units
    left, inverse = (str(formula.left.forward), str(formula.left.inverse)) if formula.left else (name, name)
    if points.is_logarithmic:
        sign = "" if points.y[0] > 0 else "-"
        left, inverse, right = f"log({sign}{name})", f"{sign}exp({name})", f"log({sign}({right}))"
        units = units / np.abs(points.y)
    root, scatter = scale * design.root(), scatter * float(np.median(units))
    if not np.isfinite([scatter, *root.ravel(), *formula.values]).all():
        return None
    constants = dict(zip(formula.names, formula.values.tolist(), strict=True))
    sides = {"left": left, "inverse": inverse, "right": right}
    numbers = {"constants": constants, "root": root.tolist(), "scatter": scatter, "freedom": freedom}
    return Form.check({"weight": weight} | sides | numbers)
