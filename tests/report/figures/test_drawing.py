"""Figures are the same whichever process draws them, and no mishap there touches a file."""

import io
import os
import signal
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest
from PIL import Image
from studies import study

from gpbench import GpbenchError
from gpbench.report.document import Document, Figure, Panels, Section
from gpbench.report.figures import by_problem as figures
from gpbench.report.figures import canvas, drawing
from gpbench.report.publish import write_folders
from gpbench.report.shown_study import ShownStudy


@pytest.fixture
def view():
    random = np.random.default_rng(3)
    return ShownStudy(study({problem: {method: random.lognormal(size=6) for method in "ABC"} for problem in "pq"}))


@pytest.fixture
def two_workers(monkeypatch):
    monkeypatch.setattr(drawing, "available_cores", lambda: 2)
    monkeypatch.setattr(drawing, "_PANELS_A_WORKER", 1)


def test_workers_draw_the_same_bytes_and_a_small_report_starts_none(view, monkeypatch, request):
    kinds = [figures.heat_maps, figures.curves, figures.rank_diagram, partial(figures.box_plots, metric="rmse")]
    some = [figure for kind in kinds for figure in kind(view, "test")]
    with monkeypatch.context() as patch:
        patch.delattr(drawing, "Pool")
        serial = drawing.draw(some, ["png", "pdf"])
    request.getfixturevalue("two_workers")
    here, render = [], canvas.render
    monkeypatch.setattr(canvas, "render", lambda figure, *forms: here.append(figure.name) or render(figure, *forms))
    assert drawing.draw(some, ["png", "pdf"]) == serial
    assert (len(serial), here) == (4, ["critical-difference-test"])


def interrupt(parent):
    os.kill(os.getpid(), signal.SIGINT)  # a terminal sends it to all
    os.kill(parent, signal.SIGINT)
    time.sleep(60)


@pytest.mark.parametrize(
    ("mishap", "error"),
    [(lambda _: 1 / 0, ZeroDivisionError), (lambda _: os._exit(1), GpbenchError), (interrupt, KeyboardInterrupt)],
)
@pytest.mark.usefixtures("two_workers")
def test_a_mishap_in_a_worker_leaves_the_folder_whole_and_no_worker_behind(mishap, error, capfd):
    write_folders({Path("out"): Document("earlier", [])}, ["markdown"])
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    broken = Figure("broken", "", Panels(2, lambda: partial(mishap, os.getpid())))
    with pytest.raises(error):
        write_folders({Path("out"): Document("later", [Section("s", "S", [broken])])}, ["markdown"])
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before
    assert [child for child in psutil.Process().children() if "popen_loky" in " ".join(child.cmdline())] == []
    assert "Traceback" not in capfd.readouterr().err


@pytest.mark.parametrize("terminal", [True, False])
def test_progress_shows_only_on_a_terminal(terminal, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    drawing.draw([Figure("empty", "", lambda: canvas.panels(["p"], 1)[0])], ["png"])
    assert ("Drawing" in stream.getvalue() and "0/1" in stream.getvalue()) if terminal else not stream.getvalue()


def test_a_png_is_small_and_as_sharp_as_in_full_colour(view):
    [figure] = figures.curves(view, "test")
    [small], full = canvas.render(figure, "png"), io.BytesIO()
    with canvas._house_style():
        drawn = figure.draw()
        drawn.get_layout_engine().execute(drawn)
        drawn.set_layout_engine(None)
        drawn.savefig(full, dpi=240)
    ours, exact = (np.asarray(Image.open(file).convert("RGB"), int) for file in (io.BytesIO(small), full))
    assert len(small) < 0.6 * len(full.getvalue())
    assert np.abs(ours - exact).max() < 20
    assert ours[0, 0].tolist() == [255] * 3
