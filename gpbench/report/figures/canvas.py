"""The look that all figures share: one column wide, small multiples, and a colour for each method."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from gpbench.report import document

WIDTH = 3.33  # inches: one column of a conference paper
_DPI = 240  # twice what a page shows, for dense screens

# Okabe and Ito's palette, which all common kinds of colour blindness can tell apart.
BLUE, ORANGE = "#0072B2", "#E69F00"
_COLOURS = ("#555555", ORANGE, BLUE, "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#C9BC2B")
_DASHES = ("-", (0, (4, 1.2)), (0, (1, 1)))

_STYLE: dict[Any, Any] = {
    "figure.dpi": _DPI,
    "font.size": 6.5,
    "axes.titlesize": 7,
    "axes.titlepad": 2.5,
    "axes.linewidth": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e6e6",
    "grid.linewidth": 0.5,
    "axes.axisbelow": True,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
    **{f"{axis}tick.major.{key}": value for axis in "xy" for key, value in (("size", 2), ("width", 0.5), ("pad", 1.5))},
}


class Sheet(Figure):
    """A figure that Jupyter shows without pyplot, which would choose a backend and keep every figure alive."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = io.BytesIO()
        self.savefig(image, format="png", dpi=_DPI)
        return image.getvalue(), {"width": round(self.get_figwidth() * _DPI / 2)}


@contextmanager
def _house_style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        yield


def render(figure: document.Figure, *forms: str) -> list[bytes]:
    """Draw a figure as "pdf" or "png". Neither carries a date, so the same results give the same bytes."""
    with _house_style():
        drawing = figure.draw()
        # Laying out takes as long as drawing, so it is done once for all formats.
        if layout := drawing.get_layout_engine():
            layout.execute(drawing)
        drawing.set_layout_engine(None)
        return [{"pdf": _pdf, "png": _png}[form](drawing) for form in forms]


def _pdf(drawing: Figure) -> bytes:
    image = io.BytesIO()
    drawing.savefig(image, format="pdf", dpi=_DPI, metadata={"CreationDate": None})
    return image.getvalue()


def _png(drawing: Figure) -> bytes:
    """A palette of 256 colours takes a third of the room. This way of choosing it keeps the largest error small."""
    raw, image, notes = io.BytesIO(), io.BytesIO(), PngInfo()
    drawing.savefig(raw, format="tiff", dpi=_DPI)  # which is not compressed, and so costs no time
    notes.add_text("Software", f"Matplotlib {matplotlib.__version__}")
    with Image.open(raw) as full:
        palette = full.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    palette.save(image, "png", pnginfo=notes, dpi=(_DPI, _DPI))
    return image.getvalue()


def editable(figure: document.Figure) -> Figure:
    """The figure as its files show it, for someone who will change it under rcParams of their own."""
    with _house_style():
        drawing = figure.draw()
        for panel in drawing.axes:
            panel.tick_params(labelsize=_STYLE["font.size"])
        drawing.draw_without_rendering()  # ticks are made on first use, in the style of that moment
    return drawing


def blank(height: float) -> Figure:
    return Sheet(figsize=(WIDTH, height), layout="constrained")


def styles(methods: list[str]) -> dict[str, dict[str, Any]]:
    return {
        name: {"color": colour, "linestyle": dashes}
        for name, colour, dashes in zip(methods, cycle(_COLOURS), cycle(_DASHES), strict=False)
    }


def shortened(name: str, length: int) -> str:
    return name if len(name) <= length else f"{name[: length // 2]}…{name[-((length - 1) // 2) :]}"


def panels(titles: list[str], height: float, columns: int = 2, longest: int = 44) -> tuple[Figure, list[Axes]]:
    """A panel for each title, `height` inches a row."""
    columns = min(columns, len(titles))
    rows = -(-len(titles) // columns)
    figure = blank(rows * height + 0.25)
    figure.set_layout_engine("constrained", h_pad=0.03, w_pad=0.04, hspace=0, wspace=0)
    axes = [figure.add_subplot(rows, columns, place + 1) for place in range(len(titles))]
    for panel, title in zip(axes, titles, strict=True):
        panel.set_title(shortened(title, longest // columns))
    return figure, axes


def legend(figure: Figure, drawn: dict[str, Line2D]) -> None:
    if drawn:
        labels = [shortened(name, 30) for name in drawn]
        rows = -(-len(labels) // max(1, min(4, 56 // (max(map(len, labels)) + 6))))
        columns = -(-len(labels) // rows)
        figure.set_figheight(figure.get_figheight() + 0.14 * rows)
        figure.legend(
            list(drawn.values()), labels, loc="outside upper center", ncols=columns, columnspacing=1, handletextpad=0.4
        )


def scale_axis(panel: Axes, side: str, measure: str, low: float, high: float) -> tuple[float, float]:
    """Show this range, on a logarithmic axis if it is of errors and spans decades. Return the limits."""
    axis: Axis = getattr(panel, f"{side}axis")
    low, high = np.clip([low, high], -1e100, 1e100)
    if 0 < 20 * low < high and not measure.endswith("r2"):
        low = max(low, high * 1e-100)
        margin = (high / low) ** 0.05
        limits = low / margin, high * margin
        panel.set(**{f"{side}scale": "log"})
        axis.set_major_locator(LogLocator(numticks=4) if high > 100 * low else LogLocator(subs=(1, 3), numticks=8))
    else:
        margin = 0.06 * (high - low) if high - low > 1e-9 * abs(high) else 0.06 * abs(high) or 1
        limits = low - margin, high + margin
        axis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10], min_n_ticks=2))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(lambda value, _: _tick(value)))
    panel.set(**{f"{side}lim": limits})
    return limits


def _tick(value: float) -> str:
    mantissa, _, exponent = f"{value:.{5 if abs(value) < 1e4 else 3}g}".partition("e")
    return (f"{mantissa}e{int(exponent)}" if exponent else mantissa).replace("-", "−")
