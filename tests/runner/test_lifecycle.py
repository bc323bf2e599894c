"""A suite is edited, and its stored study follows."""

import shlex
import shutil
from concurrent.futures import Future
from pathlib import Path

import pytest
from click.testing import CliRunner
from conftest import ROOT, exported

import gpbench
from gpbench import GpbenchError, load_suite
from gpbench.cli import gpbench as commands
from gpbench.report.compose import compose
from gpbench.report.shown_study import ShownStudy
from gpbench.results import store
from gpbench.results.merge import merge
from gpbench.runner.study import Options, run_study
from gpbench.runner.verify import verify
from gpbench.runner.worker import execute_batch

FORMATS, OUT = ROOT / "tests/formats", Path("results/s.h5")
HEAD = "runs = 2\n[gp]\npopulation = 12\ngenerations = 2\nelitism = 1\n[problems.f4-20]\n[problems.nguyen1]\n"
ONE, TWO, THREE = (f"tournament_size = {size}" for size in (2, 3, 4))
MINE = 'mutation = "ops.py:mutate"'
OPS = "def mutate(tree, rng):\n    return tree.random(rng, {})\n"


class InProcess:
    """Does the runs at once and notes them. It is interrupted when `patience` batches are done."""

    batch_seconds = 60.0

    def __init__(self):
        self.done, self.patience = [], float("inf")

    def capacity(self, alone):
        return 1

    def submit(self, batch, problem, alone):
        if self.patience == 0:
            raise KeyboardInterrupt
        self.patience -= 1
        rows, future = execute_batch(batch, problem), Future()
        self.done += [row["method"] for row in rows]
        future.set_result(rows)
        return future

    def finished_runs(self, future):
        return None

    def close(self):
        pass


@pytest.fixture(autouse=True)
def worker(monkeypatch):
    executor = InProcess()
    monkeypatch.setattr(Options, "executor", lambda _: executor)
    return executor


@pytest.fixture
def run(worker):
    def edit_and_run(methods, head=HEAD, /, **options):
        """Return the method of each run that was done."""
        Path("s.toml").write_text(head + "".join(f'[methods."{name}"]\n{body}\n' for name, body in methods.items()))
        worker.done.clear()
        run_study(load_suite("s.toml"), Options(**options))
        return sorted(worker.done)

    return edit_and_run


def stored(path=OUT):
    return list(store.read(path).study.suite.methods)


def test_a_study_that_changed_gives_the_tables_of_one_written_so_from_the_start(run):
    def head(baseline, runs):
        check = f'{{ kind = "better", measure = "test_rmse", methods = ["Mine"], against = ["{baseline}"] }}'
        report = f'[report]\nbaselines = ["{baseline}"]\n[[claims]]\ntext = "Mine wins"\nchecks = [{check}]\n'
        return HEAD.replace("runs = 2", f"runs = {runs}") + report

    def blocks(path):
        results = store.read(path)
        results.runs["seconds"] = 1.0
        return [repr(block) for block in compose(ShownStudy(results)).blocks if type(block).__name__ != "Figure"]

    Path("ops.py").write_text(OPS.format(1))
    run({"Extra": TWO, "Mine": MINE, "GP": ONE}, head("GP", 2))
    final = {"Mine": MINE, "Koza": ONE}
    assert run(final, head("Koza", 2)) == []
    assert CliRunner().invoke(commands, ["drop", str(OUT), "--methods", "Extra"]).exit_code == 0
    Path("ops.py").write_text(OPS.format(2))
    assert run(final, head("Koza", 2), redo=["Mine"]) == ["Mine"] * 4
    assert run(final, head("Koza", 12)) == ["Koza"] * 20 + ["Mine"] * 20
    run(final, head("Koza", 12), out=Path("fresh.h5"))
    assert exported(OUT) == exported("fresh.h5")
    assert blocks(OUT) == blocks(Path("fresh.h5"))
    assert sum(block.startswith("Table") for block in blocks(OUT)) > 5


@pytest.mark.parametrize(
    ("before", "after", "new"),
    [
        ({"A": ONE, "B": TWO}, {"C": ONE, "B": TWO}, ""),
        ({"A": ONE, "B": TWO}, {"a": ONE, "B": TWO}, ""),
        ({"A": ONE, "B": TWO}, {"A": TWO, "B": ONE}, ""),
        ({"A": ONE, "B": TWO}, {"B": ONE, "C": TWO}, ""),
        ({"A": ONE, "B": ONE}, {"C": ONE, "a": ONE}, ""),
        ({"A": ONE, "B": TWO}, {"B": TWO, "A": ONE}, ""),
        ({"A": ONE}, {"B": ONE, "C": ONE}, "C"),
        ({"A": ONE}, {"Copy": ONE, "A": ONE}, "Copy"),
        ({"A": ONE}, {"Old": ONE, "A": TWO}, "A"),
        ({"A": ONE}, {"G": "grid.tournament_size = [2, 3]"}, "G-3"),
        ({"G": "grid.tournament_size = [2, 3]"}, {"A": ONE, "B": TWO}, ""),
    ],
)
def test_a_renamed_method_keeps_its_runs(run, before, after, new):
    run(before)
    assert run(after) == [new] * 4 * bool(new)
    run(after, out=Path("fresh.h5"))
    ours, fresh = store.read(OUT), store.read(Path("fresh.h5"))
    assert (exported(OUT), ours.study.suite, ours.keys()) == (exported("fresh.h5"), fresh.study.suite, fresh.keys())
    assert (stored(), ours.study.planned()) == (stored(Path("fresh.h5")), fresh.keys())


def test_a_rename_is_announced_even_outside_the_chosen_methods_and_a_dry_run_makes_none(run, caplog):
    run({"A": ONE, "B": TWO})
    Path("s.toml").write_text(Path("s.toml").read_text().replace('"A"', '"C"'))
    assert "0 of 8 runs to do" in CliRunner().invoke(commands, ["run", "--suite", "s.toml", "--dry-run"]).output
    assert stored() == ["A", "B"]
    caplog.clear()
    assert (run({"C": ONE, "B": TWO}, methods=["B"], problems=["nguyen1"]), stored()) == ([], ["C", "B"])
    assert caplog.messages[0] == "A is now C, which has the same settings and keeps its runs."
    assert "drop" not in caplog.text


def test_another_study_in_the_same_file_takes_no_runs_from_the_first(run):
    run({"A": ONE})
    run({"B": ONE}, 'name = "other"\n' + HEAD.replace("[problems.f4-20]\n", ""), out=OUT)
    assert gpbench.read_results(OUT)["method"].value_counts().to_dict() == {"A": 4, "B": 2}


def test_a_stopped_study_and_its_shards_are_renamed(run, worker):
    worker.patience = 1
    with pytest.raises(KeyboardInterrupt):
        run({"A": ONE, "B": TWO})
    worker.patience, saved = 99, len(store.read(OUT).runs)
    assert (saved > 0, len(run({"Z": ONE, "B": TWO})), stored()) == (True, 8 - saved, ["Z", "B"])
    for shard in (1, 2):
        run({"A": ONE, "B": TWO}, shard=(shard, 2))
    assert run({"Z": ONE, "B": TWO}, shard=(2, 2)) == []
    merge(sorted(Path("results").glob("s.?-of-2.h5")), Path("merged.h5"))
    assert exported("merged.h5") == exported(OUT)


def test_a_method_that_the_suite_lost_stays_until_the_advice_is_followed(run, caplog):
    run({"A": ONE, "B, it's old": TWO})
    run({"A": ONE})
    assert stored() == ["A", "B, it's old"]
    assert "`gpbench report results/s.h5 --methods A`" in caplog.text
    CliRunner().invoke(commands, shlex.split(caplog.text.split("`")[1])[1:])
    assert stored() == ["A"]


def test_redo_is_advised_keeps_a_backup_and_goes_on_after_an_interruption(run, worker):
    run({"A": ONE, "B": TWO})
    content, edited = OUT.read_bytes(), {"A": ONE, "B": THREE}
    with pytest.raises(GpbenchError, match=r"B's tournament_size is 4, not 3\. Undo that, add --redo B "):
        run(edited)
    worker.patience = 1
    with pytest.raises(KeyboardInterrupt):
        run(edited, redo=["b"])
    worker.patience, saved = 99, len(store.read(OUT).runs)
    assert (saved > 4, run(edited, redo=["b"]), run(edited, redo=["b"])) == (True, ["B"] * (8 - saved), [])
    assert [file.read_bytes() for file in Path("results/s.h5.backups").iterdir()] == [content]


def test_redo_on_some_problems_leaves_the_others_missing_even_for_the_only_method(run):
    run({"A": ONE})
    assert run({"a": TWO}, redo=["a"], problems=["nguyen1"]) == ["a"] * 2
    results = store.read(OUT)
    assert results.study.planned() - results.keys() == {("f4-20", "a", 0), ("f4-20", "a", 1)}


def test_a_rename_onto_a_name_that_has_runs_needs_redo(run):
    run({"A": ONE, "B": TWO})
    with pytest.raises(GpbenchError, match="--redo B"):
        run({"B": ONE})
    assert (run({"B": ONE}, redo=["B"]), stored()) == ([], ["B"])
    assert stored(Path("results/s.h5.backups/1.h5")) == ["A", "B"]


@pytest.mark.parametrize(
    ("head", "options", "message"),
    [
        (HEAD, {"redo": ["A"]}, "--redo B "),
        (HEAD, {"redo": ["A", "C"]}, "unknown method 'C'"),
        (HEAD, {"redo": ["A"], "methods": ["B"]}, "--methods leaves out"),
        ("seed = 1\n" + HEAD, {"redo": ["A"]}, "seed is 1, not 0"),
        ("seed = 1\n" + HEAD, {"redo": ["A", "B"]}, "seed is 1, not 0"),
    ],
)
def test_a_refused_command_revises_nothing(run, head, options, message):
    run({"A": ONE, "B": TWO})
    content = OUT.read_bytes()
    with pytest.raises(GpbenchError, match=message):
        run({"A": THREE, "B": THREE}, head, **options)
    assert (OUT.read_bytes(), Path("results/s.h5.backups").exists()) == (content, False)


def test_a_comment_is_no_edit_but_a_siblings_code_is(run):
    Path("ops.py").write_text("from depths import DEPTH\n" + OPS.format("DEPTH"))
    Path("depths.py").write_text("DEPTH = 1\n")
    run({"M": MINE})
    content = OUT.read_bytes()
    for file in map(Path, ("ops.py", "depths.py")):
        file.write_text(f'"""About it."""\n\n{file.read_text()}# the end\n')
    assert (run({"M": MINE}), OUT.read_bytes()) == ([], content)
    assert "hash" not in str(store.read(OUT).study.suite.methods["M"].notable())
    Path("depths.py").write_text("DEPTH = 2\n")
    with pytest.raises(GpbenchError, match=r"M's mutation code was edited \(in depths\.py\)"):
        run({"M": MINE})
    assert verify(OUT, 1, load_suite("s.toml")).faults == ["M: mutation code was edited (in depths.py)"]


def test_the_releases_hashes_are_carried_over_and_its_methods_renamed(worker):
    for name in ("searches-1.h5", "searches-1.toml", "searches_1.py"):
        shutil.copy(FORMATS / name, name)
    suite, code, out = Path("searches-1.toml"), Path("searches_1.py"), Path("searches-1.h5")
    original = code.read_text()
    code.write_text(original + "# a note\n")
    with pytest.raises(GpbenchError, match="code was edited"):  # the release's hash cannot tell
        gpbench.run(suite, out=out)
    code.write_text(original)
    gpbench.run(suite, out=out)
    merge([FORMATS / "searches-1.h5", out], Path("both.h5"))
    code.write_text(original + "# a note\n")
    suite.write_text(suite.read_text().replace("Variation =", "Renamed ="))
    for path in (out, Path("both.h5")):
        gpbench.run(suite, out=path)
        assert (worker.done, "Renamed" in stored(path), "Variation" in stored(path)) == ([], True, False)
