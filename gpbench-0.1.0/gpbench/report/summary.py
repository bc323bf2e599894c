"""A study in a few sentences: who won, and by how much."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from gpbench.report import contests, grids, leaderboards, replication, wording
from gpbench.report.view import View
from gpbench.report.wording import count, listed, measure_name
from gpbench.results import store


def summarise_file(path: Path) -> list[str]:
    results = store.read(path, without=["model", "front"])
    if not len(results.runs):
        return []
    view = View(results)
    judged = contests.own_recovery(view)
    return summarise(view, [*leaderboards.recovery_headlines(judged)] if judged else [])


def summarise(view: View, standings: Sequence[str] = ()) -> list[str]:
    """`standings` are further sentences, which come before those on errors."""
    results = view.data.results
    failed, missing = len(results.keys("failed")), len(results.study.planned() - results.keys())
    methods, problems = count(len(view.methods), "method"), count(len(view.data.problems), "problem")
    size = f"{count(len(results.runs), 'run')} of {methods} on {problems}"
    trouble = f"; {failed:,} failed" * bool(failed) + f"; the study is unfinished, with {missing:,} to go" * bool(
        missing
    )
    splits = ["test"] if view.is_long else ["train", "test"]
    winners = [winner for split in splits if (winner := _winner(view, split))]
    if standings:  # which may speak of published methods
        winners = [f"Among the study's methods, o{winner[1:]}" for winner in winners]
    lines = [f"{size}{trouble}.", *standings, *winners]
    if view.chosen and (winner := _winner(view.chosen, "test")):
        lines.append(f"With each grid's settings chosen on validation rows: o{winner[1:]}")
    return [line for line in (*lines, grids.favourites(view), replication.headline(view)) if line]


def _winner(view: View, split: str) -> str:
    measure, ranking = view.measure(split), view.overall_ranking(split)
    if len(view.methods) < 2 or not ranking.blocks:
        return ""
    leaders = [name for name, rank in zip(view.methods, ranking.ranks, strict=True) if rank == ranking.ranks.min()]
    if len(leaders) == len(view.methods):
        return f"On {measure_name(measure)}, all methods have the same mean rank."
    verb = "ranks first" if len(leaders) == 1 else "share the first rank"
    rank = f"mean rank {ranking.ranks.min():.2f} on {count(ranking.blocks, 'problem')}"
    rank += ", though Friedman's test finds no difference across problems" * (ranking.p >= view.alpha)
    text = f"On {measure_name(measure)}, {listed(leaders)} {verb} ({rank})."
    leader, baseline = leaders[0], view.baselines[0]
    if leader == baseline:
        return text
    medians = view.data.median_losses(view.data.problems, measure)
    with np.errstate(all="ignore"):
        if measure.endswith("r2"):
            gain = float((medians[baseline] - medians[leader]).median())
            margin = f"{wording.number(abs(gain))} {'higher' if gain >= 0 else 'lower'}"
        else:
            gain = 1 - float((medians[leader] / medians[baseline]).median())
            margin = f"{abs(gain):.1%} {'lower' if gain >= 0 else 'higher'}"
    if np.isfinite([gain, medians[baseline].median()]).all():
        text += f" On the median problem, {leader}'s median is {margin} than {baseline}'s."
    outcomes = view.outcomes(leader, baseline, split)
    if not any(outcomes):
        return f"{text} The runs are too few for a significance test."
    wins, losses = count(outcomes.count("win"), "problem"), outcomes.count("loss")
    return f"{text} It is significantly better than {baseline} on {wins} and worse on {losses}."
