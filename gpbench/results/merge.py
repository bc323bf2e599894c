"""Joining shards, further runs and further methods."""

from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from gpbench.errors import GpbenchError
from gpbench.results import store
from gpbench.results.hdf5 import KEY
from gpbench.results.revise import paired, renamed
from gpbench.results.store import Results
from gpbench.results.study import Study, differences, summarise
from gpbench.results.verdicts import JUDGED


def join(paths: Sequence[Path], without: Collection[str] = ()) -> Results:
    """The runs of all these files, under the first one's name and report settings."""
    pieces = [store.read(path, without=without) for path in paths]
    for guide in range(len(pieces)):
        pieces = [renamed(piece, _missed_renames(piece.study, pieces[guide].study)) for piece in pieces]
    study = pieces[0].study
    for later, piece in enumerate(pieces[1:], 1):
        if any(study.conflicts(piece.study)):
            earlier = next(i for i in range(later) if any(pieces[i].study.conflicts(piece.study)))
            faults = summarise(list(pieces[earlier].study.conflicts(piece.study)))
            remedy = "run one of them again with the other's settings, or rename or drop what differs"
            raise GpbenchError(f"{paths[later]} does not go with {paths[earlier]}: {faults}; {remedy}")
        study = study.joined(piece.study)
    if len(pieces) == 1:
        return pieces[0]
    _check_duplicates(pieces)
    # Joined shards stand for the whole study, so a shard that was forgotten shows as missing runs.
    requests = tuple(dict.fromkeys(request.replaced(shard=(1, 1)) for request in study.requests))
    study = study.replaced(requests=requests)
    frames = [piece.runs for piece in pieces]
    return Results(study, _with_verdicts(store.combine(study, frames), frames))


def _missed_renames(study: Study, guide: Study) -> dict[str, str]:
    """The methods that a file, such as a shard or a backup, still has under a name that the guide has given up."""
    ours, theirs = study.suite.methods, guide.suite.methods

    def same(old: str, new: str) -> bool:
        return old in ours and new in theirs and not differences(ours[old], theirs[new])

    lost = [old for old in guide.renamed if not same(old, old)]
    return study.free_renames(paired(lost, theirs, lambda old, new: guide.renamed[old] == new and same(old, new)))


def _formulas(runs: pd.DataFrame) -> pd.Series:
    """Each run's formula, the same whether or not a judge has set it aside, or has written 1 for its 1.0."""
    return (runs["model"] + runs["mismatched_formula"]).str.replace(r"\.0\b", "", regex=True)


def _with_verdicts(runs: pd.DataFrame, frames: list[pd.DataFrame]) -> pd.DataFrame:
    """A run that several files hold keeps the work of the latest judge, from the copy that has a verdict if any has."""
    same = [*KEY, "status", "formula"]
    judges = [*JUDGED, "judge_version", "model", "mismatched_formula", "size", "depth"]
    copies = pd.concat(frame.assign(formula=_formulas(frame))[[*same, *judges]] for frame in frames)
    copies["has_verdict"] = copies["recovered"] != ""
    best = copies.sort_values(["judge_version", "has_verdict"], ascending=False, kind="stable").drop_duplicates(same)
    found = runs.assign(formula=_formulas(runs))[same].merge(best, how="left")
    return runs.assign(**{name: found[name].astype(runs[name].dtype) for name in judges})


def _check_duplicates(pieces: list[Results]) -> None:
    runs = pd.concat(piece.runs[(piece.runs["status"] == "ok") & piece.runs["reproducible"]] for piece in pieces)
    distinct = runs[KEY].assign(formula=_formulas(runs)).drop_duplicates()
    for problem, method, run in distinct.loc[distinct.duplicated(KEY), KEY].head(1).itertuples(index=False):
        raise GpbenchError(
            f"the files have different models for {method} on {problem}, run {run}, which one seed cannot give; "
            "`gpbench verify` shows which is at fault"
        )


def merge(paths: Sequence[Path], out: Path) -> Results:
    """Write the joined runs to `out`. Runs that it already holds are kept."""
    with store.writing(out) as writer:
        results = join([*paths, out] if store.exists(out) else paths)
        writer.replace(results)
    return results
