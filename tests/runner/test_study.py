import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from conftest import ROOT, TINY, cli, exported

import gpbench
from gpbench import GpbenchError, Model, load_suite
from gpbench.datasets.problem import prepare
from gpbench.results import store
from gpbench.results.merge import merge
from gpbench.results.study import differences
from gpbench.runner.verify import verify

COLUMNS = "suite,seed,problem,method,run,status,model,size,depth,seconds,evaluations,"
COLUMNS += "train_mse,train_rmse,train_r2,train_pearson_r2,test_mse"


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    (folder / "tiny.toml").write_text(TINY)
    return gpbench.run(folder / "tiny.toml", out=folder / "whole.h5", jobs=1)


@pytest.fixture
def whole(tiny, finished):
    return Path(shutil.copy(finished, "whole.h5"))


def test_the_same_bits_however_a_study_is_run(tiny, whole):
    Path("reversed.toml").write_text(Path(tiny).read_text().replace("[methods.A]\n", "") + "[methods.A]\n")
    cli("run", "--suite", "reversed.toml", "--jobs", 3, env={"PYTHONHASHSEED": "1", "GPBENCH_SIMD": "baseline"})
    for shard in ("1/2", "2/2"):
        cli("run", "--suite", tiny, "--shard", shard, "--jobs", 1, env={"PYTHONHASHSEED": "2"})
    shards = sorted(Path("results").glob("tiny.?-of-2.h5"))
    assert [len(gpbench.read_results(shard)) for shard in shards] == [12, 12]
    assert "12 are missing" in cli("merge", shards[0], shards[0], "--out", "merged.h5").stderr
    cli("merge", shards[1], "--out", "merged.h5")
    assert exported(whole) == exported("results/tiny.h5") == exported("merged.h5")


def test_repeating_does_only_what_is_missing(tiny, whole):
    gpbench.run(load_suite(tiny, runs=2), methods=["b"], jobs=1)
    before = gpbench.read_results("results/tiny.h5")
    assert "20 runs to do, 4 already" in cli("run", "--suite", tiny).stderr
    after = gpbench.read_results("results/tiny.h5")
    assert set(before["seconds"]) <= set(after["seconds"])
    assert exported("results/tiny.h5") == exported(whole)
    assert after["method"].unique().tolist() == ["A", "B"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"settings": {"population": 31}}, "A's population is 31, not 30"), ({"seed": 1}, "seed is 1, not 0")],
)
def test_a_changed_setting_is_refused_by_name(tiny, whole, changes, message):
    before = whole.read_bytes()
    with pytest.raises(GpbenchError, match=message):
        gpbench.run(load_suite(tiny, **changes), out=whole)
    other = gpbench.run(load_suite(tiny, runs=1, **changes), out="other.h5", jobs=1)
    with pytest.raises(GpbenchError, match=f"other.h5 does not go with whole.h5: .*{message}"):
        merge([whole, other], whole)
    assert whole.read_bytes() == before


def test_test_data_never_influences_the_search(tiny, whole):
    Path(tiny).write_text(Path(tiny).read_text() + "test = { points = 7, range = [8, 9] }\n")
    ours, theirs = (gpbench.read_results(path) for path in (whole, gpbench.run(tiny, jobs=1)))
    assert ours["model"].equals(theirs["model"])
    assert not ours["test_mse"].equals(theirs["test_mse"])


def test_export_is_exact_and_a_stored_model_gives_its_stored_errors(tiny, whole):
    text = cli("export", whole).stdout
    assert text.startswith(COLUMNS)
    rows, records = list(csv.DictReader(io.StringIO(text))), json.loads(cli("export", whole, "--format", "json").stdout)
    assert [{key: str(value) for key, value in record.items()} for record in records] == rows
    for row in rows:
        shifted = prepare(row["problem"], load_suite(tiny).problems[row["problem"]]).sets(0, int(row["run"]))["shifted"]
        predictions = Model.parse(row["model"], ["x", "y"]).predict(shifted.X)
        assert np.mean((predictions - shifted.y) ** 2) == pytest.approx(float(row["shifted_mse"]), rel=1e-12)


def test_plain_h5py_reads_the_columns(whole):
    with h5py.File(whole) as file:
        assert file.attrs["format_version"] == 3
        assert file["runs/model"].asstr()[:].tolist() == gpbench.read_results(whole)["model"].tolist()
        assert file["history/train_rmse"][:5].min() == np.float32(file["runs/train_rmse"][0])
        assert file["runs/history_length"][:].tolist() == [5] * 24
        assert json.loads(file["study"].asstr()[0])["suite"]["methods"]["A"]["settings"]["population"] == 30
        assert {"cpu", "gpbench", "numpy", "simd"} <= json.loads(file["runs/environment"].asstr()[0]).keys()


def test_long_texts_survive_too(whole, monkeypatch):
    monkeypatch.setattr("gpbench.results.hdf5._WIDEST_FIXED_TEXT", 0)
    merge([whole], Path("copy.h5"))
    assert exported("copy.h5") == exported(whole)


def test_a_file_of_format_1_opens_whole_and_goes_on():
    shutil.copy(ROOT / "tests/formats/results-1.h5", "old.h5")
    header, *rows = (ROOT / "tests/formats/results-1.csv").read_text().splitlines()
    unjudged = [f"{header},recovered,recovered_srbench,simplified_size", *(f"{row},,," for row in rows)]
    assert [line.rsplit(",", 2)[0] for line in cli("export", "old.h5").stdout.splitlines()] == unjudged
    assert (verify(Path("old.h5"), rerun=8).faults, len(store.read(Path("old.h5")).runs["history"][0])) == ([], 6)
    assert (
        "4 runs to do, 8 already"
        in cli("run", "--suite", ROOT / "tests/formats/results-1.toml", "--runs", 3, "--out", "old.h5").stderr
    )
    assert cli("export", "old.h5", "--fronts").stdout.count("Front") > 6


def tamper(path, column, change):
    results = store.read(path)
    results.runs.at[3, column] = change(results.runs.at[3, column])
    with store.writing(path) as writer:
        writer.replace(results)


@pytest.mark.parametrize(
    ("column", "change", "message"),
    [
        ("model", lambda text: f"1.0000001 * ({text})", "A on f4-20, run 3: train_mse is stored as"),
        ("model", lambda text: text + " +", "run 3: a model does not parse"),
        ("shifted_r2", lambda value: np.nextafter(value, 9), "run 3: shifted_r2 is stored as"),
        ("evaluations", lambda count: count + 1, "run 3: repeating it gives another evaluations"),
        ("history", lambda history: history * 2, "run 3: repeating it gives another history"),
    ],
)
def test_verify_names_what_was_changed(whole, column, change, message):
    tamper(whole, column, change)
    assert message in cli("verify", whole, "--rerun", 24, code=1).stdout


def test_merge_refuses_duplicates_that_disagree(whole):
    shutil.copy(whole, "copy.h5")
    tamper(whole, "model", lambda _: "x")
    with pytest.raises(GpbenchError, match="different models for A on f4-20, run 3"):
        merge([whole], Path("copy.h5"))


def test_verify_notices_a_changed_table():
    shutil.copy(ROOT / "data/example-pump.csv", "pump.csv")
    Path("s.toml").write_text(
        'runs = 2\n[methods.A]\ngenerations = 1\n[problems.pump]\nfile = "pump.csv"\ntarget = "flow"'
    )
    path = gpbench.run("s.toml", jobs=1)
    assert "--suite" in cli("verify", path, code=1).stderr
    assert verify(path, 0, load_suite("s.toml")).faults == []
    Path("pump.csv").write_text(Path("pump.csv").read_text() + "1,2,3,4\n")
    assert "pump: the data is not what the runs saw" in verify(path, 0, load_suite("s.toml")).faults[0]


def test_a_dry_run_stores_nothing(tiny):
    assert "24 of 24 runs to do: about" in cli("run", "--suite", tiny, "--dry-run").stdout
    assert not Path("results").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--suite", "cec2051"], "did you mean 'cec2015'"),
        (["run", "--suite", "cec2015", "--methods", "GPL"], "did you mean 'GP-L'"),
        (["run", "--suite", "cec2015", "--set", "population"], "KEY=VALUE"),
        (["run", "--suite", "cec2015", "--shard", "0/2"], "from 1 to N"),
        (["run", "--suite", "cec2015", "--out", "."], "is a folder"),
        (["run", "--suite", "gecco2023", "--problems", "yacht"], "cannot fetch yacht"),
        (["report"], "no results file"),
        (["status", "nothing.h5"], "does not exist"),
        (["reprot"], "did you mean 'report'"),
    ],
)
def test_a_mistake_gets_one_line(arguments, message):
    done = subprocess.run([sys.executable, "-m", "gpbench", *arguments], capture_output=True, text=True)
    assert (done.returncode > 0, done.stdout, done.stderr.count("\n")) == (True, "", 1)
    assert message in done.stderr


def test_a_small_fit_of_unknowns_imports_nothing_heavy(tmp_path):
    (tmp_path / "t.csv").write_text("t,y\n0,5.02\n1,3.71\n2,2.73\n3,2.05\n4,1.49\n5,1.13\n6,0.82\n7,0.62\n")
    command = [sys.executable, "-X", "importtime", "-m", "gpbench", "fit", "t.csv", "--target", "y"]
    done = subprocess.run([*command, "--start", "a*exp(b*t)"], cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert imported & {"numpy", "sympy", "scipy", "pandas", "pint", "matplotlib", "statsmodels"} == {"numpy"}
    assert "y = 5.014*exp(-0.3008*t)" in done.stdout


def test_help_imports_nothing_heavy_and_names_the_paper():
    code = "import sys, gpbench.cli; assert not {'numpy', 'pydantic', 'pandas'} & sys.modules.keys()"
    code += "; import gpbench.runner.local; assert 'pandas' not in sys.modules"  # which every worker would wait for
    subprocess.run([sys.executable, "-c", code], check=True)
    assert "not the optimisation contest" in " ".join(cli("--help").stdout.split())
    assert "(baseline kernels)" in cli("--version", env={"GPBENCH_SIMD": "baseline"}).stdout
    assert "this CPU runs only" in cli("--version", env={"GPBENCH_SIMD": "neon"}, code=1).stderr


@pytest.mark.parametrize("name", ["cec2015", "gecco2023", "coefficients"])
def test_the_published_results_are_whole_and_of_todays_suite(name):
    results, suite = store.read(ROOT / "reports" / name / "results.h5", []), load_suite(name)
    stored, current = results.study.suite, suite.record()
    report = stored.report.model_copy(update={"marks": current.report.marks})  # which the first release did not store
    assert stored.model_copy(update={"methods": current.methods, "report": report}) == current
    assert [differences(stored.methods[name], method) for name, method in current.methods.items()] == [[]] * len(
        stored.methods
    )
    assert len(results.keys("ok")) == suite.runs * len(suite.methods) * len(suite.problems)


def test_a_users_method_joins_the_published_baselines():
    Path("mine.toml").write_text(
        'extends = "cec2015"\ninherit_problems = ["f4-20"]\nruns = 3\n[methods.Mine]\nscaling = "every"'
    )
    mine = gpbench.run("mine.toml", methods=["GP", "Mine"], jobs=1)
    # Merging compares the duplicates, so this also shows that today's engine repeats the published runs.
    merged = merge([mine, ROOT / "reports/cec2015/results.h5"], Path("all.h5"))
    assert (merged.study.suite.name, len(merged.runs)) == ("mine", 7003)


def test_correlation_without_scaling_gets_a_warning(tiny):
    assert "correlation ignores scale" not in cli("run", "--suite", tiny, "--dry-run").stderr
    assert "B: correlation ignores scale" in cli("run", "--suite", tiny, "--dry-run", "--set", "scaling=none").stderr
