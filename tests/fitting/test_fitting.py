import enum
import json
import os
import pickle
import pty
import re
import select
import signal
import subprocess
import time
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from click.testing import CliRunner
from conftest import ROOT, cli, command

import gpbench
from gpbench import GpbenchError, Model
from gpbench.cli import gpbench as commands
from gpbench.datasets.definitions import TableProblem
from gpbench.fitting.display import thinned, with_error
from gpbench.fitting.result import Constant, Errors, Fit, Fitted, Measurements
from gpbench.fitting.scores import scores
from gpbench.fitting.simplify import simplified
from gpbench.fitting.table import read_table
from gpbench.fitting.units.columns import dimensions_of, units_of

PUMP = ROOT / "data/example-pump.csv"
BRIEF = {"max_evaluations": 3000, "population": 60}


def predictions(*arguments):
    header, *lines = cli("predict", *arguments).stdout.splitlines()
    assert header == "prediction"
    return [float(line) for line in lines]


def invoke(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False).stdout


def fit(table, target, *arguments):
    invoke("fit", table, "--target", target, "--set", "max_evaluations=3000", "--set", "population=60", *arguments)
    return json.loads(Path("model.json").read_text())


def test_fit_finds_the_formula_and_predict_matches_columns_by_name():
    lines = cli("fit", PUMP, "--target", "FLOW", "--out", "models/pump.json").stdout.splitlines()
    record, table = json.loads(Path("models/pump.json").read_text()), pd.read_csv(PUMP)
    assert len([line for line in lines if line.startswith("*  ")]) == 1
    assert lines[-1] == f"flow = {record['model']}"
    assert record["scores"]["test_r2"] > 0.999
    assert "temperature" not in record["model"]
    table[["head", "speed"]].rename(columns=str.upper).assign(note="text").to_csv(
        "new.csv", sep=";", decimal=",", index=False
    )
    assert (
        predictions("models/pump.json", "new.csv")
        == Model.parse(record["model"], record["variables"]).predict(table).tolist()
    )
    table[["speed"]].to_csv("new.csv", index=False)
    assert "column 'head'" in cli("predict", "models/pump.json", "new.csv", code=1).stderr


def test_the_formula_shown_has_the_error_shown_despite_offsets():
    rng = np.random.default_rng(0)
    year = rng.uniform(2000, 2020, 100)
    y = 1e7 + 1234.5 + (year - 2010) ** 2 + rng.normal(0, 0.5, 100)
    pd.DataFrame({"year": year, "y": y}).to_csv("t.csv", index=False)
    lines = cli("fit", "t.csv", "--target", "y", "--set", "max_evaluations=20000").stdout.splitlines()
    formula = next(line for line in lines if line.startswith("*")).rpartition("  ")[2]
    assert np.sqrt(np.mean((Model.parse(formula).predict(year) - y) ** 2)) < 0.6


def test_fit_overwrites_only_a_model():
    Path("notes.json").write_text("{}")
    assert "choose another --out" in cli("fit", PUMP, "--target", "flow", "--out", "notes.json", code=1).stderr
    assert Path("notes.json").read_text() == "{}"


def test_fit_replaces_only_an_unedited_model_of_the_same_target_and_table():
    table, model = pd.read_csv(PUMP), Path("model.json")
    table.to_csv("a.csv", index=False)
    table[:60].to_csv("b.csv", index=False)
    fit("a.csv", "flow")
    table[:90].to_csv("a.csv", index=False)
    assert fit("a.csv", "flow", "--seed", 3)["seed"] == 3
    text = model.read_text()
    for content, arguments, message in [
        (text, ("a.csv", "head"), "model of 'flow', not of 'head'"),
        (text, ("b.csv", "flow"), "from other data"),
        (text.replace('"model": "', '"model": "2 + '), ("a.csv", "flow"), "was edited"),
    ]:
        model.write_text(content)
        with pytest.raises(GpbenchError, match=message):
            fit(*arguments)
        assert model.read_text() == content
    model.write_text((ROOT / "tests/formats/model-1.json").read_text())
    assert "checksum" in fit(PUMP, "flow")


def test_repeated_lists_add_up(tiny):
    assert fit(PUMP, "flow", "--ignore", "head", "--ignore", "temperature")["variables"] == ["speed"]
    assert fit(PUMP, "flow", "--columns", "head", "--columns", "speed")["variables"] == ["head", "speed"]
    lists = ["--methods", "A", "--methods", "B", "--problems", "f4-20", "--problems", "f5-20"]
    assert "24 of 24 runs" in invoke("run", "--suite", tiny, "--dry-run", *lists)


def test_predict_reads_numbers_as_fit_did_and_notes_another_case(caplog):
    rows = "".join(f"{x:,}\t{x // 100},5\n".replace(",", ".", 1) for x in range(1100, 3100, 100))
    Path("t.tsv").write_text("P (mW)\ty\n" + rows)
    fit("t.tsv", "y")
    Path("new.tsv").write_text("p (mW)\n2.500\n")
    assert float(invoke("predict", "model.json", "new.tsv").split()[1]) == pytest.approx(25.5)
    assert "'p (mW)' for 'P (mW)'" in caplog.text


def test_the_regressor_refuses_masks_and_keeps_names_of_any_str_type():
    pytest.importorskip("sklearn")
    regressor = gpbench.GPRegressor(random_state=0, settings=BRIEF)
    X = np.random.default_rng(0).uniform(size=(30, 2))
    y, names = X[:, 0], list(enum.StrEnum("Column", "u v"))
    frame = pd.DataFrame(X, columns=pd.Index(names, dtype=object))
    assert regressor.fit(frame, y).model_.variables == ("u", "v")
    with pytest.raises(ValueError, match="same order"):
        regressor.predict(frame.iloc[:, ::-1])
    regressor.fit(np.ma.array(X), y)
    for method in (regressor.score, regressor.fit):  # a refused fit leaves no model to score
        for arguments in [(np.ma.masked_less(X, 0.1), y), (X, np.ma.masked_less(y, 0.1))]:
            with pytest.raises(GpbenchError, match="masked"):
                method(*arguments)


def test_scikit_learns_checks():
    checks = pytest.importorskip("sklearn.utils.estimator_checks")
    unlike = {"check_sample_weight_equivalence_on_dense_data": "a repeated row is more evidence than a heavy one"}
    outcomes = checks.check_estimator(gpbench.GPRegressor(settings=BRIEF), on_skip=None, expected_failed_checks=unlike)
    assert sum(outcome["status"] == "passed" for outcome in outcomes) > 40


def test_the_regressor_keeps_names_and_works_in_a_pipeline():
    pytest.importorskip("sklearn")
    from sklearn.model_selection import cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    table = pd.read_csv(PUMP).rename(columns={"head": "head (m)"})
    X, y = table.drop(columns="flow"), table["flow"]
    regressor = gpbench.GPRegressor(random_state=0, settings=BRIEF)
    assert "`head (m)`" in str(regressor.fit(X, y).model_)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(regressor)).predict(X), regressor.model_.predict(X))
    assert regressor.set_params(settings=BRIEF | {"population": np.int64(50)}).fit(X, y).score(X, y) > 0.99
    assert cross_val_score(make_pipeline(StandardScaler(), regressor), X, y, cv=3).min() > 0.99


def write(rows=30, noise=0.05, **more):
    """volts = 3 amps + 2."""
    amps = np.linspace(1, 9, rows)
    volts = 3 * amps + 2 + noise * np.random.default_rng(1).normal(size=rows)
    table = pd.DataFrame({"amps": amps, "volts": volts, **more})
    table.to_csv("t.csv", index=False)
    return table


def fitted(*arguments, target="volts"):
    arguments = ["fit", "t.csv", "--target", target, *map(str, arguments)]
    return CliRunner().invoke(commands, arguments, catch_exceptions=False), json.loads(Path("model.json").read_text())


@pytest.mark.parametrize(
    ("rows", "arguments", "split"),
    [
        (49, [], {"train": 49}),
        (50, [], {"train": 40, "test": 10, "all": 50}),
        (20, ["--test-fraction", 0.25], {"train": 15, "test": 5, "all": 20}),
        (10_050, ["--test-fraction", 0], {"train": 10_050}),
    ],
)
def test_rows_are_held_out_of_large_tables_or_on_request(rows, arguments, split):
    write(rows, noise=0)
    printed, record = fitted(*arguments)
    assert record["rows"] == split
    assert record["scores"]["test_rmse" if "test" in split else "cv_rmse"] < 1e-9
    assert ("Only the constants are refitted" in printed.stdout) == ("test" not in split)
    assert printed.stderr.splitlines()[-1].startswith("The search ended")


def test_error_bars_give_the_errors_of_weighted_least_squares():
    sigma = np.tile([0.05, 2.0], 15)
    table = write(noise=sigma, bar=sigma)
    printed, record = fitted("--sigma", "bar", "--start", "volts = R*amps + offset")
    line, covariance = np.polyfit(table.amps, table.volts, 1, w=1 / sigma, cov="unscaled")
    assert record["variables"] == ["amps"]
    for name, value, variance in zip(["R", "offset"], line, np.diag(covariance), strict=True):
        assert f"{name} = {with_error(Constant(name, value, variance**0.5))}" in printed.stdout
    chi2 = (((np.polyval(line, table.amps) - table.volts) / sigma) ** 2).sum()
    assert record["scores"]["train_reduced_chi2"] == pytest.approx(chi2 / 28)


def test_rows_keep_their_numbers_when_others_are_dropped():
    Path("t.csv").write_text("x,w,y\nm,1,s\n1,1,2\n2,,3\n# later\n3,0,4\n4,2,5\n")
    table = read_table(TableProblem(file="t.csv", target="y", drop_incomplete=True), weights="w")
    assert (table.rows.row_numbers.tolist(), table.rows.weights.tolist()) == ([3, 7], [1, 2])
    assert units_of(["table", "X = km"], table.unit_row) == {"x": "km", "w": "1", "y": "s"}


def test_a_whole_weight_scores_like_repeated_rows():
    rng = np.random.default_rng(0)
    y, f, counts = rng.uniform(1, 2, 20), rng.uniform(1, 2, 20), rng.integers(1, 4, 20)
    found = scores("s", f, Measurements(None, y, counts * 7.0, None), "relative", 1)
    y, f = y.repeat(counts), f.repeat(counts)
    mse, relative = np.mean((y - f) ** 2), np.mean((f / y - 1) ** 2) ** 0.5
    assert [*found.values()] == pytest.approx(
        [mse, mse**0.5, 1 - mse / y.var(), np.corrcoef(y, f)[0, 1] ** 2, relative]
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--sigma", "w"], "row 4, column 'w' is 0, but an error bar"),
        (["--weights", "w"], "row 5, column 'w' is -1, but a weight"),
        (["--weights", "volts"], "is the target"),
        (["--weights", "w", "--sigma", "w"], "give one"),
        (["--start", "a*amp + b"], "'amp' is no column; write amps"),
        (["--start", "a*volts"], "is the target"),
        (["--start", "a*w", "--ignore", "w"], "no input"),
        (["--start", "amps = 2*w"], "only the target"),
        (["--start", "a*amps", "--start", "2*amps"], "all or to none"),
        (["--start", "tan(amps)", "--set", "functions=add,mul"], "uses tan"),
        (["--start", "amps", "--set", "population=50"], "population makes this a GP search"),
        (["--units", "amps=A", "--set", "population=50"], "cannot use units"),
        (["--units", "amps=A, volts=V"], "no unit is given for 'w'"),
        (["--units", "amps=A", "--units", "amps=mA"], "two units"),
        (["--units", "table"], "no row of units"),
        (["--loss", "huber", "--set", "fitness=mae"], "disagree"),
        (["--time", "nan"], "above 0"),
        (["--report", "t.csv"], "is no page"),
        (["--report", "model.json"], "its own file"),
    ],
)
def test_mistakes_are_refused_before_the_search(arguments, message):
    write(6, w=[1, 1, 0, -1, 1, 1])
    with pytest.raises(GpbenchError, match=re.escape(message)):
        fitted(*arguments)
    assert not Path("model.json").exists()


@pytest.mark.parametrize(
    "search", [["--set", "max_evaluations=5000"], ["--set", "max_evaluations=3000", "--set", "population=60"]]
)
def test_a_robust_loss_ignores_wild_rows(search):
    table = write(40)
    table.loc[[8, 30], "volts"] += 80
    table.to_csv("t.csv", index=False)
    printed, record = fitted("--loss", "huber", *search)
    errors = Model.parse(record["model"], ["amps"]).predict(table) - (3 * table.amps + 2)
    assert np.median(np.abs(errors)) < 0.2
    assert "CV Huber" in printed.stdout


def test_a_start_brings_its_functions_and_a_report_replaces_only_itself():
    x = np.linspace(0.1, 1.4, 30)
    pd.DataFrame({"x": x, "y": 2.5 * np.tan(1.05 * x)}).to_csv("t.csv", index=False)
    for _ in range(2):
        _, record = fitted(
            "--start", "y = 2*tan(1.04*x)", "--set", "max_evaluations=5000", "--report", "p.html", target="y"
        )
    assert "tan(" in record["model"]
    assert record["scores"]["train_rmse"] < 1e-8
    assert "<html" in Path("p.html").read_text()


@pytest.mark.parametrize(
    ("unit", "like"),
    [
        *[(unit, "1") for unit in ("", "-", "%", "mag", "deg", "[1]", "1e-3")],
        *[(unit, "m/s") for unit in ("km s-1", "km s^{-1}", "km.s-1", "AU/yr", "[km/h]", "10^3 m/s", "m·s⁻¹")],
        *[(unit, "K/s") for unit in ("degC/min", "°C/h")],
        ("km/s/Mpc", "Hz"),
        ("1e10 Msun/pc2", "kg/m^2"),
        ("mJy", "W/m**2/Hz"),
        ("V/Hz^(1/2)", "V*s^0.5"),
        ("Ω", "V/A"),
    ],
)
def test_units_are_read_as_scientists_write_them(unit, like):
    dimensions = dimensions_of({"a": unit, "b": like, "c": "mol"}, ["a", "b"], "c")
    assert dimensions.inputs[0] == dimensions.inputs[1] != dimensions.target
    assert any(dimensions.inputs[0]) == (like != "1")


@pytest.mark.parametrize(
    "unit", ["9**9**9**9", "m^9^9^9", "m^(9^9^9)", "(m^99)^99", "m^1e308", "m/", "(m", "m+s", "blargs", "m" * 999]
)
def test_other_units_are_refused(unit):
    with pytest.raises(GpbenchError, match="cannot read the unit"):
        dimensions_of({"a": unit, "b": "m"}, ["a"], "b")


def test_units_come_from_headers():
    units = units_of(["table", "a, b=s"], dict.fromkeys(["g (m/(s s))", "t [ms]", "a, b"]))
    assert units == {"g (m/(s s))": "m/(s s)", "t [ms]": "ms", "a, b": "s"}
    assert dimensions_of(units, ["t [ms]"], "g (m/(s s))") == (((Fraction(0), Fraction(1)),), (1, -2))


@pytest.mark.parametrize(
    ("formula", "simple"),
    [
        ("2*(3*((x - 4)/2) + (z + 1)/4) + 20", "3*x + 0.5*z + 8.5"),
        ("8*(((x - 4)/2)*((z + 1)/2)) + 1", "2*((x - 4)*(z + 1)) + 1"),
        ("3*aq((x - 4)/2, sin((z - 1)/2)) + 1", "1.5*aq(x - 4, sin(0.5*z - 0.5)) + 1"),
        ("(x - 4)*(x - 4) + 8*x", "square(x) + 16"),
        ("plog((x - 4)/2)", "plog(0.5*x - 2)"),
        ("exp(x + 1000 - 999*z/z)", None),
        ("exp((x + 1e6 - 1e6)/2 + 1e-3*(z + 1e6) - 1e3)", None),
    ],
)
def test_standardising_is_folded_away(formula, simple):
    X, model = np.random.default_rng(0).uniform(1, 3, (20, 2)), Model.parse(formula, ["x", "z"])
    found = simplified(model, X)
    np.testing.assert_allclose(found.predict(X), model.predict(X), rtol=1e-8)
    assert found.size < model.size if simple is None else found.size == Model.parse(simple).size


def test_a_long_front_is_thinned_around_its_pick():
    front = [Fitted(Model.parse(f"{i}"), {"train_rmse": 100.0 - i - 50 * (i > 20)}, i == 3) for i in range(30)]
    shown = thinned(Fit(front, "y", None, None, Errors(), ""))
    assert len(shown) == 12
    assert all(front[i] in shown for i in (0, 3, 21))


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [(2.00312, 0.00996, "2.003 ± 0.010"), (-9012.3, 123, "-9010 ± 120"), (1.0234e10, 3.1e8, "1.023e10 ± 0.031e10")],
)
def test_a_constant_has_the_digits_of_its_error(value, error, text):
    assert with_error(Constant("a", value, error)) == text


@pytest.mark.parametrize("limit", [["--time", 0.6], ["--set", "time_limit=0.6"]])
@pytest.mark.parametrize("search", [[], ["--set", "population=50", "--set", "max_length=7"]])
def test_a_time_is_used(limit, search):
    write(60, noise=1)
    started = time.monotonic()
    printed, _ = fitted(*limit, *search)
    assert time.monotonic() - started > 0.3
    assert re.search("0.6|time was up", printed.stderr.splitlines()[-1])


@pytest.mark.parametrize(("kill", "presses"), [(os.killpg, 1), (os.kill, 1), (os.killpg, 2)])
def test_ctrl_c_at_a_terminal_saves_the_best_so_far(kill, presses):
    write(noise=1)
    ours, theirs = pty.openpty()
    arguments = command("fit", "t.csv", "--target", "volts", "--time", 100)
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=theirs, process_group=0) as process:
        os.close(theirs)
        shown = b""
        try:
            while not re.search(rb"\d s  volts = .*amps", shown):
                assert select.select([ours], [], [], 60)[0]
                shown += os.read(ours, 4096)
            workers = psutil.Process(process.pid).children(recursive=True)
            for _ in range(presses):
                kill(process.pid, signal.SIGINT)
                time.sleep(0.05)
            with suppress(OSError):  # at its end, a terminal fails to be read
                while select.select([ours], [], [], 60)[0] and (more := os.read(ours, 4096)):
                    shown += more
            assert process.wait(30) == (0 if presses == 1 else 130)
        finally:
            process.kill()
            os.close(ours)
    assert b"Traceback" not in shown
    assert Path("model.json").exists() == (presses == 1) == (b"Ctrl-C ended" in shown.splitlines()[-1])
    deadline = time.monotonic() + 10
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                assert time.monotonic() < deadline
                time.sleep(0.05)


def test_the_regressor_takes_plain_parameters_and_weights():
    pytest.importorskip("sklearn")
    from sklearn.model_selection import GridSearchCV

    table = write(noise=0)
    X, y = table[["amps"]], table.volts
    grid = GridSearchCV(
        gpbench.GPRegressor(max_evaluations=2000, random_state=0), {"max_length": np.array([1, 9])}, cv=2
    )
    best = grid.fit(X, y).best_estimator_
    assert best.max_length == 9
    assert best.model_ in best.front_
    sizes, errors = zip(*((model.size, model.scores["train_rmse"]) for model in best.front_), strict=True)
    assert (sorted(set(sizes)), sorted(errors, reverse=True)) == (list(sizes), list(errors))
    weights = np.where(table.index < 3, 0, 2.0)
    regressor = gpbench.GPRegressor(start="R*amps + c", units={"amps": "A", "volts": "V"})
    regressor.fit(X, y.where(weights > 0, 99), sample_weight=weights)
    assert {name: value for name, value, _ in regressor.constants_} == pytest.approx({"R": 3, "c": 2})
