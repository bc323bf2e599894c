"""A file that the first judge saw, and the same study in results format 3."""

import io
import shutil
from pathlib import Path

import pytest
from conftest import ROOT

import gpbench
from gpbench import load_suite
from gpbench.judge.stored import judge_file
from gpbench.report.sections.summary import summarise_file
from gpbench.results import store
from gpbench.results.export import write_csv
from gpbench.results.merge import merge
from gpbench.results.revise import drop_methods
from gpbench.results.verdicts import JUDGED
from gpbench.runner.verify import verify

FORMATS = ROOT / "tests/formats"
SUITE = FORMATS / "results-3.toml"
WARNING = "of an earlier judge"


@pytest.fixture
def older():
    return Path(shutil.copy(FORMATS / "results-2-judged.h5", "older.h5"))


def findings(path):
    runs = store.read(path).runs.set_index("method")
    return runs[[*JUDGED, "judge_version", "model", "mismatched_formula", "size", "depth"]]


def test_a_file_of_format_3_opens_whole_and_repeats():
    text = io.StringIO()
    write_csv(gpbench.read_results(FORMATS / "results-3.h5").drop(columns=["matched", "imitation"]), text)
    assert text.getvalue() == (FORMATS / "results-3.csv").read_text()
    checked = verify(FORMATS / "results-3.h5", 3, load_suite(SUITE))
    assert (checked.faults, checked.repeated) == ([], 3)


def test_it_passes_verify_and_every_reader_is_told(older, caplog):
    before = older.read_bytes()
    checked = verify(older, 3, load_suite(SUITE))
    assert (checked.faults, checked.repeated) == ([], 3)
    said = " ".join(checked.notes)
    gpbench.read_results(older)
    for text in (said, caplog.text, " ".join(summarise_file(older))):
        assert WARNING in text
        assert "`gpbench judge`" in text
    assert older.read_bytes() == before


def test_judging_it_gives_what_a_new_study_gets(older):
    before = findings(older)
    assert before["recovered"].tolist() == ["yes", "yes", "no", "no", "yes"]
    assert before.at["Standardised", "simplified_size"] > 3
    judge_file(older)
    after = findings(older)
    assert after["recovered"].tolist() == ["yes", "no", "no", "no", "mismatch"]
    assert after["simplified_size"].tolist() == [6, 7, 3, 3, -1]
    assert (before.at["Right", "model"], after.at["Right", "model"]) == ("3.0 * a / b", "3 * a / b")
    assert after.drop(columns="mismatched_formula").equals(
        findings(FORMATS / "results-3.h5").drop(columns="mismatched_formula")
    )
    checked = verify(older, 3, load_suite(SUITE))
    assert (checked.faults, checked.repeated) == ([], 3)
    assert WARNING not in " ".join([*checked.notes, *summarise_file(older)])
    judge_file(older)
    assert findings(older).equals(after)


def test_resuming_says_that_two_judges_are_mixed(older, caplog):
    gpbench.run(load_suite(SUITE, runs=2), out=older, methods=["Far"], jobs=1)
    assert f"in 5 of 6 runs are those {WARNING}" in caplog.text
    assert findings(older).loc["Far", ["recovered", "judge_version"]].to_numpy().tolist() == [["yes", 1], ["no", 2]]


def test_merging_keeps_the_later_judge_of_each_run_and_names_what_is_left(older, caplog):
    newer = FORMATS / "results-3.h5"
    for name, files in (("a.h5", [older, newer]), ("b.h5", [newer, older])):
        merge(files, Path(name))
        assert findings(Path(name)).equals(findings(newer))
    assert WARNING not in caplog.text
    shutil.copy(newer, "part.h5")
    drop_methods(Path("part.h5"), ["Far"])
    merge([older, Path("part.h5")], Path("c.h5"))
    assert f"in 1 of 5 runs are those {WARNING}" in caplog.text
