"""Which rows and columns of a user's table are data, and how dates and yes or no become numbers."""

import logging
import re
import zipfile
from datetime import datetime, time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from conftest import cli

from gpbench import GpbenchError
from gpbench.datasets.definitions import TableFormat, TableProblem
from gpbench.datasets.problem import prepare
from gpbench.datasets.tables.reader import read_columns, read_dataset
from gpbench.datasets.tables.summaries import summaries_by_value

MASS = np.array([3.2, 11.7, 6.4, 18.9, 9.3, 14.1, 4.8, 16.5, 7.7, 12.6])
PRICE = np.array([20.15, 61.4, 35.72, 99.03, 50.6, 73.88, 27.31, 88.2, 41.97, 66.54])
BOTH = np.column_stack([MASS, PRICE])
ROWS = [f"{mass},{price}" for mass, price in BOTH]
NAMED = [f"lot {letter},{row}" for letter, row in zip("ABCDEFGHIJ", ROWS, strict=True)]


def cells(values, digits=2):
    return ",".join(f"{value:.{digits}f}" for value in values)


SUM, MEAN, SD = cells(BOTH.sum(0)), cells(BOTH.mean(0)), cells(BOTH.std(0, ddof=1))


def problem(*lines, **settings):
    Path("t.csv").write_text("\n".join(lines) + "\n")
    return TableProblem.check({"file": "t.csv", "target": "price"} | settings)


def read(*lines, **settings):
    return read_dataset(problem(*lines, **{"tidy": True} | settings)).dataset


def column(*texts, name="when"):
    return read(f"{name};price", *(f"{text};{price}" for text, price in zip(texts, PRICE, strict=False)))


def workbook(sheets, hidden=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    book.active = len(sheets) - 1
    book.save("t.xlsx")
    return TableProblem.check({"file": "t.xlsx", "target": "price"})


SUMMARIES = {
    "sum": ("row 12", ["mass,price", *ROWS, SUM]),
    "sum above": ("row 2", ["mass,price", SUM, *ROWS]),
    "mean after a gap": ("row 13", ["mass,price", *ROWS, ",", MEAN]),
    "sum of hidden digits": ("row 12", ["mass,price", *ROWS, cells(BOTH.sum(0) + np.array([0.1, -0.02]))]),
    "a sum and a mean": ("row 12", ["mass,price", *ROWS, cells([MASS.sum(), PRICE.mean()])]),
    "one sum": ("row 12", ["mass,price", *ROWS, f",{PRICE.sum():.2f}"]),
    "several": ("rows 12, 13, 14 and 15", ["mass,price", *ROWS, SUM, MEAN, SD, cells(BOTH.max(0))]),
    "both ends": ("rows 2 and 13", ["mass,price", MEAN, *ROWS, SUM]),
    "label for a number": ("rows 12 and 13", ["mass,price", *ROWS, "Total:,564.8", "Std. dev.,26.4"]),
    "labels": ("rows 12 and 13", ["lot,mass,price", *NAMED, f"Average,{MEAN}", f"SD,{SD}"]),
    "stale total": ("row 12", ["lot,mass,price", *NAMED, "Grand total,100,500"]),
    "a sum beside the next setting": ("row 12", ["mass,price", *ROWS, f"20,{PRICE.sum():.2f}"]),
    "numbered": ("row 12", ["id,mass,price", *(f"{i},{row}" for i, row in enumerate([*ROWS, SUM]))]),
    "subtotals": (
        "rows 6, 13 and 14",
        [
            "lot,mass,price",
            *NAMED[:4],
            f"Subtotal,{cells(BOTH[:4].sum(0))}",
            *NAMED[4:],
            f"Subtotal,{cells(BOTH[4:].sum(0))}",
            f"Total,{SUM}",
        ],
    ),
}


@pytest.mark.parametrize("form", SUMMARIES)
def test_summary_rows_are_left_out_aloud(form, caplog):
    rows, lines = SUMMARIES[form]
    with caplog.at_level(logging.INFO):
        data = read(*lines)
    assert np.column_stack([data.X, data.y]).tolist() == BOTH.tolist()
    assert f"left out {rows} for summing up" in caplog.text


@pytest.mark.parametrize(
    "lines",
    [
        ["mass,price", *(f"{2**k},{3 * 2**k}" for k in range(12))],
        ["mass,price", *(f"{2**k / 8},{2**k / 4}" for k in range(12))],
        ["mass,price", *ROWS, ROWS[3]],
        ["mass,price", *ROWS, f"{MASS.sum():.1f},530.12"],
        ["mass,price", *(f"{mass},{mass * 9.80665:.3f}" for mass in (0, 5, 10, 15, 20, 50))],
        ["mass,price", "100,0.1012", "200,0.1995", "300,0.3021", "400,0.3983", "1000,1.0012"],
        ["mass,price", *(f"{mass},{2 * mass}" for mass in (1.25, 1.25, 2.5, 5, 10, 20))],
        ["mass,size,price", "100,2.5,22.25", "200,2.5,44.75", "100,7.5,66.25", "200,7.5,88.75", "150,5,55.5"],
        ["mass,price", "0,0", "-2.5,-5.1", "-1.5,-3.2", "1.5,3.2", "2.5,5.1"],
        ["firm,mass,price", *NAMED, "Total,8.1,44.3"],
        ["part,mass,price", "Total fat,8.1,44.3", *NAMED],
        ["mass,price", "1,2", "5,4", "2,1", "4,5", "3,4", "3,3"],
        ["who,mass,price", *NAMED, "Max,8.1,44.3"],
        ["grade,mass,price", *(f"{grade},{row}" for grade, row in zip(["good", "average"] * 5, ROWS, strict=True))],
        ["kind,mass,price", *(f"{kind},{row}" for kind, row in zip(["part", "total"] * 5, ROWS, strict=True))],
    ],
)
def test_data_that_resembles_a_summary_stays(lines):
    assert len(read(*lines).y) == len(lines) - 1


@pytest.mark.parametrize("order", [1, -1])
def test_a_small_row_is_not_lost_with_the_sums(order):
    for x in (np.arange(1.0, 21), np.arange(20) / 10):
        values = np.column_stack([x, (2 * x + x * x).round(2)])[::order]
        assert summaries_by_value(np.vstack([values, values.sum(0)]), {}) == [20]


def test_a_blank_column_or_the_origin_proves_nothing():
    assert summaries_by_value(np.column_stack([[np.nan] * 6 + [0], [1, 2, 3, 4, 5, 6, 21]]), {}) == []
    x = np.array([0.0, *range(-50, 0), *range(1, 51)])
    assert summaries_by_value(np.column_stack([x, x**3]), {}) == []


def test_random_tables_lose_no_row():
    random = np.random.default_rng(0)
    for rows in random.integers(5, 60, 150):
        x = np.sort(random.lognormal(2, 1, rows))
        values = np.column_stack([x, 2 * x + random.normal(0, 1, rows)]).round(random.integers(3))
        assert summaries_by_value(values, {}) == summaries_by_value(random.permutation(values), {}) == []


def test_dashes_are_units_also_beside_names():
    assert read("lot,mass,price", ",-,-", *NAMED).y.tolist() == PRICE.tolist()


def numbered(name, numbers=range(1, 11)):
    rows = BOTH[np.argsort(PRICE)]
    return [f"{name},mass,price", *(f"{number},{cells(row)}" for number, row in zip(numbers, rows, strict=True))]


@pytest.mark.parametrize("name", ["id", "No.", "Row", "sample_id", "Sample #", "PatientID", "index"])
def test_row_numbers_are_no_input(name, caplog):
    with caplog.at_level(logging.INFO):
        assert read(*numbered(name)).variables == ("mass",)
    assert f"left out {name!r} for only numbering" in caplog.text
    assert read(*numbered(name, [105, 101, 102, 112, 104, 108, 107, 110, 111, 103])).variables == ("mass",)
    assert read(*numbered(name), columns=[name, "mass"]).variables == (name, "mass")
    assert read(*numbered(name), ignore=["mass"]).variables == (name,)


def test_an_input_that_counts_stays_or_is_asked_about():
    for name in ("year", "t", "n", "time step", "x1", "length (m)"):
        assert read(*numbered(name)).variables == (name, "mass")
    assert read(*numbered("ID", range(10, 110, 10))).variables == ("ID", "mass")  # an inner diameter
    for name in ("dose", "number", "sample"):
        assert read(f"{name},mass,price", *(f"{i},{row}" for i, row in enumerate(ROWS))).variables == (name, "mass")
    with pytest.raises(GpbenchError, match="'Probe' counts the rows, which are in the target's order"):
        read(*numbered("Probe"))


@pytest.mark.parametrize(
    ("lines", "cause", "shape"),
    [(["mass,price", *ROWS, SUM], "summed up in row 12", (11, 1)), (numbered("id"), "numbered by 'id'", (10, 2))],
)
def test_a_suite_must_choose(lines, cause, shape):
    with pytest.raises(GpbenchError, match=f"{cause}.*tidy = true.*tidy = false"):
        prepare("t", problem(*lines))
    assert prepare("t", problem(*lines, tidy=True)).table.X.shape == (10, 1)
    assert prepare("t", problem(*lines, tidy=False)).table.X.shape == shape
    assert problem(*lines, tidy=False).flat() == problem(*lines).flat()  # so a stored study goes on


def test_an_empty_column_is_left_out_aloud(caplog):
    lines = ["mass,remarks,price", "1,,2", "3,,5", "4,,9"]
    with caplog.at_level(logging.INFO):
        assert read(*lines, tidy=None).variables == ("mass",)
    assert "left out 'remarks' for being empty" in caplog.text
    with pytest.raises(GpbenchError, match="column 'remarks' has no value"):
        read(*lines, columns=["mass", "remarks"])


def test_formulas_that_were_never_calculated_are_not_left_out_as_empty():
    book = openpyxl.Workbook()
    for row in [["mass", "area", "price"], [1, "=A2^2", 2], [3, "=A3^2", 5], [4, "=A4^2", 9]]:
        book.active.append(row)
    book.save("t.xlsx")
    with pytest.raises(GpbenchError, match=r"column 'area' is empty.*formulas"):
        read_dataset(TableProblem.check({"file": "t.xlsx", "target": "price", "tidy": True}))


def test_a_wrong_target_is_offered_the_header_and_not_the_title():
    with pytest.raises(GpbenchError, match=r"unknown column 'price'.*cost"):
        read("Market survey;;", "mass;cost;remarks", "1;2;", "3;5;late", "4;9;", "6;11;")


def test_a_lone_column_is_not_said_to_have_a_separator(caplog):
    Path("t.csv").write_text("mass\n1\n3\n")
    with caplog.at_level(logging.INFO):
        read_columns(Path("t.csv"), ["mass"], TableFormat())
    assert "Read t.csv (one column): 2 rows" in caplog.text


def test_columns_of_words_are_left_out_aloud(caplog):
    lines = ["name,mass,sex,note,price", "Io,1,F,,2", "51 Peg b,3,F,late,5", "Run 3,4,M,,9"]
    with caplog.at_level(logging.INFO):
        assert read(*lines, tidy=None).variables == ("mass",)
    assert "left out 'name', 'sex', 'note' for holding only words" in caplog.text
    with pytest.raises(GpbenchError, match="row 2, column 'name': 'Io' is no finite number"):
        read(*lines, columns=["name", "mass"])


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["l.5", "2.5", "3,O"], "row 2, column 'a': 'l.5' is no finite"),
        (["5 kg", "6 kg", "8 kg"], "row 2, column 'a': '5 kg' is no finite"),
        (["$5", "$6", "$8"], "'$5' is no finite"),
        (["EUR 5.10", "EUR 6.00", "EUR 8.25"], "'EUR 5.10' is no finite"),
        (["yes", "no", "yse", "no"], "row 4, column 'a': 'yse' is neither yes nor no"),
        (["01/02/2023", "03/02/2023"], "row 2, column 'a': '01/02/2023' may be 2023-02-01 or 2023-01-02"),
        (["13/02/2023", "02/14/2023"], "row 3, column 'a': '02/14/2023' is no date, or is written unlike"),
        (["2023-02-27", "2023-02-30"], "row 3, column 'a': '2023-02-30' is no date"),
        (["2023-02-27", "soon", "2023-03-01"], "row 3, column 'a': 'soon' is no date"),
        (["31.12.67", "31.12.70"], "'31.12.67' is no date"),
        (["2023-02-27T10:00Z", "2023-02-27T11:00"], "lacks a time zone"),
        (["23:40", "23:50", "00:00", "00:10"], "row 4, column 'a': '00:00' seems to lie past midnight"),
    ],
)
def test_a_slip_or_a_doubt_names_its_cell(texts, message):
    with pytest.raises(GpbenchError, match=re.escape(message)):
        read("a;b;price", *(f"{text};{i * i};7" for i, text in enumerate(texts)))


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["2024-03-01", "2024-02-27", "2025-02-27"], [3, 0, 366]),
        (["01.03.2024", "02.03.2024", "1.4.2024"], [0, 1, 31]),
        (["03/01/2024", "03/13/2024"], [0, 12]),
        (["01/03/2024", "13/03/2024"], [0, 12]),
        (["1-Mar-24", "13-Mar-24"], [0, 12]),
        (["March 1, 2024", "April 1, 2024"], [0, 31]),
        (["2024-02", "2024-03"], [0, 29]),
        (["2024-03-01 22:00", "2024-03-02 1:30"], [0, 3.5]),
        (["3/13/2024 11:59 AM", "3/13/2024 12:05 PM"], [0, 6]),
        (["2024-03-31T01:00:00+01:00", "2024-03-31T04:00:00+02:00"], [0, 2]),
        (["8:15", "13:30"], [8.25, 13.5]),
        (["0:00:30", "0:04:00"], [0.5, 4]),
        (["0:58.5", "1:02.25"], [58.5, 62.25]),
        (["TRUE", "false", "True"], [1, 0, 1]),
        (["Yes", "N", "y"], [1, 0, 1]),
        (["FALSCH", "WAHR"], [0, 1]),
    ],
)
def test_dates_times_and_flags_are_numbers(texts, expected):
    assert column(*texts).X.ravel().tolist() == expected


def test_two_words_for_no_are_names():
    lines = [f"{element},{row}" for element, row in zip("FN" * 5, ROWS, strict=True)]
    assert read("element,mass,price", *lines).variables == ("mass",)


def test_a_date_has_no_25th_hour():
    with pytest.raises(GpbenchError, match="past the end of its day"):
        read("when,price", *(f"2031-03-04 {hour}:00,{price}" for hour, price in zip(range(16, 26), PRICE, strict=True)))


def test_runs_that_saw_row_numbers_are_verified_with_their_suite_unchanged():
    problem(*numbered("id"))
    suite = "runs = 1\n[gp]\npopulation = 20\ngenerations = 2\n[methods.A]\n"
    suite += '[problems.p]\nfile = "t.csv"\ntarget = "price"\n'
    Path("s.toml").write_text(suite + "tidy = false\n")
    cli("run", "--suite", "s.toml", "--out", "r.h5", "--jobs", 1)
    Path("s.toml").write_text(suite)
    cli("verify", "r.h5", "--suite", "s.toml", "--rerun", 1)


def test_a_test_file_counts_from_the_training_tables_origin():
    Path("later.csv").write_text("when,price\n2024-05-11,3\n2024-05-12 12:00,4\n")
    lines = ["when,price", "2024-05-01,1", "2024-05-03,2", "2024-05-04,4"]
    assert prepare("t", problem(*lines, test_file="later.csv")).test_table.X.tolist() == [[10], [11.5]]


def test_a_test_file_in_other_units_is_refused():
    lines = ["span,price", "s,EUR", "1,1", "3,2", "4,9"]
    for units in ("ms,EUR", "s,USD"):
        Path("other.csv").write_text(f"span,price\n{units}\n2000,3\n5000,4\n")
        with pytest.raises(GpbenchError, match="but the training table has it in"):
            prepare("t", problem(*lines, test_file="other.csv"))
    assert prepare("t", problem(*lines, test_file="other.csv", tidy=False)).test_table.y.tolist() == [3, 4]
    Path("same.csv").write_text("price,span\nEUR,s\n3,2\n4,5\n")
    assert prepare("t", problem(*lines, test_file="same.csv")).test_table.X.tolist() == [[2], [5]]


def test_a_workbooks_dates_times_and_truth_values():
    rows = [
        ["day", "clock", "lap", "ok", "price"],
        [datetime(2021, 6, 1), time(9, 30), timedelta(hours=3), True, 1],
        [datetime(2021, 6, 4, 6), time(14, 15), timedelta(hours=27), False, 2],
    ]
    assert read_dataset(workbook({"a": rows})).dataset.X.tolist() == [[0, 9.5, 3, 1], [3.25, 14.25, 27, 0]]


def test_a_hidden_sheet_is_read_only_on_request():
    spec = workbook({"draft": [["a", "price"], [1, 9]], "final": [["a", "price"], [1, 4]]}, hidden=["draft"])
    for settings, price in [({"tidy": True}, 4), ({"tidy": False}, 9), ({"sheet": "Draft"}, 9)]:
        assert read_dataset(spec.model_copy(update=settings)).dataset.y.tolist() == [price]
    with pytest.raises(GpbenchError, match="first sheet, 'draft', is hidden"):
        read_dataset(spec)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('<c r="B2"', '<c r="XFD1048576"'),  # calamine aborts
        ('<c r="B2"', '<c r="ZZZZZZZZ99999999999"'),
        ('<c r="B2" t="n"><v>4', '<c r="B2" t="s"><v>400'),
        ("</sheetData>", ""),
    ],
)
def test_a_damaged_workbook_is_refused_in_one_line(old, new, capfd):
    spec = workbook({"a": [["a", "price"], [1, 4]]})
    with zipfile.ZipFile("t.xlsx") as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile("t.xlsx", "w") as archive:
        for name, text in parts.items():
            archive.writestr(name, text.replace(old, new))
    with pytest.raises(GpbenchError, match="no readable xlsx workbook"):
        read_dataset(spec)
    assert not capfd.readouterr().err
