from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest
from conftest import cli

from gpbench import load_dataset, load_suite
from gpbench.datasets.catalog.problems import catalog, problem_table, references
from gpbench.datasets.catalog.published import read_source
from gpbench.datasets.definitions import read_definition
from gpbench.datasets.problem import prepare
from gpbench.datasets.sample import digest

# Rows, features, and the target's mean and standard deviation, computed independently from the same files.
FACTS = {
    "tower": (4999, 25, 342.118724, 87.759982),
    "bodyfat": (252, 14, 19.150794, 8.352119),
    "calhouse": (20640, 8, 2.068558, 1.153928),
    "bsthouse": (506, 13, 22.532806, 9.188012),
    "concrete": (1030, 8, 35.817961, 16.697630),
    "dowchem": (1066, 57, 2.988274, 0.350490),
    "parkinsons": (5875, 18, 29.018942, 10.699373),
    "yacht": (308, 6, 10.495357, 15.135859),
    "energy": (768, 8, 22.307201, 10.083624),
    "winered": (1599, 11, 5.636023, 0.807317),
}
SYNTHETIC = [name for name, entry in catalog().items() if not entry.sources and ":" not in name]


def problem(name):
    return prepare(name, read_definition(problem_table(name)))


@pytest.mark.parametrize("name", FACTS)
def test_both_sources_give_the_published_data(name, mirror):
    entry, (rows, features, mean, deviation) = catalog()[name], FACTS[name]
    main = load_dataset(name)
    paths = [mirror / "".join(urlsplit(file.urls[0])[1:3]) for file in entry.sources[1].files]
    fallback = read_source(entry, entry.sources[1], paths)
    for data in (main, fallback):
        assert data.X.shape == (rows, features) == (entry.rows, entry.feature_count)
        assert (data.y.mean(), data.y.std()) == pytest.approx((mean, deviation), abs=1e-6)
    np.testing.assert_allclose(fallback.X, main.X, rtol=1e-7)
    assert (digest(*fallback[:2]) == digest(*main[:2])) == (not entry.sources[1].note)


def test_splits(mirror):
    tower = problem("tower").sets(0, 1)
    assert (tower["train"].y.mean(), tower["test"].y.mean()) == pytest.approx((341.305412, 345.371158))
    yacht = problem("yacht")
    first, second = yacht.sets(0, 0), yacht.sets(0, 1)
    assert (len(first["train"].y), len(first["test"].y)) == (246, 62)
    assert sorted([*first["train"].y, *first["test"].y]) == sorted(yacht.table.y)
    assert first["test"].y.tolist() != second["test"].y.tolist()
    np.testing.assert_allclose(
        load_dataset("calhouse").X[0], [8.3252, 41, 6.984127, 1.02381, 322, 2.555556, 37.88, -122.23], rtol=1e-6
    )


def test_pmlb(mirror):
    for name in [*load_suite("srbench2025").problems, "pmlb:strogatz_shearflow1"]:
        data, entry = load_dataset(name), catalog()[name]
        assert data.X.shape == (entry.rows, entry.feature_count)
        assert "target" not in data.variables


def test_every_entry_has_a_citation_and_every_synthetic_one_has_finite_data():
    assert {entry.citation for entry in catalog().values()} <= references().keys()
    suite = load_suite("classic")
    assert set(SYNTHETIC) == {*suite.problems, *load_suite("cec2015").problems}
    for name, definition in suite.problems.items():
        assert all(np.ptp(rows.y) > 0 for rows in prepare(name, definition).sets(0, 0).values())


@pytest.mark.parametrize(
    ("name", "train", "test"),
    [
        ("keijzer3", 61, 6001),
        ("keijzer4", 201, 201),
        ("keijzer7", 100, 991),
        ("keijzer10", 100, 101**2),
        ("vladislavleva3", 600, 221 * 23),
        ("vladislavleva5", 300, 15 * 12 * 15),
        ("vladislavleva8", 50, 34**2),
        ("pagie1", 676, 1000),
    ],
)
def test_grids_have_their_published_sizes(name, train, test):
    sets = problem(name).sets(0, 0)
    assert [len(np.unique(sets[split].X, axis=0)) for split in ("train", "test")] == [train, test]


def test_noise_is_on_the_training_targets_alone():
    clean = problem("keijzer5")
    noisy = prepare("keijzer5", clean.definition.model_copy(update={"noise": 0.2})).sets(0, 0)
    clean = clean.sets(0, 0)
    assert np.std(noisy["train"].y - clean["train"].y) / clean["train"].y.std() == pytest.approx(0.2, rel=0.1)
    np.testing.assert_array_equal(noisy["test"].y, clean["test"].y)


def test_generate_writes_a_studys_first_sets_exactly():
    cli("datasets", "generate", "F3-20", "--seed", 4, "--out", "sets")
    for split, rows in problem("f3-20").sets(4, 0).items():
        np.testing.assert_array_equal(
            np.loadtxt(f"sets/{split}.csv", delimiter=",", skiprows=1), np.column_stack(rows[:2])
        )
        low, high = {"extended": (-6, 6), "shifted": (3, 6)}.get(split, (-3, 3))
        assert low <= rows.X.min() < low + 0.2 * (high - low) < rows.X.max() <= high
    assert "real data" in cli("datasets", "generate", "yacht", "--out", "sets", code=1).stderr


def test_list_and_show():
    assert "not fetched" in cli("datasets", "list").stdout
    assert all(
        text in cli("datasets", "show", "BstHouse").stdout for text in ("sha256", "Harrison", "Licence", "Caveat")
    )
    assert "did you mean 'concrete'" in cli("datasets", "show", "concret", code=1).stderr


def test_fetch_carries_on_past_a_failure(mirror):
    Path("part/raw.githubusercontent.com").mkdir(parents=True)
    Path("part/raw.githubusercontent.com/yaringal").symlink_to(mirror / "raw.githubusercontent.com/yaringal")
    done = cli("datasets", "fetch", "--mirror", "part", code=1)
    assert "5 of 10 datasets are ready" in done.stderr
    assert "concrete: using the fallback" in done.stderr
    assert "as part/raw.githubusercontent.com/heal-research/" in done.stderr


def test_run_fetches_first_and_notices_a_fallback_that_differs(mirror):
    flags = (
        "run",
        "--suite",
        "gecco2023",
        "--problems",
        "bodyfat",
        "--methods",
        "GP",
        "--set",
        "generations=0",
        "--runs",
    )
    cli(*flags, 1)
    Path("part").mkdir()
    Path("part/media.githubusercontent.com").symlink_to(mirror / "media.githubusercontent.com")
    refusal = cli(*flags, 2, "--mirror", "part", env={"GPBENCH_DATA": "elsewhere"}, code=1).stderr
    assert "bodyfat's data differs in its numbers" in refusal
