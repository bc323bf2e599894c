"""Writing a folder never costs the user a file."""

import errno
import os
import shutil
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from studies import study

from gpbench import GpbenchError
from gpbench.datasets.generate import write_sets
from gpbench.report.compose import compose
from gpbench.report.figures import canvas
from gpbench.report.publish import write_folders
from gpbench.report.shown_study import ShownStudy
from gpbench.system.outputs import MANIFEST

PAPER, FORMS = Path("paper"), ["markdown", "latex", "html"]
RENDER, DRAWN = canvas.render, {}


@pytest.fixture(autouse=True)
def _draw_once(monkeypatch):
    """Drawing is slow, so one real figure stands for all."""

    def render(figure, *forms):
        if not DRAWN:
            DRAWN.update(zip(("png", "pdf"), RENDER(figure, "png", "pdf"), strict=True))
        return [DRAWN[form] for form in forms]

    monkeypatch.setattr(canvas, "render", render)


@cache
def report(runs=6, metric="rmse"):
    return compose(ShownStudy(study({"p": {"A": np.arange(1.0, runs + 1), "B": np.ones(runs)}}), metric))


def snapshot(folder=PAPER):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def assert_refused(name):
    before = snapshot()
    with pytest.raises(GpbenchError, match=rf"nothing was written.* paper/{name}, which.*another --out"):
        write_folders({PAPER: report(7)}, FORMS)
    assert snapshot() == before


NAMES = ["main.tex", "README.md", "references.bib", "index.html", "tables/test-rmse.tex", "figures/curves-test.pdf"]


@pytest.mark.parametrize("name", NAMES)
def test_a_users_own_file_stops_the_whole_report(name):
    (PAPER / name).parent.mkdir(parents=True)
    (PAPER / name).write_text("A year's work\n")
    assert_refused(name)


@pytest.mark.parametrize("name", NAMES)
def test_an_edited_file_stops_the_whole_report(name):
    write_folders({PAPER: report()}, FORMS)
    times = (PAPER / name).stat()
    (PAPER / name).write_bytes((PAPER / name).read_bytes() + b"My note %%EOF\n")
    os.utime(PAPER / name, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert_refused(name)


def test_a_report_without_its_manifest_is_the_users():
    write_folders({PAPER: report()}, FORMS)
    (PAPER / MANIFEST).unlink()
    before = snapshot()
    with pytest.raises(GpbenchError, match=r"would replace paper/README\.md.* move them away, or choose another --out"):
        write_folders({PAPER: report(7)}, FORMS)
    assert snapshot() == before


def test_a_refreshed_folder_is_a_fresh_one_with_the_users_files():
    write_folders({PAPER: report()}, FORMS)
    shutil.copy(PAPER / "tables/test-rmse.tex", PAPER / "tables/mine.tex")
    before = snapshot()
    for folder in (PAPER, Path("fresh")):
        write_folders({folder: report(7, "mse")}, FORMS)
    assert snapshot() == snapshot(Path("fresh")) | {"tables/mine.tex": before["tables/mine.tex"]}


def test_other_formats_and_edited_leftovers_are_kept(caplog):
    write_folders({PAPER: report()}, FORMS)
    (PAPER / "tables/test-rmse.tex").write_text("mine")
    write_folders({PAPER: report(6, "mse")}, ["latex"])
    assert snapshot().keys() >= {"tables/test-rmse.tex", "README.md", "figures/box-test-rmse.png"}
    assert "kept for your changes: paper/tables/test-rmse.tex" in caplog.text


def test_one_studys_clash_stops_the_other_studies_too():
    (PAPER / "b").mkdir(parents=True)
    (PAPER / "b/README.md").write_text("mine")
    with pytest.raises(GpbenchError, match="nothing was written"):
        write_folders({PAPER / "a": report(), PAPER / "b": report()}, ["markdown"])
    assert snapshot() == {"b/README.md": b"mine"}


def test_a_full_disk_leaves_the_earlier_report_whole(monkeypatch):
    write_folders({PAPER: report()}, FORMS)
    before, room = snapshot(), iter(range(3))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(GpbenchError, match=r"cannot write .*No space"):
        write_folders({PAPER: report(7)}, FORMS)
    assert snapshot() == before


@pytest.mark.parametrize("text", ["<<<<<<< HEAD", "[]", '{"latex": {"../thesis.tex": ""}}'])
def test_a_damaged_manifest_is_named(text):
    PAPER.mkdir()
    (PAPER / MANIFEST).write_text(text)
    with pytest.raises(GpbenchError, match="is damaged"):
        write_folders({PAPER: report()}, ["latex"])


def test_generated_sets_replace_only_unedited_ones():
    for seed in (1, 2):
        write_sets("f4-20", seed, PAPER)
    (PAPER / "test.csv").write_text((PAPER / "test.csv").read_text().replace("1", "2", 1))
    before = snapshot()
    with pytest.raises(GpbenchError, match=r"would replace paper/test\.csv, which"):
        write_sets("f4-20", 3, PAPER)
    assert snapshot() == before
