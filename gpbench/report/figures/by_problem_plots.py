"""Draws box plots, p-value heat maps, curves and the critical-difference diagram.

These take plain numbers and import none of the analysis, so that a worker is quick to start.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cbook import boxplot_stats
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import EngFormatter, MaxNLocator

from gpbench.engine.arrays import Floats
from gpbench.report.figures.canvas import BLUE, ORANGE, blank, legend, panels, scale_axis, shortened, styles

_LARGEST = 1e100  # stands in for infinity, which has no quartiles
_MARKS = ("whislo", "q1", "med", "q3", "whishi")  # of a box, from left to right
_LINE: dict[str, Any] = {"linewidth": 0.6, "color": "black"}


def _columns(methods: list[str]) -> int:
    return 2 if len(methods) <= 7 and max(map(len, methods)) <= 12 else 1


def _name_rows(axes: list[Axes], labels: list[str], columns: int) -> None:
    for place, panel in enumerate(axes):
        panel.set_yticks(range(len(labels)), [shortened(label, 24) if place % columns == 0 else "" for label in labels])
        panel.set_ylim(len(labels) - 0.45, -0.55)
        panel.tick_params(axis="y", length=0)


def box_plots(methods: list[str], problems: dict[str, list[Floats]], measure: str, label: str) -> Figure:
    figure, axes = panels([*problems], 0.42 + 0.125 * len(methods), _columns(methods))
    colours = [style["color"] for style in styles(methods).values()]
    for panel, runs in zip(axes, problems.values(), strict=True):
        samples = [np.clip(values, -_LARGEST, _LARGEST) for values in runs]
        boxes = {row: boxplot_stats(values)[0] for row, values in enumerate(samples) if len(values)}
        low, high = scale_axis(panel, "x", measure, *_extent(list(boxes.values()), measure))
        panel.grid(axis="x")
        for row, box in boxes.items():
            _draw_box(panel, row, box, colours[row], low, high)
    _name_rows(axes, methods, _columns(methods))
    figure.supxlabel(label, fontsize=7)
    return figure


def _extent(boxes: list[dict[str, Any]], measure: str) -> tuple[float, float]:
    """The whiskers set the axis, so that a few huge errors cannot flatten the boxes."""
    marks = [box[key] for box in boxes for key in _MARKS if abs(box[key]) < _LARGEST / 8]
    if not marks:
        return 0, 1
    low, high = min(marks), max(marks)
    if measure.endswith("r2"):  # unbounded below, and no logarithm helps
        low = max(low, min(-1.0, 2 * float(np.median([box["med"] for box in boxes]))))
    else:  # a few exact solutions are a tail too
        low = max(low, min(max(box["q1"], box["med"] / 100) for box in boxes) / 30)
    return low, high


def _draw_box(panel: Axes, row: int, box: dict[str, Any], colour: str, low: float, high: float) -> None:
    start, first, middle, third, end = np.clip([box[key] for key in _MARKS], low, high)
    others = np.concatenate([box["fliers"], [box["whislo"], box["whishi"]]])
    panel.plot([start, end], [row, row], zorder=1, **_LINE)
    panel.add_artist(Rectangle((first, row - 0.32), third - first, 0.64, fc=colour, ec="black", lw=0.4, zorder=2))
    panel.plot([middle] * 2, [row - 0.32, row + 0.32], color="black", linewidth=1, solid_capstyle="butt", zorder=3)
    dots = box["fliers"][(box["fliers"] >= low) & (box["fliers"] <= high)]
    panel.plot(dots, np.full(len(dots), row), ".", color=colour, markersize=2.5, markeredgewidth=0)
    for edge, marker, beyond in ((low, "<", others < low), (high, ">", others > high)):
        if beyond.any():
            panel.plot(edge, row, marker, color=colour, markersize=3, markeredgewidth=0, clip_on=False)


def heat_maps(methods: list[str], problems: dict[str, tuple[Floats | None, Floats, float]], alpha: float) -> Figure:
    """A problem has Nemenyi's p-values, the mean ranks and Friedman's p."""
    count = len(methods) - 1
    figure, axes = panels([*problems], 0.4 + 0.14 * count, _columns(methods))
    for panel, (p, ranks, overall) in zip(axes, problems.values(), strict=True):
        panel.set_xlim(-0.5, count - 0.5)
        panel.set_xticks(range(count), [str(column + 1) for column in range(count)])
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
        if p is None:
            panel.text(0.5, 0.5, "too few runs", ha="center", transform=panel.transAxes)
            continue
        for row, column in np.transpose(np.tril_indices(count)).tolist():
            value, better = p[row + 1, column], ranks[row + 1] < ranks[column]
            fill = "#eeeeee" if max(value, overall) >= alpha else BLUE if better else ORANGE
            panel.add_artist(Rectangle((column - 0.5, row - 0.5), 1, 1, fc=fill, ec="white", lw=0.6))
            text = "<.01" if value < 0.01 else f"{value:.2f}".removeprefix("0").removesuffix(".00")
            if count <= 10:
                ink = "white" if fill == BLUE else "black"
                panel.text(column, row, text, ha="center", va="center_baseline", size=5.5, color=ink, in_layout=False)
    _name_rows(axes, [f"{name} ({number})" for number, name in enumerate(methods[1:], 2)], _columns(methods))
    figure.supxlabel(f"Column 1 is {shortened(methods[0], 40)}", fontsize=6.5)
    return figure


def curves(
    methods: list[str], problems: dict[str, list[tuple[Floats, Floats]]], name: str, label: str, by_evaluations: bool
) -> Figure:
    """A problem has, for each method, an axis and the runs' values along it."""
    figure, axes = panels([*problems], 1.02 if len(problems) > 2 else 1.6)
    drawn = {}
    for panel, runs in zip(axes, problems.values(), strict=True):
        shown = []
        for (method, style), (axis, values) in zip(styles(methods).items(), runs, strict=True):
            if values.size:
                lower, median, upper = np.quantile(np.clip(values, -_LARGEST, _LARGEST), [0.25, 0.5, 0.75], axis=0)
                panel.fill_between(axis, lower, upper, color=style["color"], alpha=0.13, linewidth=0)
                panel.plot(axis, median, linewidth=0.9, marker="." if len(median) == 1 else "", **style)
                shown += [*median, lower[-1], upper[-1]]
                drawn[method] = Line2D([], [], linewidth=1.2, **style)
        shown = [value for value in shown if abs(value) < _LARGEST / 8] or [0, 1]
        scale_axis(panel, "y", name, min(shown), max(shown))
        panel.margins(x=0)
        panel.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10], integer=True))
        if panel.dataLim.x0 == panel.dataLim.x1:  # around a lone point, the ticks would be fractions
            panel.set_xticks([panel.dataLim.x0])
        if by_evaluations:
            panel.xaxis.set_major_formatter(EngFormatter(sep=""))
        panel.grid(axis="y")
    legend(figure, drawn)
    figure.supxlabel("Evaluations" if by_evaluations else "Generation", fontsize=7)
    figure.supylabel(shortened(label, 30), fontsize=7)
    return figure


def rank_diagram(methods: list[str], ranks: Floats, gap: float) -> Figure:
    """Demšar's diagram: the better half is named on the left, the worse on the right."""
    order, count = np.argsort(ranks, kind="stable"), len(methods)
    ordered = ranks[order]
    reach = [int(np.searchsorted(ordered, rank + gap, side="right")) - 1 for rank in ordered]
    groups = [(i, j) for i, j in enumerate(reach) if j > i and (i == 0 or j > reach[i - 1])]
    left, first_label = (count + 1) // 2, 0.9 + 0.45 * len(groups)
    figure = blank(0.5 + 0.14 * (first_label + left))
    panel = figure.add_subplot(xlim=(1, count), ylim=(first_label + left - 0.5, -3.2), yticks=[])
    panel.spines[:].set_visible(False)
    panel.spines["top"].set(visible=True, position=("data", 0))
    panel.xaxis.tick_top()
    panel.xaxis.set_major_locator(MaxNLocator(8, integer=True))
    panel.plot([1, 1 + min(gap, count - 1)], [-1.7] * 2, marker="|", markersize=4, clip_on=False, **_LINE)
    panel.text(1, -2.1, f"CD = {gap:.2f}" + (" (longer than the axis)" if gap > count - 1 else ""), va="bottom")
    for place, index in enumerate(order):
        edge, height = (1, first_label + place) if place < left else (count, first_label + count - 1 - place)
        colour = styles(methods)[methods[index]]["color"]
        panel.plot([ranks[index], ranks[index], edge], [0, height, height], color=colour, linewidth=1, clip_on=False)
        label = f" {shortened(methods[index], 14)} {ranks[index]:.2f} "
        panel.text(edge, height, label, ha="right" if place < left else "left", va="center")
    for level, (i, j) in enumerate(groups):
        height = 0.55 + 0.45 * level
        panel.plot(ordered[[i, j]], [height, height], "k", linewidth=2, clip_on=False, solid_capstyle="round")
    return figure
