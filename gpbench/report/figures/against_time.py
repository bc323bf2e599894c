"""The figure of recovery and test error against CPU seconds."""

import numpy as np

from gpbench.report.document import Figure
from gpbench.report.figures.by_problem import deferred
from gpbench.report.sections.against_time import curves_of, explained
from gpbench.report.sections.estimates import level
from gpbench.report.shown_study import ShownStudy

_PLOTS = "across_problems_plots"
_POINTS = 160
_MOST_BANDS = 3  # more of them hide each other, and the curves
_WIDEST = 1000  # the ratio of the axis's ends, or one very quick run would squeeze all the others
_MARGIN = 1.3  # of the axis, so that the first step and the last can be seen


def against_time_figure(view: ShownStudy) -> Figure | None:
    timeline = view.timeline
    budgets = np.geomspace(max(timeline.first, timeline.last / _WIDEST) / _MARGIN, timeline.last * _MARGIN, _POINTS)
    if not (curves := curves_of(timeline, budgets)):
        return None
    caption = f"What the methods had found within a CPU time. {' '.join(explained(view))}"
    if has_bands := len(view.methods) <= _MOST_BANDS:
        caption += f" Bands are {level(view.alpha)}."
    return deferred("against-time", caption, _PLOTS, "against_time", view.methods, budgets, curves, has_bands)
