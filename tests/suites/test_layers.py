"""Which of a preset, `[gp]`, a method's own table and `--set` decides a setting."""

from pathlib import Path

import pytest

from gpbench import GpbenchError, load_suite

PRESETS = """
[methods.Default]
algorithm = "default"
[methods.Pareto]
algorithm = "NSGA2"
[problems.f4-20]
"""


def methods(text, **settings):
    Path("s.toml").write_text(text)
    return load_suite("s.toml", settings=settings).methods


def test_what_the_user_wrote_beats_a_preset():
    pareto = methods("[gp]\nmax_evaluations = 700\npopulation = 70\nstandardize = false" + PRESETS)["Pareto"]
    assert (pareto.max_evaluations, pareto.population, pareto.standardize) == (700, 70, False)
    assert (pareto.survival, pareto.standardize_target) == ("nsga2", True)


@pytest.mark.parametrize("budget", ["time_limit = 600", "generations = 900"])
def test_a_presets_budget_gives_way_to_one_of_another_kind(budget):
    assert methods(PRESETS)["Pareto"].max_evaluations == 150_000
    assert methods(f"[gp]\n{budget}" + PRESETS)["Pareto"].max_evaluations is None


def test_no_shared_setting_turns_a_method_into_another(caplog):
    both = methods("[gp]\nsurvival = 'generational'\nelitism = 1" + PRESETS, population=30)
    assert both["Default"].identity()[0] == "laws"
    assert (both["Pareto"].survival, both["Pareto"].population) == ("nsga2", 30)
    assert "population is no setting of Default" in caplog.text


def test_a_setting_that_the_default_method_lacks_is_refused_where_it_would_do_nothing():
    alone = "[problems.f4-20]\n[methods.Default]\nalgorithm = 'default'\n"
    with pytest.raises(GpbenchError, match=r"methods.Default.tournament_size: .*nsga2"):
        methods(alone + "tournament_size = 3")
    with pytest.raises(GpbenchError, match="population: no method of this suite has it"):
        methods(alone, population=30)


def test_a_users_budget_reaches_the_methods_of_a_built_in_suite():
    assert methods("extends = 'strogatz'\n[gp]\nmax_evaluations = 2500")["GP"].max_evaluations == 2500


def test_a_users_budget_reaches_them_through_another_file_of_the_users(tmp_path):
    base = tmp_path / "base.toml"
    base.write_text("extends = 'strogatz'\n[methods.GP]\npopulation = 40")
    found = methods(f"extends = '{base}'\n[gp]\nmax_evaluations = 2500\npopulation = 90")["GP"]
    assert (found.max_evaluations, found.population) == (2500, 40)


@pytest.mark.parametrize("suite", ["feynman", "strogatz", "srsd", "srbench-truth"])
def test_laws_come_in_their_own_units_unless_a_method_asks(suite):
    found = methods(f"extends = '{suite}'\n[methods.Added]\n[methods.Asks]\nstandardize = true")
    assert [name for name, method in found.items() if method.standardize or method.standardize_target] == ["Asks"]


def test_the_default_method_standardises_only_at_a_users_word():
    suite = "extends = 'srbench2025'\n[methods.Mine]\nalgorithm = 'default'\n"
    assert not methods(suite)["Mine"].standardize
    assert methods(suite + "[gp]\nstandardize = true")["Mine"].standardize


def test_a_key_of_tuning_names_the_methods_that_do_not_tune(caplog):
    load_suite("cec2015", settings={"tuning.rows": 10})
    assert "tuning.rows is no setting of GP, and changes only the other methods" in caplog.text
