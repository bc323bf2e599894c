"""Another paper's table, saved as users save tables."""

from pathlib import Path

import pytest

from gpbench import GpbenchError, load_suite

SUITE = "[methods.GP]\n[problems.nguyen1]\n[published.'Kim 2024']\nfile = 'kim.csv'\n"
RIGHT = {("p1", "A"): 0.5, ("p1", "B"): 0.25, ("p2", "A"): 0.75}


def read(text, keys=""):
    Path("kim.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    Path("s.toml").write_text(SUITE + keys)
    return load_suite("s.toml").published["Kim 2024"].scores


@pytest.mark.parametrize(
    "text",
    [
        "problem,method,test_r2\np1,A,0.5\np1,B,0.25\np2,A,0.75\np2,B,\n",
        "Table 3: results\r\n\r\nDataset;Algorithm;Test R²;Note\r\np1;A;0,5;x\r\n;B;0,25;\r\np2;a;0,75;\r\n",
        "Algorithm\tData set\tR^2\nA\tp1\t50%\nB\tp1\t25%\nA\tp2\t75%\nB\tp2\tn/a\n".encode("utf-16"),
        "# by hand\n,dataset,algorithm,r2_test\n0,p1,*A,0.5 ± 0.1\n1,p1,B,0.25 (0.02)\n2,p2,*A,0.75 +/- 0.1\n",
        "| Problem | Method | R2 |\n|---|---|--:|\n| p1 | A | **0.5** |\n| p1 | B | 0.25 |\n| p2 | A | 0.75 |\n",
    ],
)
def test_a_row_for_each_problem_and_method(text):
    assert {score[:2]: score.value for score in read(text)} == RIGHT
    assert {(score.noise, score.measure) for score in read(text)} == {(0, "test_r2")}


@pytest.mark.parametrize(
    "text",
    [
        "Problem,A,B\np1,0.5,0.25\np2,0.75,–\n",
        "Method,p1,p2\nA,0.5,0.75\nB,0.25\n",
        "Results,,\n,A,B\np1,0.5,0.25\np2,0.75,\nBest in bold.,,\n",
        "Name;A;B\np1;0,5 ± 0,1;0,25 ± 0,1\np2;0,75 ± 0,1;-\n",
    ],
)
def test_a_column_for_each_method_or_problem(text):
    assert {score[:2]: score.value for score in read(text, "measure = 'R2'")} == RIGHT


@pytest.mark.parametrize(
    ("heading", "cells", "rates"),
    [
        ("recovered", ("0.8", "1"), [0.8, 1]),
        ("recovered", ("80", "1"), [0.8, 0.01]),
        ("Solution rate (%)", ("0.5", "1"), [0.005, 0.01]),
        ("Solution rate (%)", ("80%", "1"), [0.8, 0.01]),
        ("recovery rate", ("8/10", "30 / 30"), [0.8, 1]),
    ],
)
def test_rates_are_shares_percentages_or_counts(heading, cells, rates):
    scores = read(f"problem,method,noise,{heading}\np,A,0,{cells[0]}\np,A,1%,{cells[1]}\n")
    assert [(score.noise, score.value) for score in scores] == list(zip([0, 0.01], rates, strict=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("problem,A,B\np,1,1\n", "set measure"),
        ("problem,method,speed\np,A,1\n", "no column is a measure"),
        ("problem,method,r2\n", "no results"),
        ("a,b,c\n1,2,3\n", "called problem or method"),
        ("problem,method,r2\np,A,good\n", "row 2, column 'r2': 'good' is no finite number"),
        ("problem,method,r2\np,A,(0.5)\n", "no finite number"),
        ("problem,method,r2\np,A,93.4\n", "above 1"),
        ("problem,method,size\np,A,-3\n", "below 0"),
        ("problem,method,recovered\np,A,120\n", "no rate"),
        ("problem,method,r2\np,A,0.5\np,A,0.6\n", "row 3.*stands twice"),
        ("problem,method,r2\n,A,0.5\n", "row 2 names no problem"),
        ("problem,method,r2\np,A,0,5\nq,A,0.5\n", "row 2 has more cells"),
        ("problem,method,r2,test_r2\np,A,0.5,0.6\n", "both"),
    ],
)
def test_a_faulty_table_is_refused_with_its_place(text, message):
    with pytest.raises(GpbenchError, match=f"published.Kim 2024: kim.csv: .*{message}"):
        read(text)


@pytest.mark.parametrize("level", ["n/a", "low", "-0.1"])
def test_a_bad_level_of_noise_is_not_blamed_on_the_score(level):
    with pytest.raises(GpbenchError, match=f"row 2: the noise '{level}' is no level"):
        read(f"problem,method,noise,r2\np1,A,{level},0.5\n")
