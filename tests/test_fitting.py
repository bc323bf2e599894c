import enum
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from conftest import ROOT, cli

import gpbench
from gpbench import GpbenchError, Model
from gpbench.cli import gpbench as commands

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
    assert len([line for line in lines[:-3] if line.startswith("*")]) == 1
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
    formula = next(line for line in lines if line.startswith("*")).split(maxsplit=5)[5]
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
    Path("new.tsv").write_text("P (MW)\n2.500\n")
    assert float(invoke("predict", "model.json", "new.tsv").split()[1]) == pytest.approx(25.5)
    assert "'P (MW)' for 'P (mW)'" in caplog.text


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
    for method in (regressor.fit, regressor.score):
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
