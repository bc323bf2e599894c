import json
import os
import pty
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import command

from gpbench.cli import fit_steps
from gpbench.cli import gpbench as commands
from gpbench.errors import GpbenchError

BACKUP = Path(".gpbench-backup")
LINE, ROOT, PARABOLA = "a*t + b", "a*sqrt(t)", "a*t**2 + b"


@pytest.fixture(autouse=True)
def _table(_sandbox):
    write("t.csv", seed=0)


def write(name, seed):
    t = np.linspace(1, 6, 12)
    pd.DataFrame({"t": t, "h": 4 * t + np.random.default_rng(seed).normal(size=12)}).to_csv(name, index=False)


def fit(start, *arguments, table="t.csv", target="h"):
    arguments = ["fit", table, "--target", target, "--start", start, *arguments]
    return CliRunner().invoke(commands, arguments, catch_exceptions=False).stderr


def templates():
    return sorted(json.loads(path.read_text())["template"] for path in Path().rglob("model.json"))


@pytest.fixture
def no_fitting(monkeypatch):
    return lambda: monkeypatch.setattr(fit_steps, "fit_table", lambda *_: pytest.fail("the refusal came too late"))


def test_every_replaced_model_is_kept_once():
    fit(LINE)
    first = Path("model.json").read_bytes()
    assert "kept" not in fit(LINE)
    assert not BACKUP.exists()
    place = re.search(r"is kept as (\S+)\.\n", fit(ROOT))[1]
    for start in (PARABOLA, LINE, ROOT, LINE):
        fit(start)
    assert Path(place).read_bytes() == first
    assert templates() == sorted([LINE, LINE, ROOT, PARABOLA])


def test_fits_that_end_together_lose_no_model():
    starts = [f"a*t + {number}" for number in range(3)]
    with ThreadPoolExecutor() as pool:
        runs = [command("fit", "t.csv", "--target", "h", "--start", start) for start in starts]
        list(pool.map(lambda run: subprocess.run(run, check=True, capture_output=True), runs))
    assert templates() == starts


def test_a_model_is_saved_elsewhere_if_its_place_is_taken_during_the_fit(monkeypatch):
    fit_table = fit_steps.fit_table
    monkeypatch.setattr(
        fit_steps, "fit_table", lambda *given: Path("model.json").write_text("mine") and fit_table(*given)
    )
    with pytest.raises(GpbenchError, match=r"this model is saved in \.gpbench-backup/1/model\.json"):
        fit(LINE)
    assert Path("model.json").read_text() == "mine"
    assert json.loads((BACKUP / "1/model.json").read_text())["template"] == LINE


def test_only_an_unedited_page_of_the_same_fit_is_replaced(no_fitting):
    page = Path("p.html")
    fit(LINE, "--report", "p.html")
    first = page.read_bytes()
    assert "kept" not in fit(LINE, "--report", "p.html")
    place = re.search(r"p\.html is kept as (\S+)\.\n", fit(ROOT, "--report", "p.html"))[1]
    assert Path(place).read_bytes() == first != page.read_bytes()
    write("other.csv", seed=1)
    no_fitting()
    for content, fitted, message in [
        (first + b"<p>My note</p>", {}, "was edited"),
        (re.sub(rb'<meta name="gpbench-seal".*?>', b"", first), {}, "no checksum"),
        (first, {"table": "other.csv"}, "other data"),
        (first, {"target": "t"}, "another target"),
    ]:
        page.write_bytes(content)
        with pytest.raises(GpbenchError, match=message):
            fit("a", "--out", "new.json", "--report", "p.html", **fitted)
        assert page.read_bytes() == content


@pytest.mark.parametrize("option", ["--out", "--report"])
@pytest.mark.parametrize(
    ("path", "message"),
    [("t.csv/a/b", "t.csv is no folder"), (".", "is a folder"), ("n" * 252, "too long"), ("loop", "loop")],
)
def test_an_output_that_cannot_be_written_is_refused_before_the_fit(option, path, message, no_fitting):
    Path("loop").symlink_to("loop")
    no_fitting()
    with pytest.raises(GpbenchError, match=f"{message}; choose another {option}"):
        fit(LINE, option, path)
    assert sorted(path.name for path in Path().iterdir()) == ["loop", "t.csv"]


def test_a_model_is_not_replaced_where_no_copy_can_be_kept(no_fitting):
    fit(LINE)
    BACKUP.touch()
    no_fitting()
    with pytest.raises(GpbenchError, match="is no folder"):
        fit(ROOT)


LONG_SEARCH = command("fit", "t.csv", "--target", "h", "--time", 100)


def test_sigterm_saves_the_best_so_far_and_keeps_the_finished_model():
    fit(LINE)
    with subprocess.Popen(LONG_SEARCH, stdout=subprocess.PIPE, stderr=subprocess.PIPE, process_group=0) as process:
        next(line for line in process.stderr if line.startswith(b"Fitting"))
        os.killpg(process.pid, signal.SIGTERM)
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 128 + signal.SIGTERM
    assert b"Traceback" not in said
    assert json.loads(Path("model.json").read_text())["ending"].startswith("SIGTERM ended the search")
    assert LINE in templates()


def test_closing_the_terminal_saves_the_best_so_far():
    ours, theirs = pty.openpty()
    usual = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests themselves may run under nohup
    with subprocess.Popen(LONG_SEARCH, stdout=theirs, stderr=theirs, process_group=0) as process:
        signal.signal(signal.SIGHUP, usual)
        os.close(theirs)
        shown = b""
        while b" s  h = " not in shown:
            shown += os.read(ours, 4096)
        os.close(ours)
        os.killpg(process.pid, signal.SIGHUP)
        process.wait(60)
    assert json.loads(Path("model.json").read_text())["ending"].startswith("SIGHUP ended the search")


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("fit t.csv --target t --target h", "--target"),
        ("FIT --out=a.json t.csv --target h --out b.json", "--out"),
        ("fit t.csv --target h --set max_length=5 --set GP.Max_Length=7", "--set max_length"),
        ("run --suite cec2015 --suite gecco2023 --dry-run", "--suite"),
        ("datasets fetch --mirror a --mirror b", "--mirror"),
    ],
)
def test_an_option_with_two_values_is_refused(line, name):
    with pytest.raises(click.UsageError, match=f"^{name} is given as both"):
        commands.main(line.split(), standalone_mode=False)


def test_an_option_may_repeat_its_value():
    assert "Saved in" in fit(LINE, "--target", "h")
