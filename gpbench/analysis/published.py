"""Published scores, SRBench's or a user's table of them, lined up with a study's problems."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

import pandas as pd

from gpbench.analysis.standings import CLIPPED_R2
from gpbench.analysis.traits import Traits
from gpbench.datasets.catalog import srbench
from gpbench.datasets.catalog.entry import read_index
from gpbench.suites.published import PublishedTable, Score, read_scores
from gpbench.suites.source import locate, read_source

_Name = tuple[str, ...]


def srbench_scores() -> list[Score]:
    """Fetches them if need be. The file's rows with noise contradict the paper's own figure, so they are left out."""
    wanted = {srbench.BLACK_BOX: ("test_r2", "size"), srbench.GROUND_TRUTH: ("recovered_srbench",)}
    found = []
    for file, measures in wanted.items():
        scores = read_scores(PublishedTable(file=str(srbench.fetched(file))))
        found += [score for score in scores if score.measure in measures and not score.noise]
    return found


def is_in_srbench(traits: Traits) -> bool:
    """Known without its results, so that no other study's report reaches for them."""
    return bool(traits.srbench_name) and traits.condition.is_exact and traits.catalog_name in _srbench_problems()


@cache
def _srbench_problems() -> set[str]:
    return {name for suite in ("srbench", "srbench-truth") for name in read_source(locate(suite))["problems"]}


def _spelling(name: str) -> _Name:
    """Papers write Nguyen-1, nguyen_1 and Nguyen1."""
    return tuple(re.findall(r"[^\W\d_]+|\d+", name.casefold())) or (name,)


def _names(traits: Mapping[str, Traits]) -> dict[str, list[_Name]]:
    """What a paper may call each problem, the surest first. A name that would fit two problems fits neither."""
    spellings = {}
    for own in traits.values():
        candidates = own.catalog_name, own.srbench_name, own.base.partition(":")[2], own.base
        spellings[own.base] = [_spelling(name) for name in candidates if name]
    claims = Counter(name for names in spellings.values() for name in {*names})
    return {base: [n for n in reversed(names) if claims[n] == 1] for base, names in spellings.items()}


def lined_up(scores: Iterable[Score], traits: Mapping[str, Traits]) -> dict[str, pd.DataFrame]:
    """For each measure, the study's problems that have a score at their level of noise, by the paper's methods."""
    known: dict[str, dict[tuple[_Name, float], dict[str, float]]] = defaultdict(lambda: defaultdict(dict))
    for score in scores:
        known[score.measure][_spelling(score.problem), score.noise][score.method] = score.value
    names, tables = _names(traits), {}
    for measure, rows in known.items():
        found = {}
        for problem, own in traits.items():
            keys = ((name, own.condition.noise) for name in (_spelling(own.base), *names[own.base]))
            key = next((key for key in keys if key in rows), None)
            if key and not own.condition.relative_noise:  # other noise is another problem, and other units are not
                found[problem] = rows[key]
        if found:
            tables[measure] = pd.DataFrame([*found.values()], index=[*found])
    return tables


def srbench_lined_up(traits: Mapping[str, Traits]) -> dict[str, pd.DataFrame]:
    """By the catalog's word alone: a user's own problem may bear any name."""
    theirs = {name: at._replace(base=at.srbench_name) for name, at in traits.items() if is_in_srbench(at)}
    return lined_up(srbench_scores(), theirs) if theirs else {}


def srbench_2025_lined_up(traits: Mapping[str, Traits]) -> dict[str, pd.DataFrame]:
    """The areas in its paper's heat map, each of which is close to the mean of max(R², 0) over 30 runs."""
    areas = pd.DataFrame(read_index("srbench2025.tsv")).set_index("method").astype(float).T
    theirs = {name: at.srbench_name for name, at in traits.items() if at.condition.is_exact}
    found = {name: areas.loc[dataset] for name, dataset in theirs.items() if dataset in areas.index}
    return {CLIPPED_R2: pd.DataFrame(found).T} if found else {}
