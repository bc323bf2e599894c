"""Renaming and dropping the methods of a stored study."""

import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from conftest import ROOT, exported

from gpbench import GpbenchError
from gpbench.cli import gpbench as commands
from gpbench.results import store
from gpbench.results.merge import merge
from gpbench.results.revise import drop_methods, renamed
from gpbench.runner.verify import verify


def rename_methods(path, names):
    with store.writing(path) as writer:
        writer.replace(renamed(writer.settled(), names))


@pytest.fixture
def released():
    return Path(shutil.copy(ROOT / "tests/formats/results-1.h5", "old.h5"))


def test_a_rename_reaches_baselines_claims_numbers_and_requests():
    before = store.read(ROOT / "reports/cec2015/results.h5", [])
    after = renamed(before, {"GP": "Koza"})
    assert after.study.suite.model_dump_json() == before.study.suite.model_dump_json().replace('"GP"', '"Koza"')
    assert after.study.planned() == after.keys() != before.keys()


def test_two_methods_may_change_places_but_not_share_a_name(released):
    before = exported(released)
    with pytest.raises(GpbenchError, match="two methods would have one name"):
        rename_methods(released, {"Plain": "front"})
    swap = {"Plain": "Front", "Front": "Plain"}
    rename_methods(released, swap)
    assert exported(released) == sorted(tuple(swap.get(cell, cell) for cell in row) for row in before)
    assert verify(released).faults == []


def test_a_drop_keeps_every_backup_and_can_be_undone(released):
    content, before = released.read_bytes(), exported(released)
    printed = CliRunner().invoke(commands, ["drop", "old.h5", "--methods", "front"]).output
    assert "Dropped Front (4 runs) from old.h5. The file as it was is old.h5.backups/1.h5." in printed
    left = store.read(released)
    assert (list(left.study.suite.methods), left.study.planned()) == (["Plain"], left.keys())
    CliRunner().invoke(commands, printed.partition("To undo: gpbench ")[2].split())
    assert exported(released) == before
    assert drop_methods(released, ["Pl*"]) == ({"Plain": 4}, Path("old.h5.backups/2.h5"))
    assert Path("old.h5.backups/1.h5").read_bytes() == content


def test_a_drop_takes_in_the_parts_of_a_stopped_study(released):
    before = exported(released)
    Path("stopped.h5.parts").mkdir()
    released.rename("stopped.h5.parts/1.h5")
    _, backup = drop_methods(Path("stopped.h5"), ["Plain"])
    assert exported(backup) == before
    assert exported("stopped.h5") == [row for row in before if "Plain" not in row]


@pytest.mark.parametrize(
    ("file", "names", "message"),
    [
        ("old.h5", ["Plain", "Frnt"], "did you mean 'Front'"),
        ("old.h5", ["*"], "leave no method"),
        ("old.h5", [], "at least one"),
        ("elsewhere/old.h5", ["Plain"], "does not exist"),
    ],
)
def test_a_refused_drop_changes_nothing(released, file, names, message):
    content = released.read_bytes()
    with pytest.raises(GpbenchError, match=message):
        drop_methods(Path(file), names)
    assert released.read_bytes() == content
    assert not any(path.is_dir() for path in Path().iterdir())


@pytest.mark.parametrize("names", [{"Plain": "Koza"}, {"Plain": "PLAIN"}, {"Plain": "Front", "Front": "Plain"}])
@pytest.mark.parametrize("order", [1, -1])
def test_a_merge_follows_a_rename_that_only_one_file_has_seen(released, names, order):
    other = Path(shutil.copy(released, "other.h5"))
    rename_methods(released, names)
    merge([released, other][::order], Path("both.h5"))
    assert exported("both.h5") == exported(released)
