"""How a study's set-up differs from that of the published results beside it."""

from gpbench.analysis.standings import CLIPPED_R2
from gpbench.datasets.catalog.problems import catalog
from gpbench.datasets.definitions import Definition, FormulaProblem
from gpbench.datasets.sampling.splits import split_rows
from gpbench.report.sections.budgets import runs_of_each, unequal_budgets
from gpbench.report.shown_study import ShownStudy
from gpbench.report.wording import number
from gpbench.suites.published import RATES
from gpbench.wording import listed, some, span

_SRBENCH_ROWS = 10_000
_SRBENCH_2025_ROWS = 40_000
_SRBENCH_TEST_FRACTION = 0.25


def differences(view: ShownStudy, problems: list[str], measure: str, stated: list[str] | None) -> list[str]:
    """`stated` is what a suite says of another paper; without it, the paper is SRBench."""
    ours = [_our_effort(view, problems), *unequal_budgets(view, problems)]
    if stated is not None:
        return [*ours, *(stated or ["The paper's budgets, data and splits may differ; the suite does not say how."])]
    if measure == CLIPPED_R2:
        return [*ours, *_BLACK_BOX_2025, *_scaling(view, standardised=True), *_row_limits(view, problems)]
    theirs = _GROUND_TRUTH if measure in RATES else _BLACK_BOX
    return [*ours, *theirs, *_scaling(view, measure not in RATES), *_departures(view, problems, measure)]


_GROUND_TRUTH = (
    "SRBench made up to 10 runs, each of up to 1,000,000 evaluations or 8 hours, on other machines and other rows.",
    "Only its rates without noise are used, since its file's rates with noise contradict the paper's own figure.",
)
_BLACK_BOX = (
    "SRBench made 10 runs, each with a search over hyperparameters and up to 500,000 evaluations a fit or 48 hours, "
    "on other machines and other splits. It drew its 10,000 training rows with replacement.",
    "Its sizes are each method's own count, so they compare only roughly.",
)
_BLACK_BOX_2025 = (
    "SRBench 2025 made 30 runs, each with a grid search over hyperparameters and up to an hour a fit, on other "
    "machines and other 75/25 splits.",
    "Its figures are the areas in its paper's heat map, to two decimals. They are close to the mean of max(R², 0).",
)


def _our_effort(view: ShownStudy, problems: list[str]) -> str:
    seconds = view.scores("seconds").loc[problems].mean().dropna()
    times = " to ".join(dict.fromkeys(map(number, (seconds.min(), seconds.max()))))
    return f"This study made {runs_of_each(view, problems)}. A method's runs took {times} CPU seconds on average."


def _row_limits(view: ShownStudy, problems: list[str]) -> list[str]:
    """The problems that this study cuts to fewer training rows than SRBench 2025 allows."""
    cut = []
    for name in problems:
        definition, rows = view.suite.problems[name], catalog()[view.traits[name].catalog_name].rows
        theirs = min(_SRBENCH_2025_ROWS, (1 - _SRBENCH_TEST_FRACTION) * rows)
        ours = definition.train_rows or getattr(definition, "max_train_rows", None)
        if ours is not None and ours < theirs:
            cut.append(name)
    return [f"It allowed {_SRBENCH_2025_ROWS:,} training rows, more than this study on {some(cut)}."] if cut else []


def _scaling(view: ShownStudy, standardised: bool) -> list[str]:
    """SRBench standardises inputs and target on black-box problems, and neither on the others."""
    settings = {name: view.suite.methods[name].flat() for name in view.methods}
    keys = ("standardize", "standardize_target")
    others = [name for name, own in settings.items() if any(bool(own.get(key)) != standardised for key in keys)]
    what = "standardised inputs and target" if standardised else "did not standardise the data"
    return [f"SRBench {what}, unlike {listed(others)}."] if others else []


def _departures(view: ShownStudy, problems: list[str], measure: str) -> list[str]:
    """What this study does that SRBench's protocol does not."""
    definitions = [view.suite.problems[name] for name in problems]
    found = []
    rows = [len(split_rows(d, d.rows("train"), 0, 0)["train"]) for d in definitions if isinstance(d, FormulaProblem)]
    rows += [d.train_rows for d in definitions if not isinstance(d, FormulaProblem) and d.train_rows]
    if others := [size for size in rows if size != _SRBENCH_ROWS]:
        found.append(f"trains on {span(others, 'row')} (not up to {_SRBENCH_ROWS:,})")
    if not all(_splits_like_srbench(definition, measure) for definition in definitions):
        found.append(f"does not split tables 75/25 at random with at most {_SRBENCH_ROWS:,} training rows")
    if any(getattr(definition, "irrelevant", 0) for definition in definitions):
        found.append("adds irrelevant variables")
    if any(_has_other_ranges(view, name) for name in problems):
        found.append("draws from other ranges")
    return [f"Unlike SRBench, this study {listed(found)}."] if found else []


def _splits_like_srbench(definition: Definition, measure: str) -> bool:
    if isinstance(definition, FormulaProblem):
        return True
    capped = measure in RATES or definition.max_train_rows == _SRBENCH_ROWS  # Strogatz's tables are far smaller
    plain = definition.split == "random" and not (definition.folds or definition.validation_fraction)
    return capped and plain and definition.test_fraction == _SRBENCH_TEST_FRACTION


def _has_other_ranges(view: ShownStudy, name: str) -> bool:
    definition = view.suite.problems[name]
    if not isinstance(definition, FormulaProblem):
        return False
    usual = catalog()[view.traits[name].catalog_name].problem["train"]["range"]
    return any(definition.train.range_of(variable) != tuple(ends) for variable, ends in usual.items())
