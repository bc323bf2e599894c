"""The YAML catalogs of symbolic-data: a user's own, and those that are fetched."""

from pathlib import Path

import numpy as np
import pytest
from conftest import cli

from gpbench import GpbenchError, Model, load_suite
from gpbench.datasets.catalog.families import FAMILIES
from gpbench.datasets.catalog.overview import facts
from gpbench.datasets.catalog.problems import find_all
from gpbench.datasets.problem import prepare

CATALOG = """
metadata: {name: mine}
expressions:
  mine_drag:
    prepared: neg(v1 * v2 ^ 2) / 2 + log(v3)
    vars:
      v0: {name: force}
      v1: {name: v2, sample_range: [1, 100], sample_type: [log, pos]}
      v2: {name: wind speed, sample_range: [2, 3], sample_type: [uni, pos_neg]}
      v3: {name: n, sample_range: [-4, 4], sample_type: [int, pos]}
  7:
    prepared: v1
    vars:
      v1: {sample_range: [1.0e-3, 2e-3], sample_type: [uni, neg]}
"""


def own(text=CATALOG, settings=""):
    Path("laws.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    Path("s.toml").write_text(f'[methods.A]\n[problems.mine]\ncatalog = "laws.yaml"\n{settings}')
    return load_suite("s.toml")


def rows_of(suite, name, split="train"):
    return prepare(name, suite.problems[name]).sets(0, 0)[split]


def test_a_users_catalog_gives_its_laws_with_their_names_ranges_and_signs():
    suite = own()
    assert list(suite.problems) == ["mine:drag", "mine:7"]
    rows = rows_of(suite, "mine:drag")
    density, speed, n = rows.X.T
    assert (rows.variables, len(rows.y)) == (("v2", "wind speed", "n"), 512)
    assert rows.y == pytest.approx(-density * speed**2 / 2 + np.log(n))
    assert {*n} <= {1, 2, 3, 4}  # the others have no logarithm, and were drawn again
    assert np.median(density) == pytest.approx(10, rel=0.3)
    assert 2 <= abs(speed).min() <= abs(speed).max() <= 3
    assert {*np.sign(speed)} == {-1, 1}
    assert rows_of(suite, "mine:7").y.max() <= -1e-3


@pytest.mark.parametrize("saved", [CATALOG.replace("\n", "\r\n").encode("utf-8-sig"), CATALOG.encode("utf-16")])
def test_a_catalog_reads_alike_however_it_was_saved(saved):
    assert own(saved).problems == own().problems


def test_names_stay_as_written_and_a_table_may_borrow_anothers_keys():
    law = "{prepared: v1, meta: , vars: {v1: %s}}"
    first = law % "&first {name: on, sample_range: [1, 1e3], sample_type: [LOG, Pos]}"
    suite = own(f"expressions:\n  1.10: {first}\n  1.1: {law % '{<<: *first, name: }'}")
    assert {name: law.variables for name, law in suite.problems.items()} == {"mine:1.10": ("on",), "mine:1.1": ("v1",)}
    assert np.median(rows_of(suite, "mine:1.1").y) < 100  # it is drawn by its logarithm too


def test_a_familys_name_alone_is_answered_with_its_pattern():
    assert "write 'livermore2:*'" in cli("datasets", "show", "Livermore2", code=1).stderr


def test_a_catalogs_table_changes_each_of_its_laws():
    suite = own(settings="train.points = 40\nnoise = 0.1")
    assert [(law.rows("train"), law.noise) for law in suite.problems.values()] == [(40, 0.1)] * 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("prepared: v1\n", "prepared: __import__('os').system('touch ran')\n", "mine:7"),
        ("prepared: v1\n", "prepared: !!python/object/apply:os.system ['touch ran']\n", "not valid YAML"),
        ("prepared: v1\n", "prepared: v1 + v9\n", "mine:7.*v9"),
        ("prepared: v1\n", "raw: v1\n", "7.prepared: a value is missing"),
        ("  7:", "  mine_drag:", "two keys called 'mine_drag'"),
        ("  7:", "  DRAG:", "two laws would be called"),
        ("[log, pos]", "[gauss, pos]", "mine_drag.vars.v1.sample_type"),
        ("name: n,", "name: v2,", "two variables are called 'v2'"),
        ("{name: mine}", "[" * 40 + "]" * 40, "nest at most"),
        ("{name: mine}", "[" * 100_000, "nest"),
        ("expressions:", "laws:", "expressions"),
    ],
)
def test_a_faulty_catalog_is_refused_by_its_cause_and_never_run(old, new, message):
    with pytest.raises(GpbenchError, match=message):
        own(CATALOG.replace(old, new))
    assert not Path("ran").exists()


def test_a_sample_is_seeded_and_part_of_every_larger_one():
    def sample(size):
        Path("s.toml").write_text(f'[methods.A]\n[problems]\n"feynman:*" = {{ sample = {size} }}')
        return {*load_suite("s.toml").problems}

    assert sample(5) == sample(5) < sample(20)
    assert len(sample(20)) == 20
    with pytest.raises(GpbenchError, match="from 1 to 119"):
        sample(120)


@pytest.mark.parametrize(
    ("child", "laws"),
    [
        ('[problems]\n"Feynman:*" = { noise = 0.1 }', 5),
        ('[problems]\n"feynman:*" = { noise = 0.1, sample = 2 }', 2),
        ('[problems]\n"feynman:*" = { noise = 0.1, sample = 9 }', 9),
        ('inherit_problems = []\n[problems]\n"feynman:*" = { noise = 0.1 }', 119),
    ],
)
def test_a_sample_holds_in_a_suite_that_extends_it_or_is_replaced(child, laws):
    Path("parent.toml").write_text('[methods.A]\n[problems]\n"feynman:*" = { sample = 5 }')
    Path("s.toml").write_text(f'extends = "parent.toml"\n{child}')
    assert [problem.noise for problem in load_suite("s.toml").problems.values()] == [0.1] * laws


def test_a_users_catalog_cannot_pass_for_a_published_family():
    with pytest.raises(GpbenchError, match="would take these laws for SynEq's"):
        own(settings='[problems.SynEq]\ncatalog = "laws.yaml"')


def test_the_suites_are_listed_without_fetching():
    rows = [line.split()[:3] for line in cli("suites").stdout.splitlines()]
    assert ["livermore2", "1", "150"] in rows
    assert ["syneq", "1", "200"] in rows
    assert not Path("data").exists()


@pytest.mark.parametrize(
    ("name", "laws"),
    [("livermore2", 150), ("phybench", 90), ("syneq", 200), ("srsd-dummy", 120), ("first-principles", 12)],
)
def test_the_default_can_run_on_every_problem_of_a_suite(mirror, name, laws):
    suite = load_suite(name)
    assert len(suite.problems) == laws
    for problem in suite.problems:
        rows = rows_of(suite, problem)
        suite.methods["Default"].check_data(rows.X, rows.y, rows.variables)
        assert name == "first-principles" or len(rows.y) == 512
    shown = dict(facts(problem))
    assert shown["Citation"]
    assert "MIT" in shown["Licence"]
    if name in FAMILIES:
        assert len(find_all(f"{name}:*")) == FAMILIES[name].laws


def test_a_fetched_law_has_its_published_values(mirror):
    rows = rows_of(load_suite("livermore2"), "livermore2:Vars2-1", "test")
    x1, x2 = rows.X.T
    assert rows.y == pytest.approx(np.sqrt(x1 + x2) * (2.97 * x2**2 + 2.8 * x2))
    assert 9.5 < abs(rows.X).max() <= 10


def test_each_accepted_form_fits_its_table(mirror):
    suite = load_suite("first-principles")
    for name, definition in suite.problems.items():
        problem = prepare(name, definition)
        table = problem.table
        errors = Model.parse(definition.truth, table.variables).predict(table.X) - table.y
        assert np.mean(errors**2) < 0.3 * table.y.var(), name
