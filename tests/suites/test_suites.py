import re
from pathlib import Path

import pytest
from conftest import cli

import gpbench
from gpbench import GpbenchError, load_suite
from gpbench.algorithms.gp.evolution import GP
from gpbench.fitting.method import method_of
from gpbench.suites.loader import parse_setting

REST = "\n[methods.A]\n[problems.f1-20]\n"
WAVE = '[methods.A]\n[problems.w]\nformula = "x * y"\nvariables = ["x", "y"]\ntest = { points = 5, range = [0, 1] }\n'


def load(text, **options):
    Path("s.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_suite("s.toml", **options)


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("cec2015", (7, 10, 100)),
        ("gecco2023", (5, 12, 50)),
        ("classic", (3, 51, 30)),
        ("srbench", (2, 122, 10)),
        ("srbench2025", (2, 12, 30)),
        ("feynman", (2, 119, 10)),
        ("strogatz", (2, 14, 10)),
        ("srsd", (2, 120, 10)),
        ("srbench-truth", (2, 520, 10)),
    ],
)
def test_a_printed_suite_is_the_suite(name, size):
    suite = load_suite(name.upper())
    assert (len(suite.methods), len(suite.problems), suite.runs) == size
    assert load(cli("suites", name).stdout) == suite


def test_defaults_are_gecco2023s_plain_gp_with_least_squares():
    assert (
        load(REST).methods["A"]
        == load_suite("gecco2023").methods["GP"].model_copy(update={"scaling_fit": "least_squares"})
        == GP()
    )


def test_extends_merges_by_key_and_leaves_the_paper_behind():
    suite = load(
        'extends = "cec2015"\ninherit_methods = ["gp"]\ninherit_problems = ["f4-100"]\n[gp]\npopulation = 50\n'
        "[methods.ggp5]\ntuning.rate = 0.1\n[methods.Mine]\n[problems.F4-100]\nnoise = 0.1\n[problems.Yacht]\n"
    )
    assert (suite.name, suite.runs, list(suite.methods), list(suite.problems)) == (
        "s",
        100,
        ["GP", "GGP5", "Mine"],
        ["f4-100", "yacht"],
    )
    assert (suite.methods["GGP5"].tuning.every, suite.methods["GGP5"].tuning.rate) == (5, 0.1)
    assert {(method.population, method.max_depth) for method in suite.methods.values()} == {(50, 7)}
    assert (suite.paper, suite.claims, suite.report.correction) == (None, (), "holm")


def test_a_grid_expands_to_named_methods():
    suite = load("[methods.T]\ngrid = { tournament_size = [2, 7], tuning.rate = [0.1, 0.5] }\n[problems.f1-20]")
    assert {name: (m.tournament_size, m.tuning.rate) for name, m in suite.methods.items()} == {
        "T-2-0.1": (2, 0.1),
        "T-2-0.5": (2, 0.5),
        "T-7-0.1": (7, 0.1),
        "T-7-0.5": (7, 0.5),
    }


def test_set_changes_every_method():
    settings = dict(map(parse_setting, ["Fitness=MSE", "functions=add,sin", "standardize=True", "tuning.rate = 0.25"]))
    methods = load_suite("cec2015", settings=settings).methods
    assert {(m.fitness, m.functions, m.standardize) for m in methods.values()} == {("mse", ("add", "sin"), True)}
    assert (methods["GP"].tuning, methods["3HGP"].tuning.rate) == (None, 0.25)
    with pytest.raises(GpbenchError, match=r"^the setting population: "):
        load_suite("cec2015", settings={"population": -1})
    with pytest.raises(GpbenchError, match="no method has a tuning table"):
        load_suite("gecco2023", settings={"tuning.optimizer": "lm"})


def test_a_catalog_problems_sample_can_become_a_grid():
    assert load(REST + "test = { step = 0.5 }").problems["f1-20"].test.rows(("x", "y")) == 13**2


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_suite_as_windows_saves_it(encoding):
    text = "Runs = 3\n[GP]\nPopulation = 50\n[methods.'Größe']\nFitness = 'MSE'\n[problems.F1-20]\n"
    assert load(text.replace("\n", "\r\n").encode(encoding)) == load(text.lower().replace("größe", "Größe"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rnus = 3" + REST, "unknown key 'rnus'; did you mean 'runs'"),
        ("runs = 0" + REST, "runs: should be greater than"),
        ("name = '../x'" + REST, "name: "),
        ("[gp]\npopulaton = 5" + REST, "gp: unknown key 'populaton'; did you mean 'population'"),
        ("[gp]\npopulation = '5'" + REST, "gp.population: should be a valid integer"),
        ("[gp]\npopulation = 5" + REST, "methods.A: an elite of 10 fills"),
        ("[gp]\nmax_depth = 10000" + REST, "gp.max_depth: should be less than or equal to 200"),
        ("[gp]\nfunctions = ['add', 'mull']" + REST, "gp.functions: unknown function 'mull'; did you mean 'mul'"),
        ("[gp]\nconstant_range = [1, -1]" + REST, r"constant_range: should be \[low, high\]"),
        ("[gp]\nconstant_range = [0, inf]" + REST, "finite"),
        ("[gp]\ncrossover_probability = 0.9" + REST, "add up to 1.2"),
        ("[methods.B]\ntuning = { stpes = 1 }" + REST, "methods.B.tuning: unknown key 'stpes'; did you mean 'steps'"),
        ("[methods.B]\nselection = 'ops.py'" + REST, "file.py:name"),
        ("[methods.B]\nestimator = 'a:B'\npopulation = 5" + REST, "methods.B: unknown key 'population'"),
        ("[methods.B]\ngrid = { population = 5 }" + REST, "methods.B.grid: give each setting a list"),
        ("[methods.a]" + REST, "stands twice"),
        ("methods = ['GP']", "methods: should be a table"),
        ("[methods.A]", "at least one"),
        ("[methods.A]\n[problems.concret]", "problems.concret: .*did you mean 'concrete'"),
        ("[methods.A]\n[problems.p]\nfile = 'p.csv'", "problems.p.target: a value is missing"),
        (WAVE + "train = { range = [0, 1] }", "problems.w.train: give either points"),
        (WAVE + "train = { points = 5, range = { x = [0, 1] } }", "train.range lacks the variable 'y'"),
        (WAVE + "train = { step = 1e-9, range = [0, 1] }", "past the limit"),
        (
            WAVE.replace("x * y", "x * z") + "train = { points = 5, range = [0, 1] }",
            "problems.w: .*unknown variable 'z'",
        ),
        ("[report]\nbaselines = ['B']" + REST, "report: unknown method 'B'"),
        (
            REST + "[[claims]]\ntext = ''\nchecks = [{ kind = 'best', measure = 'test_mes', methods = ['A'] }]",
            "claim 1: .*'test_mse'",
        ),
        ("extends = 's.toml'", "circle"),
        ("extends = 'gecco'", "did you mean 'gecco2023'"),
        ("runs = ", "not valid TOML"),
        pytest.param("a = " + "[" * 5000 + "]" * 5000, "nest|TOML", id="deep"),
        pytest.param("#" * (2 << 20), "limit of 1 MiB", id="large"),
    ],
)
def test_a_mistake_is_reported_with_its_file_and_key(text, message):
    with pytest.raises(GpbenchError, match=f"^s.toml: .*({message})"):
        load(text)


def test_a_copy_of_a_papers_suite_may_drop_a_method(caplog):
    lines = cli("suites", "cec2015").stdout.splitlines()
    suite = load("\n".join(line for line in lines if not line.startswith("GGP5")))
    assert (len(suite.methods), len(suite.claims)) == (6, 8)
    assert "the paper has numbers for GGP5, which this suite lacks" in caplog.text


def test_counts_may_have_an_exponent_and_limits_may_be_none():
    typed = ["max_evaluations=1e4", "population=2e2", "elitism=1e1", "time_limit=None", "function_bias=none"]
    method = load_suite("cec2015", runs=1e1, settings=dict(map(parse_setting, typed))).methods["GP"]
    found = method.max_evaluations, method.population, method.elitism, method.time_limit, method.function_bias
    assert repr(found) == "(10000, 200, 10, None, None)"
    assert load_suite("coefficients", settings={"max_evaluations": "none"}).methods["GP"].max_evaluations is None
    with pytest.raises(GpbenchError, match="population: should be a valid integer"):
        load_suite("cec2015", settings={"population": 2.5})


def test_the_default_methods_settings_answer_to_it_alone():
    assert method_of({"max_evaluations": 1000}).max_evaluations == 1000
    for settings in (
        {"population": 0},
        {"crossover_probability": 1, "mutation_probability": 1},
        {"max_evaluations": 9, "population": 10},
        {"tuning.x.y": 1},
    ):
        with pytest.raises(GpbenchError) as caught:
            method_of(settings)
        assert not re.search("--set|srbench|Default", str(caught.value))


def test_a_limit_that_every_run_would_meet_is_met_before_the_study():
    Path("s.toml").write_text(
        '[methods.L]\nselection = "lexicase"\npopulation = 1e5\n[problems.f4-20]\ntrain.points = 1e4\n'
    )
    with pytest.raises(GpbenchError, match="L cannot run on f4-20: lexicase is limited"):
        gpbench.run("s.toml")
    assert not list(Path().rglob("*.h5"))
