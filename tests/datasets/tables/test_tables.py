import gzip
import io
import logging
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from gpbench import GpbenchError
from gpbench.datasets.definitions import TableFormat, TableProblem
from gpbench.datasets.problem import prepare
from gpbench.datasets.tables import cells
from gpbench.datasets.tables.reader import read_columns, read_dataset

CLEAN = "größe,b,flow\n1.5,-2,1234.5\n0.25,4e-3,6\n7,8.125,-9.75\n0.1,0.2,0.30000000000000004\n"
EXPECTED = [[1.5, -2, 1234.5], [0.25, 4e-3, 6], [7, 8.125, -9.75], [0.1, 0.2, 0.1 + 0.2]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


def quoted(text, separator):
    return "".join(",".join(f'"{cell}"' for cell in line.split(separator)) + "\n" for line in text.splitlines())


def labelled(text, header, labels, separator=","):
    first, *lines = text.splitlines()
    return "\n".join([header + first, *(f"{a}{separator}{b}" for a, b in zip(labels, lines, strict=True))])


def read(content, name="t.csv", **settings):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_dataset(TableProblem.check({"file": name, "target": "Flow"} | settings)).dataset


def check(data):
    assert data.variables == ("größe", "b")
    assert np.column_stack([data.X, data.y]).tolist() == EXPECTED


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": "  " + CLEAN.replace(",", "   "),
    "savetxt": "# " + CLEAN.replace(",", " "),
    "padded": CLEAN.replace(",", " , "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "quoted decimal commas": quoted(GERMAN, ";"),
    "thousands": quoted(CLEAN, ",").replace("1234", "1,234"),
    "german thousands": GERMAN.replace("1234", "1.234"),
    "typographic minus": CLEAN.replace("-2", "−2"),
    "bom": "\ufeff" + CLEAN,
    "cp1252": GERMAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "old mac": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "title": "Flow of pump 3, March\nExported 2024-03-01\n\n" + CLEAN,
    "padded title": "Flow;;\n;;\n" + GERMAN,
    "title as wide as the table": "Pump flow 2024\n" + CLEAN.replace(",", " "),
    "sep line": "sep=;\n" + GERMAN,
    "units": CLEAN.replace("flow\n", "flow\nm,1,l/s\n"),
    "no units": CLEAN.replace("flow\n", "flow\n-,-,-\n"),
    "units and a rule": CLEAN.replace("flow\n", "flow\n%,-,l/s\n---,---,---\n").replace(",", " "),
    "comments": CLEAN.replace("\n", "\n# flow, checked; 2 times\n"),
    "comments as wide as the table": CLEAN.replace(",", " ").replace("5\n", "5\n% flow in litres\n"),
    "pages of comments": "# setting: on\n" * 300 + GERMAN,
    "savetxt under a title": "Pump flow\n# " + CLEAN.replace(",", " "),
    "comments after all rows": CLEAN.replace(",", " ").replace("\n", " # ok\n").replace(" # ok", "", 1),
    "a row commented out": CLEAN.replace("7,8", "#3,4,5\n7,8"),
    "a comment after a row": CLEAN.replace(",", " ").replace(" 6", " 6 # again"),
    "fortran": CLEAN.replace("4e-3", "0.4D-02").replace("1234.5", "1.2345d3"),
    "header behind #": "#" + CLEAN,
    "header behind %": "% made today\n%" + CLEAN.replace(",", " "),
    "header behind # and a tab": "#\t" + CLEAN.replace(",", "\t"),
    "write.table": labelled(CLEAN.replace(",", " "), "", ['"7"', '"2"', '"9"', '"4"'], " "),
    "write.table with a title": "Measured flow\n" + labelled(CLEAN.replace(",", "\t"), "", "pqrs", "\t"),
    "write.csv": labelled(CLEAN, '"",', "1234"),
    "pandas, saved twice": labelled(CLEAN, "Unnamed: 0,", "0123"),
}


@pytest.mark.parametrize("form", FORMS)
def test_a_file_as_people_save_it_equals_the_clean_one(form):
    check(read(FORMS[form]))


def test_gzip_and_xlsx(caplog):
    check(read(gzip.compress(CLEAN.encode()), "t.csv.gz"))
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes"])
    sheet = workbook.create_sheet("Data")
    for row in [["Pump trials"], [], ["größe", "b", "flow"], *EXPECTED]:
        sheet.append(row)
    workbook.save("book.xlsx")
    with caplog.at_level(logging.INFO):
        data = read(Path("book.xlsx").read_bytes(), "book.xlsx", sheet="data")
    np.testing.assert_allclose(np.column_stack([data.X, data.y]), EXPECTED, rtol=1e-15)
    assert "sheet 'Data'): 4 rows; header in row 3" in caplog.text
    with pytest.raises(GpbenchError, match="this is sheet 'Sheet'; set sheet to read 'Data'"):
        read(Path("book.xlsx").read_bytes(), "book.xlsx")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("8.125", ""), "row 4, column 'b' has no value.*drop_incomplete"),
        (CLEAN.replace("8.125", "NaN"), "row 4, column 'b' has no value"),
        (CLEAN.replace("8.125", "red"), "row 4, column 'b': 'red' is no finite number.*ignore"),
        (CLEAN.replace("8.125", "inf"), "'inf' is no finite number"),
        (CLEAN.replace("8.125", "8_125"), "'8_125' is no finite number"),
        (CLEAN.replace("8.125,", ""), "row 4 has 2 cells"),
        (CLEAN.replace("8.125", "8,125"), "row 4 has 4 cells"),
        (CLEAN.replace("größe", "b"), "names columns 1 and 2 'b'"),
        (CLEAN.replace("größe", ""), "column 1 has no name"),
        (labelled(CLEAN, "Unnamed: 0,", "5926"), "Unnamed: 0 has no name"),
        (CLEAN.replace("0.25", "#DIV/0!"), "row 3, column 'größe' has no value"),
        (CLEAN.replace("0.25", "#WERT!"), "row 3, column 'größe' has no value"),
        (CLEAN.replace("0.25", "#####"), "'#####' is no finite number"),
        (CLEAN.replace("1.5,-2,1234.5", "NA,NA,NA"), "row 2, column 'größe' has no value"),
        (CLEAN.replace("1.5,-2", "low,low"), "row 2, column 'größe': 'low'"),
        ("a,flow\n5%,1\n6,2\n", "row 3, column 'a': '6' lacks the %"),
        ("a,flow\n4,2,5\n9,3,5\n", "header in row 1 has 2 names, but the rows have 3"),
        ("wind speed flow\n1 2\n3 4\n", "header in row 1 has 3 names.*in quotes"),
        ("a b flow\n# flow in litres\n1 2 3\n4 5 6\n", "rows 1 and 2 could each be the header"),
        (CLEAN + CLEAN, "row 6, column 'größe'"),
        (CLEAN.replace("flow", "flows"), "did you mean 'flows'"),
        (CLEAN.partition("\n")[2], "no header row"),
        (GERMAN.replace("0,25", "0.25"), "row 3, column 'größe': '0.25' does not go with"),
        ("a;flow\n1,234;2\n5,678;3\n", "'1,234' may have decimals or thousands"),
        ('a,flow,note\n1,2,\n3,4,"5 inch\n5,6,\n7,8,\n', "row 3: a cell runs on to row 5"),
        ('a\tnote\tflow\n1\t"\t2\n3\t"\t4\n5\tx\t6\n', "row 2: a cell runs on to row 3"),
        ("a,flow\n1,2\na,flow\n3,4\n5,6\n", "row 2 is data, but row 3 is a header"),
        ("a,flow\n", "no rows"),
        ("\n\n", "empty"),
        ("flow\n1\n2\n", "no column besides"),
        (bytes(range(256)), "not text"),
        pytest.param("a," * 20_000 + "flow\n", "10,000 columns", id="wide"),
    ],
)
def test_a_fault_is_named_with_its_place(content, message):
    with pytest.raises(GpbenchError, match=f"^t.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("name", "content"),
    [("t.xlsx", b"PK"), ("t.csv.gz", b"text"), ("t.csv.gz", gzip.compress(CLEAN.encode(), mtime=0)[:30])],
)
def test_damaged_archives(name, content):
    with pytest.raises(GpbenchError, match="read"):
        read(content, name)


def test_the_size_limit_holds_after_unpacking(monkeypatch):
    monkeypatch.setattr(cells, "TEXT_LIMIT", 1 << 20)
    with pytest.raises(GpbenchError, match="limit of 1 MiB"):
        read(gzip.compress(b"1,2\n" * 10**6), "t.csv.gz")


def test_settings_choose_columns_and_drop_rows_aloud(caplog):
    content = "id,a,b,flow\nx,1,,3\ny,4,5,6\nz,7,8,9\n"
    assert read(content, columns=["A"]).X.tolist() == [[1], [4], [7]]
    with caplog.at_level(logging.INFO):
        assert read(content, ignore=["id"], drop_incomplete=True).y.tolist() == [6, 9]
    assert "dropped 1 incomplete (the first is row 2, column 'b')" in caplog.text
    assert read("a;flow\n1,234;2\n5,678;3\n", decimal=",").X.tolist() == [[1.234], [5.678]]


@pytest.mark.parametrize("name", ["Δp", "Sensor 1", "two\nlines"])
def test_names_survive(name):
    data = read(f'"{name}"\tid\tflow\n' + "".join(f"{i}\tRun {i}\t{i}.5\n" for i in range(6)), ignore=["id"])
    assert (data.variables, len(data.y)) == ((name.replace("\n", " "),), 6)


def test_columns_for_predicting():
    Path("t.csv").write_text("T\n1,5\n2,25\n")
    assert read_columns(Path("t.csv"), ["t"], TableFormat()).numbers.tolist() == [[1.5], [2.25]]
    with pytest.raises(GpbenchError, match="no column 't'"):
        read_columns(Path("t.csv"), ["T", "t"], TableFormat())


def test_splitting_by_order_and_by_file():
    Path("t.csv").write_text(CLEAN)
    Path("other.csv").write_text("flow;note;B;größe\n1;a;2;3\n4;b;5;6\n")
    table = {"file": "t.csv", "target": "flow"}
    ordered = prepare("t", TableProblem.check(table | {"split": "order", "test_fraction": 0.5})).sets(0, 0)
    assert ordered["train"].y.tolist() == [1234.5, 6]
    apart = prepare("t", TableProblem.check(table | {"test_file": "other.csv"})).sets(0, 0)
    assert (len(apart["train"].y), apart["test"].X.tolist()) == (4, [[3, 2], [6, 5]])


def test_a_name_with_a_comma_and_pandas_numbered_columns():
    assert read('"len, m",b,flow\n1,2,3\n4,5,6\n', ignore=["len", "m"]).variables == ("b",)
    assert read("0,1,2\n5,6,7\n8,9,10\n", target="2").y.tolist() == [7, 10]


def test_names_that_exist_are_not_joined_into_another():
    assert read('a,b,"a, b",flow\n1,2,3,4\n5,6,7,8\n', columns=["a", "b"]).variables == ("a", "b")


def test_a_name_with_a_comma_among_others():
    assert read('"len, m",b,c,flow\n1,2,3,4\n4,5,6,7\n', ignore=["b", "len", "m"]).variables == ("c",)


@pytest.mark.parametrize(
    "content",
    [
        "air speed  load (kg)  flow\n1 2 3\n4 5 6\n",
        "# air speed  load (kg)  flow\n1 2 3\n4 5 6\n",
        "air speed load (kg) flow\n        1         2    3\n        4         5    6\n",
        "air speed load (kg) flow\n1         2         3\n4         5         6\n",
    ],
)
def test_names_with_spaces_in_spaced_text(content):
    data = read(content)
    assert (data.variables, data.X.tolist()) == (("air speed", "load (kg)"), [[1, 2], [4, 5]])


def test_a_unit_is_not_taken_for_the_name_that_it_spells():
    assert read("t,s\ns,m\n1,2\n3,4\n", target="s").y.tolist() == [2, 4]
    assert read("in,in,y\na,b,y\n1,2,3\n4,5,6\n", target="y").variables == ("a", "b")
    with pytest.raises(GpbenchError, match="rows 1 and 2 could each be the header"):
        read("t s\ns m\n1 2\n3 4\n", target="s")


def test_labels_and_names_that_look_like_comments():
    assert read("id,a,flow\n#1,1,2\n# note\n#2,3,4\nx,5,6\n", ignore=["id"]).y.tolist() == [2, 4, 6]
    assert read("%RH,flow\n1,2\n3,4\n").variables == ("%RH",)
    assert read("#a,b,flow\n1,2,3\n4,5,6\n", ignore=["#a"]).variables == ("b",)
    for name in ("Unnamed: 0", "column 1"):
        check(read(labelled(CLEAN, "Unnamed: 0,", "5926"), ignore=[name]))


def test_percentages_are_exact_hundredths(caplog):
    with caplog.at_level(logging.INFO):
        assert read("a;flow\n1,1 %;1\n0;2\n-57%;3\n").X.tolist() == [[0.011], [0], [-0.57]]
    assert "1,1 % in 'a' is 0.011" in caplog.text


def test_a_workbooks_numbers_are_never_parsed_as_text():
    workbook = openpyxl.Workbook()
    for row in [["a", "flow"], [2.625, "0,5"], ["3.500", 7.25]]:
        workbook.active.append(row)
    workbook.save("book.xlsx")
    data = read(Path("book.xlsx").read_bytes(), "book.xlsx")
    assert (data.X.tolist(), data.y.tolist()) == ([[2.625], [3500]], [0.5, 7.25])


def test_parquet_and_standard_input(monkeypatch):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame([*EXPECTED, [1, None, 2]], columns=["größe", "b", "flow"], index=[5, 3, 8, 1, 0])
    for saved in (frame, frame.set_index("größe")):
        check(read(saved.to_parquet(), "t.parquet", drop_incomplete=True))
    with pytest.raises(GpbenchError, match="no readable Parquet"):
        read(CLEAN, "t.parquet")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(GERMAN.encode("utf-16"))))
    check(read("", "-"))


def test_an_encoding_is_announced_or_given(caplog):
    content = "ύψος,flow\n1,2\n3,4\n".encode("cp1253")
    with caplog.at_level(logging.INFO):
        assert read(content, encoding="windows-1253").variables == ("ύψος",)
        assert "not Unicode" not in caplog.text
        read(content)
    assert "not Unicode, so taken as cp1252" in caplog.text
    for encoding, message in [("utf-8", "not utf-8 text"), ("greekish", "unknown encoding"), ("hex", "unknown")]:
        with pytest.raises(GpbenchError, match=message):
            read(content, encoding=encoding)
    table = {"file": "t.csv", "target": "flow"}
    assert TableProblem.check(table | {"encoding": "cp1253"}).flat() == TableProblem.check(table).flat()


def test_the_whole_table_and_then_the_training_table_settle_the_decimal_mark():
    Path("t.tsv").write_text("a\tflow\n3.250\t0,5\n800\t1,5\n")
    assert read_columns(Path("t.tsv"), ["a"], TableFormat()).numbers.tolist() == [[3250], [800]]
    problem = TableProblem.check({"file": "t.tsv", "target": "flow", "test_file": "new.txt"})
    for text, expected in [("a\tflow\n4.125\t2\n", 4125), ("a\tflow\n4.125\t2.5\n", 4.125)]:
        Path("new.txt").write_text(text)
        assert prepare("t", problem).sets(0, 0)["test"].X.tolist() == [[expected]]
    Path("new.txt").write_text("a,flow\n4.125,2\n")
    with pytest.raises(GpbenchError, match="may have decimals or thousands"):
        prepare("t", problem)
    with pytest.raises(GpbenchError, match="may have decimals or thousands"):
        read('pair,a,flow\n"1,5",1.250,2\n"2,7",3.125,4\n', ignore=["pair"])
