"""The stage that does most of the work: episodes of compiled edits, each with rows and limits of its own."""

from dataclasses import replace

import numpy as np

from gpbench.algorithms.laws import relevance
from gpbench.algorithms.laws.archive import Archive
from gpbench.algorithms.laws.errors import relative
from gpbench.algorithms.laws.parts import recurring
from gpbench.algorithms.laws.pick import NUMBER_NATS
from gpbench.algorithms.laws.recipe import Recipe
from gpbench.search import Draft, Episode, Rows, Run, Tree, numeric

_PROPOSED = 2  # of an episode's trees, besides its two best; ranking more would cost more than finding them
_READ = 8  # of the archive's trees, for their parts
_MOST_PARTS = 3
_UNSURE_ROUNDS = 2  # after which the best formula leaves little but the noise
_PULL = (-0.3, 1)  # how strongly a corner's rows have a column small, or else large
_SMALLEST = 0.05  # the share of a column's values that count as equally small
_UNSPIKED = (0.3, 0.8)  # the share of the residuals that keep their full weight
_SPARE_FREE, _SPARE_NATS = 5, 40.0  # by which an episode may outgrow the best formula of noisy rows
_ROWS_A_NUMBER = 3  # with fewer, free numbers only learn the rows by heart
_NEW_COLUMNS = 3  # that an episode has at least, beside those of the best formula
_NO_LAW = 0.2  # of the targets' spread; where noise is larger, the rows cannot show a pole


def edits(run: Run, archive: Archive, recipe: Recipe) -> list[Tree]:
    """Episodes from nothing, and from the archive's trees."""
    planner, episodes = Planner(run, archive, recipe), []
    fresh_share = recipe.noisy_fresh_share if archive.looks_noisy else recipe.fresh_share
    is_long = run.generation >= recipe.long_from and not archive.looks_noisy
    for _ in range(recipe.long_episodes if is_long else recipe.episodes):
        episodes.append(planner.fresh() if run.random.uniform() < fresh_share else planner.continued())
    episodes.sort(key=lambda episode: -len(episode.rows))  # the longest first, so that the threads end together
    return [tree for drafts in archive.edit(episodes) for tree in proposed(drafts)]


def proposed(drafts: list[Draft]) -> list[Tree]:
    """An episode's two best trees, and a few of all lengths."""
    step = 1 + len(drafts) // _PROPOSED
    return [draft.tree for draft in [*drafts[-2:], *drafts[-3::-step]]]


class Planner:
    """Draws episodes at random, as no one setting finds every kind of law."""

    def __init__(self, run: Run, archive: Archive, recipe: Recipe) -> None:
        self._run, self._random, self._archive, self._recipe = run, run.random, archive, recipe
        self._some_trees = [archive.entries[i].tree for i in run.random.permutation(len(archive.entries))[:_READ]]
        self._parts = [*recurring(self._some_trees).elements()]
        self._varying = relevance.varying(archive.rows.X)
        self._used = [*dict.fromkeys(node for node in archive.best.tree.nodes if isinstance(node, int))]
        self._promising: list[int] = []
        if len(self._varying) > recipe.columns:
            residuals = archive.criterion.residuals(archive.best.tree)
            self._promising = relevance.promising(archive.rows, residuals, self._used)

    def fresh(self) -> Episode:
        if not self._archive.looks_noisy:
            episode = self._drawn(None)
        elif self._run.generation >= _UNSURE_ROUNDS and self._random.uniform() < self._recipe.denoised_share:
            episode = self._drawn((self._recipe.few_rows, 2 * self._recipe.few_rows))
            episode = replace(episode, rows=self._denoised(episode.rows))
        else:
            episode = self._drawn(self._recipe.noisy_fresh_rows)
        if not self._parts or self._random.uniform() > self._recipe.parts_share:
            return episode
        drawn = self._random.integers(len(self._parts), size=1 + self._random.integers(_MOST_PARTS))
        return replace(episode, parts=self._run.space().build(dict.fromkeys(self._parts[i] for i in drawn)))

    def continued(self) -> Episode:
        best = self._archive.best
        starts = [entry.tree for entry in self._archive.entries if not entry.is_exact]
        # Noise need not be Gaussian, so where much is unexplained, some episodes take it for noise all the same.
        may_be_noise = best.unexplained > self._recipe.far and self._random.uniform() < self._recipe.far_share
        is_noisy = self._archive.looks_noisy or may_be_noise
        episode = replace(self._drawn(self._recipe.noisy_rows if is_noisy else None), starts=starts)
        if is_noisy:
            most_free = min(best.draft.free + _SPARE_FREE, len(episode.rows) // _ROWS_A_NUMBER)
            most_nats = best.draft.nats + _SPARE_NATS if self._archive.looks_noisy else self._recipe.most_nats[1]
            return replace(episode, most_free=most_free, most_nats=most_nats)
        if self._random.uniform() < self._recipe.robust_share:
            return replace(episode, rows=self._past_poles(episode.rows))
        return episode

    def _drawn(self, noisy_rows: tuple[int, int] | None) -> Episode:
        """One for noise, with between so many rows, or else for exact rows."""
        recipe, best = self._recipe, self._archive.best
        if noisy_rows:
            rows = self._as_the_noise(self._sample(int(self._log_uniform(*noisy_rows))))
        else:
            rows = self._at_random(self._few_rows())
        most_free = recipe.free_numbers[self._random.integers(len(recipe.free_numbers))]
        most_nats = self._random.uniform(*recipe.most_nats)
        if best.is_exact:  # only a cheaper formula is still of use
            most_free = min(most_free, best.draft.free)
            most_nats = min(most_nats, best.cost - NUMBER_NATS * most_free - 1)
        return Episode(
            rows,
            effort=min(recipe.first_effort * 2 ** min(self._run.generation, recipe.most_rounds), recipe.most_effort),
            # On many rows a small gain is no chance, so the price falls with their number.
            price=self._log_uniform(*recipe.prices) * min(1, recipe.few_rows / len(rows)),
            most_free=min(most_free, 1 + len(rows) // _ROWS_A_NUMBER),
            most_nats=max(most_nats, 0),
            columns=self._columns(),
            is_tame=noisy_rows is not None and best.unexplained > _NO_LAW,
        )

    def _sample(self, count: int) -> Rows:
        return self._archive.rows.sample(min(count, len(self._archive.rows)))

    def _few_rows(self) -> Rows:
        """A large part that no formula has yet acts as noise, and calls for more rows, or for chosen ones."""
        recipe, draw = self._recipe, self._random.uniform()
        if self._archive.best.unexplained < recipe.far or draw > 2 * recipe.far_share:
            return self._sample(recipe.few_rows)
        if draw < recipe.far_share:
            return self._sample(recipe.more_rows)
        return self._corner()

    def _corner(self) -> Rows:
        """Rows in which some of the inputs are small. There a fast wave is slow."""
        rows = self._archive.rows
        distances = np.zeros(len(rows))
        for column in self._varying[: self._recipe.columns]:
            ranks = np.argsort(np.argsort(np.abs(rows.X[:, column]), kind="stable"), kind="stable")
            distances += self._random.uniform(*_PULL) * numeric.apply("log", ranks / len(rows) + _SMALLEST)
        return rows.take(np.argsort(distances, kind="stable")[: self._recipe.few_rows])

    def _as_the_noise(self, rows: Rows) -> Rows:
        """The rows, weighted by the model of the errors that fits best. The first rounds have yet to show which."""
        if self._archive.criterion.knows_errors:
            return rows
        if self._run.generation < _UNSURE_ROUNDS:
            return self._at_random(rows)
        return relative(rows) if self._archive.best.errors.is_relative else rows

    def _at_random(self, rows: Rows) -> Rows:
        """Without noise any weights lead to the law, by different ways. A robust loss's keep the wild rows down."""
        return rows if self._recipe.asked_loss.is_robust else relative(rows, self._random.uniform())

    def _denoised(self, rows: Rows) -> Rows:
        """The best formula has averaged out the noise of many rows. A few of its outputs show as much as those."""
        outputs = self._run.objective(rows).outputs(self._archive.best.tree, paid=True)[0]
        kept = np.sqrt(len(rows) / len(self._archive.rows))
        return rows.with_target(outputs + kept * (rows.y - outputs))

    def _past_poles(self, rows: Rows) -> Rows:
        """Weights by one tree's residuals, so that the spikes of a pole that it lacks do not drown all else."""
        tree = self._some_trees[self._random.integers(len(self._some_trees))]
        residuals = rows.y - self._run.objective(rows).outputs(tree, paid=True)[0]
        weights = relative(rows.with_target(np.nan_to_num(residuals)), self._random.uniform(*_UNSPIKED)).weights
        return rows if weights is None else rows.with_weights(weights)

    def _columns(self) -> list[int]:
        """Of a wide table: those in use, most of those that promise, and some at random."""
        if not self._promising:
            return self._varying
        count = max(len(self._used) + _NEW_COLUMNS, int(self._random.uniform(0.5, 1) * (self._recipe.columns + 1)))
        promising = [column for column in self._promising if self._random.integers(4)]
        others = [self._varying[i] for i in self._random.permutation(len(self._varying))]
        return [*dict.fromkeys([*self._used, *promising[: count - 1], *others])][:count]

    def _log_uniform(self, low: float, high: float) -> float:
        return low * numeric.apply("exp", self._random.uniform() * numeric.apply("log", high / low))
