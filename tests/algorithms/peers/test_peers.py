"""The peers themselves. One that is not installed is skipped; GPBENCH_PEERS may name a folder of their environments."""

import os
import time
from pathlib import Path

import numpy as np
import pytest
from environments import bare_python

import gpbench
from gpbench import GpbenchError, Model, load_suite
from gpbench.algorithms.peers import eggp, rils_rols
from gpbench.algorithms.peers.gplearn import Gplearn
from gpbench.algorithms.peers.guests import close_guests
from gpbench.algorithms.record import MethodRecord
from gpbench.algorithms.registry import read_method
from gpbench.guest import gplearn, pyoperon
from gpbench.guest.driver import seeded
from gpbench.models.printer import quote, to_text
from gpbench.results import store
from gpbench.search.internal.attempt import Attempt
from gpbench.search.run_settings import RunSettings

# They mean something to SymPy, to the parser or to a peer, which numbers its own variables.
NAMES = ["E", "x0", "X1", "pi", "fat {%}"]
INPUTS = np.random.default_rng(4).uniform(0.5, 3, (120, len(NAMES)))
TARGETS = 2.5 * INPUTS[:, 0] * INPUTS[:, 4] + INPUTS[:, 1] / INPUTS[:, 3] - np.sin(INPUTS[:, 2])
SMALL = {"gplearn": {"population_size": 100}, "pyoperon": {"population_size": 100}, "rils-rols": {}}


def method(name, **settings):
    python = Path(os.environ.get("GPBENCH_PEERS", "none"), name, "bin", "python")
    if python.exists():
        settings["python"] = str(python)
    try:
        return read_method({"algorithm": name, "params": SMALL.get(name, {})} | settings).pinned()
    except GpbenchError as error:
        if "is not installed" in str(error):
            pytest.skip(str(error))
        raise


def text_of(outcome):
    return to_text(outcome.best.model, NAMES)


@pytest.fixture(autouse=True, scope="module")
def _no_process_is_left():
    yield
    close_guests()


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize(
    ("name", "budget", "tolerance"), [("gplearn", 500, 1e-9), ("pyoperon", 20_000, 1e-3), ("rils-rols", 5000, 1e-9)]
)
def test_a_peer_keeps_its_budget_repeats_and_predicts_as_its_formula_does(name, budget, tolerance, standardize):
    peer = method(name, max_evaluations=budget, standardize=standardize, standardize_target=standardize)
    again, outcome = (peer.solve(INPUTS[:90], TARGETS[:90], NAMES, 3) for _ in range(2))
    predictions = outcome.predict(INPUTS)
    assert Model.parse(text_of(outcome), NAMES).predict(INPUTS) == pytest.approx(predictions, abs=tolerance)
    assert np.corrcoef(predictions[90:], TARGETS[90:])[0, 1] > 0.7
    assert text_of(outcome) == text_of(again)
    assert budget <= outcome.evaluations <= 1.1 * budget
    assert outcome.seconds > 0


@pytest.mark.parametrize("name", SMALL)
def test_a_peer_stops_by_itself_at_the_time_limit(name):
    peer, started = method(name, time_limit=1), time.monotonic()
    outcome = peer.solve(INPUTS, TARGETS + INPUTS[::-1, 0], NAMES, 0)
    assert time.monotonic() - started >= 1
    assert outcome.best
    assert outcome.seconds < 1.8


def test_gplearn_searches_alike_under_a_time_limit_and_stops_when_it_is_content():
    params = {"population_size": 60, "generations": 6, "init_depth": [2, 4]}
    outcomes = [
        method("gplearn", params=params | {"stopping_criteria": content}, time_limit=limit).solve(
            INPUTS, TARGETS, NAMES, 1
        )
        for content in (0.0, 100.0)
        for limit in (None, 600)
    ]
    assert text_of(outcomes[0]) == text_of(outcomes[1])
    assert [outcome.evaluations for outcome in outcomes] == [360, 360, 60, 60]


@pytest.mark.parametrize(
    ("name", "functions"), [("gplearn", {"mul", "plog"}), ("pyoperon", {"add", "mul", "log", "abs"})]
)
def test_a_peer_takes_the_functions_that_it_has_and_warns_of_the_rest(name, functions):
    peer = method(name, functions=["mul", "plog", "cube"], max_evaluations=300)
    tokens = peer.solve(INPUTS, TARGETS, NAMES, 2).best.model.tokens()
    assert {"mul"} <= {token for token in tokens if isinstance(token, str)} <= functions
    assert "has no cube" in peer.advice()
    with pytest.raises(GpbenchError, match="has none of these functions"):
        method(name, functions=["cube"])


@pytest.mark.parametrize(("function", "other"), [("min", "max"), ("max", "min")])
def test_operon_is_given_the_extreme_that_was_asked_for(function, other):
    text = text_of(method("pyoperon", functions=[function], max_evaluations=300).solve(INPUTS, TARGETS, NAMES, 2))
    assert function in text
    assert other not in text


def test_a_suites_own_primitive_passes_a_peer_by():
    shared = '[gp]\nfunctions = ["add", "bump"]\n[primitives]\nbump = "exp(-a*a)"\nidle = "a + 1"'
    peer = load_suite(write_suite(f'algorithm = "gplearn"\n{shared}')).methods["P"]
    assert "has no bump" in peer.advice()
    assert list(MethodRecord.of(peer).restore().primitives) == ["bump"]


def test_random_gplearn_programs_keep_their_values_at_and_near_the_guards():
    genetic = pytest.importorskip("gplearn.genetic")
    inputs = np.random.default_rng(0).choice([0, 4e-4, -0.001, 0.0011, 0.7, -2], (60, len(NAMES)))
    inputs[:, 0], inputs[:, 1] = INPUTS[:60, 0], np.round(inputs[:, 1])
    functions = [*Gplearn.FUNCTIONS.values(), "neg"]
    fitted = genetic.SymbolicRegressor(
        population_size=400, generations=1, init_depth=(1, 3), function_set=functions, random_state=0
    ).fit(inputs, TARGETS[:60])
    for program in fitted._programs[0]:
        text = gplearn.formula(program.program, [quote(name) for name in NAMES], inputs)
        assert Model.parse(text, NAMES).predict(inputs) == pytest.approx(program.execute(inputs), rel=1e-6), text


def test_a_gplearn_guard_that_never_acts_is_not_written():
    divide = pytest.importorskip("gplearn.functions").div2
    assert gplearn.formula([divide, 0, 1], NAMES, INPUTS) == "pdiv(E, x0)"


@pytest.mark.parametrize("symbol", pyoperon.FORMULAS)
def test_each_of_operons_symbols_keeps_its_values(symbol):
    params = {"allowed_symbols": f"{symbol},sub,variable,constant", "population_size": 60, "generations": 0}
    factory = pytest.importorskip("pyoperon.sklearn").SymbolicRegressor
    regressor = seeded(factory, params | {"initialization_max_length": 4, "optimizer_iterations": 5}, 0)
    inputs = (INPUTS - 1.5) / 2
    regressor.fit(inputs, TARGETS)
    names, compared = dict(zip(regressor.variables_, map(quote, NAMES), strict=True)), 0
    for tree in (individual.Genotype for individual in regressor.individuals_[:60]):
        ours = Model.parse(pyoperon.formula(tree, names), NAMES).predict(inputs)
        tame = np.abs(ours) < 10  # Operon computes in float32, with approximate functions
        assert ours[tame] == pytest.approx(regressor.evaluate_model(tree, inputs)[tame], rel=1e-2, abs=1e-2)
        compared += tame.any() and any(node.Type.name.lower() == symbol for node in tree.Nodes)
    assert compared


@pytest.mark.parametrize(
    ("printed", "law"),
    [
        ("((0.000000*(x0*x4))+(-0.000012*x1))", "3e-8 * E * `fat {%}` - 1.23456789e-5 * x0"),
        ("((1.234568*sin((x2*3.141593)))--2)", "1.23456789 * sin(X1 * 3.141592653589793) + 2"),
        ("(-2147483648*((ln(x3))**2))", "6.02e23 * log(pi)**2"),
        ("(0.333333*(0.700000*pow(x1,0.500000)))", "0.7 / 3 * sqrt(x0)"),
        ("(x0/2)", "E / 2"),
    ],
)
def test_the_digits_that_rils_rols_does_not_print_are_restored(printed, law):
    predictions = Model.parse(law, NAMES).predict(INPUTS)
    tree = rils_rols.restored(printed, predictions, Attempt(RunSettings(), INPUTS, TARGETS, NAMES, 0).run)
    assert tree.outputs() == pytest.approx(predictions, rel=0, abs=1e-12 * np.abs(predictions).max())


def test_rils_rols_keeps_a_tiny_coefficient():
    targets = 6.674e-8 * INPUTS[:, 0] * INPUTS[:, 1]
    outcome = method("rils-rols", max_evaluations=3000).solve(INPUTS, targets, NAMES, 1)
    assert Model.parse(text_of(outcome), NAMES).predict(INPUTS) == pytest.approx(targets, rel=1e-9, abs=0)


def write_suite(table):
    Path("s.toml").write_text(f"runs = 2\n[methods.P]\n{table}\n[problems.f4-20]\n")
    return "s.toml"


@pytest.mark.parametrize("name", [*SMALL, "pysr", "eggp"])
def test_a_missing_peer_gives_its_command_before_anything_runs(name):
    with pytest.raises(GpbenchError, match=rf"methods.P.algorithm: {name} is not installed for .*pip install.* {name}"):
        gpbench.run(write_suite(f'algorithm = "{name}"\npython = "{bare_python()}"'))
    assert not Path("results/s.h5").exists()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ("generation = 3", "no parameter 'generation'.*generations"),
        ('max_time = "soon"', "params: max_time should be a whole number"),
        ('allowed_symbols = "add,floor,variable"', "no formula can hold 'floor'"),
    ],
)
def test_bad_params_are_refused_before_anything_runs(params, message):
    pytest.importorskip("pyoperon")
    with pytest.raises(GpbenchError, match=message):
        gpbench.run(write_suite(f'algorithm = "pyoperon"\nparams.{params}'))


def test_a_study_stores_formula_size_and_time():
    pytest.importorskip("gplearn")
    gpbench.run(write_suite('algorithm = "gplearn"\nmax_evaluations = 100\nparams.population_size = 50'), jobs=1)
    runs = gpbench.read_results("results/s.h5")
    assert list(runs["status"]) == ["ok", "ok"]
    assert (runs[["size", "seconds", "evaluations"]] > 0).all(axis=None)
    assert all(runs["model"])
    record = store.read(Path("results/s.h5"), []).study.suite.methods["P"]
    assert record.outside
    assert record.restore().version.startswith("gplearn ")


def test_gplearn_tells_its_earlier_answers_without_a_ladder():
    peer, started = method("gplearn", time_limit=1.2), time.monotonic()
    outcome = peer.solve(INPUTS, TARGETS + INPUTS[::-1, 0], NAMES, 0)
    assert [checkpoint.limit for checkpoint in outcome.checkpoints][-2:] == [0.5, 1]
    assert peer.seconds_with_ladder(1.2) == 1.2 < time.monotonic() - started


@pytest.mark.parametrize("name", ["pysr", "eggp"])
def test_a_newer_peer_finds_a_product_and_predicts_as_its_formula_does(name):
    targets = 6.674e-3 * INPUTS[:, 0] * INPUTS[:, 4]
    outcome = method(name, time_limit=2).solve(INPUTS[:90], targets[:90], NAMES, 3)
    predictions = outcome.predict(INPUTS)
    assert Model.parse(text_of(outcome), NAMES).predict(INPUTS) == pytest.approx(predictions, rel=1e-9)
    assert np.corrcoef(predictions[90:], targets[90:])[0, 1] > 0.999
    assert [checkpoint.limit for checkpoint in outcome.checkpoints] == [1]
    assert outcome.seconds < 20  # PySR compiles for a minute or more, which is no part of a run


@pytest.mark.parametrize("function", eggp.Eggp.FUNCTIONS)
def test_each_of_eggps_functions_keeps_its_values(function):
    params = {"gen": 2, "nPop": 30, "maxSize": 7, "optIter": 5}
    inputs = INPUTS / 4
    outcome = method("eggp", functions=[function], params=params).solve(inputs, TARGETS / 20, NAMES, 0)
    assert Model.parse(text_of(outcome), NAMES).predict(inputs) == pytest.approx(outcome.predict(inputs), rel=1e-9)
