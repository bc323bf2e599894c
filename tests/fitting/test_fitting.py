"""`gpbench fit` and `gpbench predict`, from a table to a saved model and back."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import ROOT, cli
from ohms_law import fitted, write

from gpbench import GpbenchError, Model
from gpbench.cli import gpbench as commands

PUMP = ROOT / "data/example-pump.csv"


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
