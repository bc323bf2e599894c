"""How units are read, and how a saved model's units, dates and flags hold for other tables and for exports."""

import csv
import json
import logging
import re
import runpy
import subprocess
from datetime import datetime
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from click.testing import CliRunner
from conftest import ROOT, require

from gpbench import GpbenchError, Model
from gpbench.cli import gpbench as commands
from gpbench.datasets.definitions import TableProblem
from gpbench.fitting.table import read_table
from gpbench.fitting.units.columns import dimensions_of, units_of

# height = 0.25 day + 4 watered + 1.5 dose, with days since 2023-04-10 and doses in g
THIRD = ROOT / "tests/formats/model-3.json"


def invoke(*arguments):
    return CliRunner().invoke(commands, list(map(str, arguments)), catch_exceptions=False)


def fit_line(head, *options, xs=(1, 2, 4, 7, 8)):
    """Saves y = 3 x + 1, where x is the first column."""
    Path("t.csv").write_text(head + "\n" + "".join(f"{x},{3 * x + 1}\n" for x in xs))
    name = next(line for line in head.splitlines() if line.endswith(",y")).removesuffix(",y")
    invoke("fit", "t.csv", "--target", "y", "--start", f"a*`{name}` + b", *options)


def predict(text, model="model.json"):
    Path("new.csv").write_text(text)
    return [float(line.strip('"') or "nan") for line in invoke("predict", model, "new.csv").stdout.split()[1:]]


@pytest.mark.parametrize(
    ("name", "unit", "like"),
    [
        ("M", "kNm", "J"),
        ("eta", "mPas", "Pa*s"),
        ("h", "Js", "J*s"),
        ("I", "Wm-2", "W/m^2"),
        ("k", "N/Nm", "1/m"),
        ("h", "W/(m2K)", "W/m^2/K"),
        ("air temperature", "F", "K"),
        ("T_in", "C", "K"),
        ("Q", "C", "A*s"),
        ("C", "F", "A*s/V"),
        ("acid", "pH", "1"),
        ("T", "mK", "K"),
        ("t", "ms", "s"),
    ],
)
def test_a_unit_is_what_a_scientist_means(name, unit, like):
    dimensions = dimensions_of({name: unit, "other": like}, [name], "other")
    assert dimensions.inputs[0] == dimensions.target


@pytest.mark.parametrize(
    ("unit", "message"),
    [
        *[(unit, "what follows the slash") for unit in ("J/mol K", "J/mol·K", "kg/m*s", "W/m2K", "W/m²K")],
        *[(unit, "may be a millikelvin") for unit in ("W/mK", "mK/W")],
        *[(unit, "may be a millisecond") for unit in ("kg/ms", "ms-1", "ms^-2")],
        ("C", "write degC or coulomb"),
        ("a.u.", "arbitrary"),
        ("Nm3/h", "normal cubic"),
        ("mb", "millibar"),
        ("g", "gravity"),
    ],
)
def test_a_unit_that_reads_two_ways_is_refused(unit, message):
    with pytest.raises(GpbenchError, match=f"{re.escape(repr(unit))} of 'a'.*{message}"):
        dimensions_of({"a": unit, "b": "m"}, ["a"], "b")


def test_each_reading_is_told(caplog):
    with caplog.at_level(logging.INFO):
        dimensions_of({"w": "t", "M": "Msun", "f": "%"}, ["w", "M"], "f")
    assert "'w', t, is metric ton; 'M', Msun, is solar mass; 'f', %, is a pure number" in caplog.text


def test_a_heading_has_a_unit_unless_it_is_a_function_or_a_ratio():
    units = {"t/min": "min", "v / (m/s)": "(m/s)", "T/°C": "°C", "m(kg)": "kg", "h [m]": "m", "g (m/s2)": "m/s2"}
    others = ["P(h)", "N(t)", "v/T", "dv/dt", "speed km/h"]
    assert units_of(["table"], dict.fromkeys([*units, *others])) == units


def test_a_constant_of_one_may_have_units():
    random = np.random.default_rng(1)
    Path("t.csv").write_text("m,v,w\n" + "".join(f"{m},{v},{m - v}\n" for m, v in random.integers(1, 99, (20, 2))))
    invoke("fit", "t.csv", "--target", "w", "--units", "m=kg, v=L, w=kg")
    assert str(Model.load("model.json")) == "m - v"
    assert "Some constants have units" in json.loads(Path("model.json").read_text())["ending"]


def test_error_bars_are_brought_to_the_targets_unit():
    for head, sigma in [("x,y (m),e (cm)", 0.09), ("x,y (degC),e (degF)", 5), ("x,y (m),e (stat)", 9)]:
        Path("t.csv").write_text(f"{head}\n1,2,9\n2,5,9\n4,7,9\n")
        _, target, errors = head.split(",")
        table = read_table(TableProblem(file="t.csv", target=target), sigma=errors)
        assert table.rows.weights == pytest.approx([sigma**-2] * 3)


@pytest.mark.parametrize("errors", ["e (1\N{GREEK SMALL LETTER SIGMA})", "e (sigma)", "e [1-sigma]"])
def test_error_bars_may_say_that_they_are_one_deviation(errors):
    Path("t.csv").write_text(f"x,y (m),{errors}\n1,2,9\n2,5,9\n4,7,9\n")
    table = read_table(TableProblem(file="t.csv", target="y (m)"), sigma=errors)
    assert table.rows.weights == pytest.approx([9**-2] * 3)


def test_error_bars_in_a_unit_that_reads_two_ways_are_settled_by_the_target_or_refused():
    def weights(target, errors):
        Path("t.csv").write_text(f"x,{target},{errors}\n1,2,9\n2,5,9\n4,7,9\n")
        return read_table(TableProblem(file="t.csv", target=target), sigma=errors).rows.weights

    assert weights("T (C)", "e (mK)") == pytest.approx([0.009**-2] * 3)
    assert weights("T (K)", "e (F)") == pytest.approx([5**-2] * 3)
    with pytest.raises(GpbenchError, match="millibar or a millibarn"):
        weights("p (bar)", "e (mb)")


@pytest.mark.parametrize(
    ("head", "options", "new"),
    [
        ("x,y\nkm,s", [], "x\nm\n5000\n"),
        ("x,y", ["--units", "x=km, y=s"], "x\nm\n5000\n"),
        ("x (km),y", [], "x [m]\n5000\n"),
        ("x/km,y", [], "x\nm\n5000\n"),
        ("x,y\nkm,s", [], "x (m)\n5000\n"),
        ("x,y\nkm,s", [], "x\n5\n"),
        ("x (MW),y", [], "x (mW)\n5e9\n"),
        ("T (C),y", [], "T (K)\n278.15\n"),
        ("T,y\n°C,s", [], "T\n°F\n41\n"),
        ("x,y\nC,s", ["--units", "x=degC, y=s"], "x\nC\n5\n"),
        ("x (left),y", [], "x (left)\n5\n"),
    ],
)
def test_predict_converts_to_the_units_of_the_fit(head, options, new):
    fit_line(head, *options)
    assert predict(new) == pytest.approx([16])


@pytest.mark.parametrize(
    ("head", "new", "message"),
    [
        ("x (km),y", "x (kg)\n5\n", "'kg', but is needed in 'km', which measures something else"),
        ("x (km),y", "x (1e3 km)\n5\n", "factor between them is in doubt"),
        ("x (%),y", "x (1)\n5\n", "factor between them is in doubt"),
        ("rise (K),y", "rise (°C)\n5\n", "temperatures or their differences"),
        ("x (left),y", "x (right)\n5\n", "'right' is unknown"),
        ("x (km),y", "x\n5\n", "unknown column"),
        ("x,y", "x\n2024-01-01\n", "is no finite number"),
    ],
)
def test_predict_refuses_what_it_cannot_convert(head, new, message):
    fit_line(head)
    with pytest.raises(GpbenchError, match=message):
        predict(new)


def test_the_third_format_holds_origin_flags_and_units():
    table = "day,watered,dose\n,,mg\n2023-04-30,TRUE,2000\n2023-04-20 12:00,no,4000\nTotal,,6000\n"
    assert predict(table, THIRD) == pytest.approx([12, 8.625, np.nan], nan_ok=True)
    with pytest.raises(GpbenchError, match="'45046' is no date"):
        predict("day,watered,dose\n45046,1,2\n", THIRD)


def test_a_lone_column_of_dates_and_times():
    Path("t.csv").write_text("at,y\n" + "".join(f"2022-07-01 {h}:30,{2 * h}\n" for h in (10, 11, 13, 17)))
    invoke("fit", "t.csv", "--target", "y", "--start", "a*at + b")
    assert predict("at\n2022-07-01 12:00\n2022-07-02 00:30\n") == pytest.approx([23, 48])
    assert "((A2-DATE(2022,7,1))-37800.0/86400)*24" in Model.load("model.json").to_spreadsheet()


def test_code_counts_days_as_the_fit_did():
    model = Model.load(THIRD)
    Path("formula.py").write_text(model.to_numpy())
    exported = runpy.run_path("formula.py")["predict"]
    assert [exported(day, True, 2) for day in (np.datetime64("2023-04-30"), 20)] == pytest.approx([12, 12])
    assert "// 'day' is in days since 2023-04-10" in model.to_c()
    assert "'day' is in days since 2023-04-10" in invoke("export", THIRD, "--format", "latex").stderr


def test_a_spreadsheet_reads_the_cells_as_the_fit_did():
    require("ssconvert")
    formula, book = Model.load(THIRD).to_spreadsheet(), openpyxl.Workbook()
    book.active.append(["plot", "day", "watered", "dose"])
    book.active.append(["", "", "", "g"])
    for row, watered in enumerate(["Yes", "no", True], 3):
        book.active.append(["P", datetime(2023, 4, 30), watered, 2, re.sub(r"(?<=[B-D])3", str(row), formula)])
    book.save("t.xlsx")
    subprocess.run(["ssconvert", "--recalc", "t.xlsx", "out.csv"], check=True, capture_output=True)
    rows = list(csv.reader(Path("out.csv").read_text().splitlines()))
    assert [float(row[4]) for row in rows[2:]] == pytest.approx([12, 8, 12])


@pytest.mark.parametrize(
    ("head", "cell"),
    [("x,y", "A2"), ("Trial 7\n\nx,y\nm,s", "A5"), ("sep=,\nx,y", "A2"), ('"A long\ntitle"\nx,y', "A3")],
)
def test_a_spreadsheet_formula_reads_the_first_row_of_numbers(head, cell):
    fit_line(head)
    model = Model.load("model.json")
    assert re.findall(r"A\d+", model.to_spreadsheet()) == [cell]
    assert "B2" in model.to_spreadsheet(["z", "x"])
