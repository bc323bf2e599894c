"""Distributions, noise, irrelevant variables and grids of problems."""

import csv
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from conftest import cli
from scipy import stats

import gpbench
from gpbench import GpbenchError, load_suite, read_results
from gpbench.datasets.catalog.overview import facts
from gpbench.datasets.catalog.problems import catalog
from gpbench.datasets.problem import prepare
from gpbench.datasets.sample import digest

METHOD = "runs = 1\n[methods.A]\npopulation = 12\ngenerations = 1\n"
LAW = '[problems.law]\nformula = "5 + a * b"\nvariables = ["a", "b"]\ntest = { points = 9, range = [1, 2] }\n'
PLAIN = LAW + "train = { points = 40, range = [1, 2] }\n"
TABLE = '[problems.t]\nfile = "t.csv"\ntarget = "y"\n'


def load(text):
    Path("t.csv").write_text("u,y\n" + "".join(f"{i},{5000 + 2 * i}\n" for i in range(2000)))
    Path("s.toml").write_text(METHOD + text)
    return load_suite("s.toml")


def problems(text):
    return {name: prepare(name, definition) for name, definition in load(text).problems.items()}


def sets(text, run=0):
    [problem] = problems(text).values()
    return problem.sets(0, run)


def test_log_uniform_integer_and_signed_ranges():
    ranges = 'range = { a = [1e-30, 1e-20], b = [-1, 3] }, distribution = { a = "log", b = "integer" }'
    a, b = sets(LAW + f'train = {{ points = 4000, {ranges}, signed = ["a"] }}')["train"].X.T
    for side in (a[a > 0], -a[a < 0]):
        assert len(side) == pytest.approx(2000, rel=0.06)
        assert stats.kstest(np.log10(side), "uniform", (-30, 10)).pvalue > 0.01
    values, counts = np.unique(b, return_counts=True)
    assert values.tolist() == [-1, 0, 1, 2, 3]
    assert stats.chisquare(counts).pvalue > 0.01


def test_changing_the_points_of_a_sample_keeps_its_distribution():
    rows = sets('[problems."srsd:I.25.13"]\ntrain.points = 300')["train"]
    assert len(rows.y) == 300
    assert rows.X[:, 0].min() < 0 < np.median(rows.X[:, 1]) < 2e-4


def test_irrelevant_variables_look_real_and_change_nothing_else():
    text = LAW.replace('"b"]', '"b", "Extra1"]') + "train = { points = 900, range = { a = [1, 2], '*' = [7, 8] } }\n"
    plain, wide = sets(text + "noise = 0.1"), sets(text + "noise = 0.1\nirrelevant = 4")
    assert wide["test"].variables == ("a", "b", "Extra1", "extra2", "extra3", "extra4", "extra5")
    for name, rows in plain.items():
        assert digest(wide[name].X[:, :3], wide[name].y) == digest(rows.X, rows.y)
    inputs = wide["train"].X
    assert np.floor(inputs).max(axis=0).tolist() == [1, 7, 7, 1, 7, 7, 1]
    assert np.abs(np.corrcoef(inputs.T) - np.eye(7)).max() < 0.12


def test_redraw_keeps_the_usable_part_of_a_range():
    text = LAW.replace("5 + a * b", "sqrt(a) * exp(b)") + "train = { points = 500, range = [-900, 900] }\n"
    rows = sets(text + "redraw = true")["train"]
    assert rows.X.shape == (500, 2)
    assert rows.y.max() <= 1e150
    assert stats.kstest(rows.X[:, 0], "uniform", (0, 900)).pvalue > 0.01
    np.testing.assert_allclose(rows.y, np.sqrt(rows.X[:, 0]) * np.exp(rows.X[:, 1]), atol=1e-300)


@pytest.mark.parametrize("text", [PLAIN + "train_rows = 1600\n", TABLE], ids=["formula", "table"])
@pytest.mark.parametrize(("scale", "size"), [("rms", lambda y: np.sqrt(np.mean(y**2))), ("deviation", np.std)])
def test_noise_has_its_scale_and_spares_the_test_rows(text, scale, size):
    clean, noisy = sets(text), sets(text + f'noise = 0.01\nnoise_scale = "{scale}"')
    assert np.std(noisy["train"].y - clean["train"].y) == pytest.approx(0.01 * size(clean["train"].y), rel=0.06)
    assert digest(noisy["train"].X, *noisy["test"][:2]) == digest(clean["train"].X, *clean["test"][:2])


@pytest.mark.parametrize(
    "text", [PLAIN + "irrelevant = 1\n", TABLE, '[problems."srsd:B4"]\nirrelevant = 4\n'], ids=["law", "table", "srsd"]
)
def test_a_grids_points_meet_the_same_inputs(text):
    base = sets(text, run=3)
    points = problems(text + "[data]\ngrid = { noise = [0, 0.5], train_rows = [7, 1500] }")
    assert [name.split("-", 1)[1] for name in points] == ["0-7", "0-1500", "0.5-7", "0.5-1500"]
    few, many, noisy_few, noisy_many = drawn = [problem.sets(0, 3) for problem in points.values()]
    assert [len(point["train"].y) for point in drawn] == [7, 1500, 7, 1500]
    assert {digest(point["train"].X[:7], *point["test"][:2]) for point in (base, *drawn)} == {
        digest(few["train"].X, *few["test"][:2])
    }
    assert digest(many["train"].X) == digest(noisy_many["train"].X)
    assert (few["train"].y != noisy_few["train"].y).all()


def test_a_problems_own_keys_come_before_those_of_data():
    suite = load(
        "[data]\ngrid = { Noise = [0, 0.1], irrelevant = [2] }\n[problems]\nyacht = {}\nnguyen1.noise = 0.3\n"
        'nguyen2.grid = "none"\nnguyen3.grid.noise = [0.2]'
    )
    assert {name: problem.noise for name, problem in suite.problems.items()} == {
        "yacht-0": 0,
        "yacht-0.1": 0.1,
        "nguyen1-2": 0.3,
        "nguyen2": 0,
        "nguyen3-0.2-2": 0.2,
    }


def test_patterns_and_groups_in_a_suite():
    suite = load('[problems]\n"STROGATZ:lv1".noise = 0.2\n"strogatz:lv?".noise = 0.1\n"srsd:Easy" = {}')
    assert [(name, p.noise) for name, p in suite.problems.items()][:2] == [("strogatz:lv1", 0.2), ("strogatz:lv2", 0.1)]
    assert len(suite.problems) == 32
    Path("s.toml").write_text('extends = "srbench-truth"\ninherit_problems = ["strogatz:vdp*"]\ndata.grid = "none"')
    assert list(load_suite("s.toml").problems) == ["strogatz:vdp1", "strogatz:vdp2"]


def test_choosing_problems_by_base_name_group_or_pattern():
    suite = load_suite("srbench-truth")
    for name, count in {"feynman:i.6.2": 4, "feynman:I.6.2-0": 1, "strogatz:*": 56, "*-0": 130, "*:lv?": 8}.items():
        chosen = suite.narrowed([name], None)
        assert len(chosen.problems) == len(chosen.problem_grids) == count
    with pytest.raises(GpbenchError, match="unknown problem 'srsd:\\*'"):
        suite.narrowed(["srsd:*"], None)
    srsd = load_suite("srsd")
    assert [len(srsd.narrowed([f"srsd:{level}"], None).problems) for level in ("easy", "medium", "hard")] == [
        30,
        40,
        50,
    ]


def test_srbench_truth_has_the_published_problems_and_protocol(mirror):
    [path] = mirror.glob("*/cavalab/srbench/*/docs/csv/groundtruth.csv")
    published = {row["dataset"] for row in csv.DictReader(path.read_text().splitlines())}
    suite = load_suite("srbench-truth")
    ours = {(catalog()[point.grid].srbench_name, point.values["noise"]) for point in suite.problem_grids.values()}
    assert ours == set(product(published, [0, 0.001, 0.01, 0.1]))
    for name, rows in {"feynman:I.6.2-0.1": 10000, "strogatz:lv1-0.1": 300}.items():
        assert len(prepare(name, suite.problems[name]).sets(0, 0)["train"].y) == rows
        assert suite.problems[name].noise_scale == "rms"


def test_every_srsd_problem_suits_a_search():
    suite = load_suite("srsd")
    for name, definition in suite.problems.items():
        for rows in prepare(name, definition).sets(0, 1).values():
            assert len(rows.y) == 1000
            suite.methods["GP"].check_data(rows.X, rows.y, rows.variables)


def test_the_new_samples_have_fixed_bits():
    text = '[problems."srsd:B7"]\nirrelevant = 2\nnoise = 0.1\nnoise_scale = "rms"\n'
    assert digest(*sets(text)["train"][:2])[:16] == "978661871d78fa09"


def test_a_study_keeps_its_grids_and_takes_a_truth_later():
    text = '[data]\ngrid.noise = [0, 0.1]\n[problems."srsd:I.12.1"]\nirrelevant = 1\n' + TABLE
    load(text)
    gpbench.run("s.toml", problems=["srsd:*"], out="r.h5", jobs=1)
    gpbench.run("s.toml", problems=["t"], out="r.h5", jobs=1)
    assert problems(text + 'truth = "5000 + 2 * u"')["t-0"].truth == "5000 + 2 * u"
    gpbench.run(load_suite("s.toml", runs=2), out="r.h5", jobs=1)
    table = read_results("r.h5").query("run == 0")[["problem", "base_problem", "noise", "difficulty"]]
    assert sorted(table.fillna("").values.tolist()) == [
        ["srsd:I.12.1-0", "srsd:I.12.1", 0, "easy"],
        ["srsd:I.12.1-0.1", "srsd:I.12.1", 0.1, "easy"],
        ["t-0", "t", 0, ""],
        ["t-0.1", "t", 0.1, ""],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LAW + 'train = { points = 5, range = [0, 1], distribution = "log" }', "a is log-uniform, so start above 0"),
        (LAW + 'train = { points = 5, range = [0, 1.5], distribution = "integer" }', "give whole numbers"),
        (LAW + 'train = { points = 5, range = [1, 2], distribution = "normal" }', "unknown distribution"),
        (LAW + 'train = { points = 5, range = [1, 2], signed = ["c"] }', "variable in train.signed 'c'"),
        (LAW + "train = { step = 1, range = [1, 2], signed = true }", "a grid is not random"),
        (LAW + "train = { step = 1, range = [1, 2] }\ntrain_rows = 3", "train_rows needs random points"),
        (PLAIN + "train_rows = 1e9", "past the limit"),
        (PLAIN + "train_rows = 31\nfolds = 4", "left for training are 30"),
        (PLAIN.replace("5 + a", "log(-a)") + "redraw = true", "finite at under 1 in 1000"),
        (TABLE + "train_rows = 1601", "left for training are 1,600"),
        (TABLE + "train_rows = 11\nmax_train_rows = 10", "max_train_rows is 10"),
        (TABLE + 'truth = "2 * w"', "problems.t.truth: .*unknown variable 'w'"),
        (PLAIN + "grid.noise = 0.1", r"problems.law.grid: give each setting a list, as in \{ noise"),
        (PLAIN + "grid.noise = [0.1, 0.1]", "'law-0.1' stands twice"),
        (PLAIN + "[data]\ngrid.nois = [0.1]", "data: unknown key 'nois'; did you mean 'noise'"),
        (PLAIN + "[data]\ngrid = 3", "data.grid: give each"),
        ('[problems."feynmann:*"]', "unknown dataset"),
    ],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(GpbenchError, match=message):
        problems(text)


def test_listing_a_family():
    assert cli("datasets", "list", "srsd:easy").stdout.count("generated") == 30
    assert "q log-uniform in ±[1e-05, 0.001]" in dict(facts("srsd:I.25.13"))["Train"]
