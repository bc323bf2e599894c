"""Writing a folder never costs the user a file."""

import errno
import os
import shutil
import tarfile
import time
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from conftest import ROOT
from studies import study

from gpbench import GpbenchError
from gpbench.datasets.catalog.generate import write_sets
from gpbench.report import unrecorded
from gpbench.report.comparison import View
from gpbench.report.compose import compose
from gpbench.report.figures import canvas
from gpbench.report.publish import write_folder, write_folders
from gpbench.system.outputs import BACKUP, MANIFEST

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
    return compose(View(study({"p": {"A": np.arange(1.0, runs + 1), "B": np.ones(runs)}}), metric))


def snapshot(folder=PAPER):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def write_unrecorded():
    """A folder as gpbench 0.1.0 left it, an hour ago."""
    write_folder(report(), FORMS, PAPER)
    (PAPER / MANIFEST).unlink()
    for path in PAPER.rglob("*"):
        os.utime(path, (time.time() - 3600,) * 2)


def assert_refused(name):
    before = snapshot()
    with pytest.raises(GpbenchError, match=rf"nothing was written.* paper/{name}, which.*another --out"):
        write_folder(report(7), FORMS, PAPER)
    assert snapshot() == before


NAMES = ["main.tex", "README.md", "references.bib", "index.html", "tables/test-rmse.tex", "figures/curves-test.pdf"]


@pytest.mark.parametrize("name", NAMES)
def test_a_users_own_file_stops_the_whole_report(name):
    (PAPER / name).parent.mkdir(parents=True)
    (PAPER / name).write_text("A year's work\n")
    assert_refused(name)


@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("name", NAMES)
def test_an_edited_file_stops_the_whole_report(name, recorded):
    write_folder(report(), FORMS, PAPER) if recorded else write_unrecorded()
    times = (PAPER / name).stat()
    (PAPER / name).write_bytes((PAPER / name).read_bytes() + b"My note %%EOF\n")
    os.utime(PAPER / name, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert_refused(name)


def test_an_unrecorded_edit_that_keeps_the_shape_shows_by_its_time():
    write_unrecorded()
    (PAPER / "summary.tex").write_text((PAPER / "summary.tex").read_text().replace("first", "best"))
    assert_refused("summary.tex")


@pytest.mark.parametrize("recorded", [True, False])
def test_a_refreshed_folder_is_a_fresh_one_with_the_users_files(recorded):
    write_folder(report(), FORMS, PAPER) if recorded else write_unrecorded()
    shutil.copy(PAPER / "tables/test-rmse.tex", PAPER / "tables/mine.tex")
    before = snapshot()
    for folder in (PAPER, Path("fresh")):
        write_folder(report(7, "mse"), FORMS, folder)
    if not recorded:
        assert snapshot(PAPER / BACKUP / "1").items() >= before.items() - snapshot().items()
        shutil.rmtree(PAPER / BACKUP)
    assert snapshot() == snapshot(Path("fresh")) | {"tables/mine.tex": before["tables/mine.tex"]}


def test_every_file_of_a_report_by_the_first_release_is_recognised(monkeypatch):
    monkeypatch.setattr(unrecorded, "_SLACK", np.inf)
    with tarfile.open(ROOT / "tests/formats/report-0.1.0.tar.xz") as archive:
        archive.extractall(folder := Path("old"), filter="data")
    found = {file for form in FORMS for file in unrecorded.recognise(form, folder)}
    assert found == {*snapshot(folder)} > {"main.tex", "README.md"}


def test_other_formats_and_edited_leftovers_are_kept(caplog):
    write_folder(report(), FORMS, PAPER)
    (PAPER / "tables/test-rmse.tex").write_text("mine")
    write_folder(report(6, "mse"), ["latex"], PAPER)
    assert snapshot().keys() >= {"tables/test-rmse.tex", "README.md", "figures/box-test-rmse.png"}
    assert "kept for your changes: paper/tables/test-rmse.tex" in caplog.text


def test_one_studys_clash_stops_the_other_studies_too():
    (PAPER / "b").mkdir(parents=True)
    (PAPER / "b/README.md").write_text("mine")
    with pytest.raises(GpbenchError, match="nothing was written"):
        write_folders({PAPER / "a": report(), PAPER / "b": report()}, ["markdown"])
    assert snapshot() == {"b/README.md": b"mine"}


def test_a_full_disk_leaves_the_earlier_report_whole(monkeypatch):
    write_folder(report(), FORMS, PAPER)
    before, room = snapshot(), iter(range(3))

    def fsync(_):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(GpbenchError, match=r"cannot write .*No space"):
        write_folder(report(7), FORMS, PAPER)
    assert snapshot() == before


@pytest.mark.parametrize("text", ["<<<<<<< HEAD", "[]", '{"latex": {"../thesis.tex": ""}}'])
def test_a_damaged_manifest_is_named(text):
    PAPER.mkdir()
    (PAPER / MANIFEST).write_text(text)
    with pytest.raises(GpbenchError, match="is damaged"):
        write_folder(report(), ["latex"], PAPER)


@pytest.mark.parametrize("recorded", [True, False])
def test_generated_sets_replace_only_unedited_ones(recorded):
    for seed in (1, 2):
        write_sets("f4-20", seed, PAPER)
        if not recorded:
            (PAPER / MANIFEST).unlink()
    (PAPER / "test.csv").write_text((PAPER / "test.csv").read_text().replace("1", "2", 1))
    before = snapshot()
    with pytest.raises(GpbenchError, match=r"would replace paper/test\.csv, which"):
        write_sets("f4-20", 3, PAPER)
    assert snapshot() == before
