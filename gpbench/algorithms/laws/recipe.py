"""The numbers that steer the search. pick.py has those that rank formulas, and archive.py those that keep them."""

from dataclasses import dataclass
from typing import Self

from gpbench.search import Run
from gpbench.search.losses import LOSSES, SQUARED, Loss
from gpbench.search.run_settings import SpaceSettings

_ARITHMETIC = ("add", "sub", "mul", "div", "square", "cube", "sqrt", "pow", "abs")


@dataclass(frozen=True, kw_only=True)
class Recipe:
    # What a formula may be, and how it is to fit. With no loss, the data choose between squared and relative errors.
    functions: tuple[str, ...] = (*_ARITHMETIC, "exp", "log", "sin", "cos", "tanh", "asin", "acos", "atan")
    max_length: int = 400
    loss: str | None = None

    # Rows. A few dozen exact ones tell a law from its rivals, and an edit costs in proportion to them.
    few_rows: int = 48
    # While the best formula leaves more than `far` of the spread, this share of the episodes takes more rows, and as
    # many take rows from one corner.
    far: float = 0.003
    far_share: float = 0.25
    more_rows: int = 192
    # Noise hides a law's lesser parts on a few rows. An episode from nothing needs to see only the greater ones.
    noisy_fresh_rows: tuple[int, int] = (64, 400)
    noisy_rows: tuple[int, int] = (300, 4000)
    archive_rows: int = 2000  # more would make ranking a round's formulas as dear as finding them
    final_rows: int = 20_000  # on which the last few formulas are pruned and tuned
    columns: int = 10  # that an episode builds from; among more, some fit a few dozen rows by chance

    # A stage's episodes in a round. With fewer, threads wait for each other and for the one that ranks the trees.
    episodes: int = 14
    long_episodes: int = 36  # where there is no noise, and the first rounds have found no law
    long_from: int = 5
    # An episode's effort, in about microseconds. It doubles in each round, so that an easy law is found at once.
    first_effort: float = 4000
    most_effort: float = 35_000  # past this, two short episodes find more than one long one
    polishing_effort: float = 8000  # for pruning a round's leaders
    final_effort: float = 70_000  # the same on the final rows, where it affords a few dozen edits
    reserve: float = 200  # evaluations that a budget keeps for those rows

    # Starting afresh escapes a close approximation, and going on from the archive completes a long formula.
    fresh_share: float = 0.5
    noisy_fresh_share: float = 0.45
    parts_share: float = 0.6  # of the fresh episodes; they may build on parts that recur in the archive
    denoised_share: float = 0.6  # of the fresh episodes under noise; they see a few rows with most of it taken out
    robust_share: float = 0.3  # of the others; their rows are weighted by a formula's residuals

    # An episode's limits. With loose ones an approximation hides the law, and with tight ones it may be out of reach.
    free_numbers: tuple[int, ...] = (2, 3, 4, 4, 6, 8, 12)
    most_nats: tuple[float, float] = (28, 90)  # from about 15 nodes to about 50
    prices: tuple[float, float] = (0.025, 0.18)  # of a nat, in log error; a node must take 5% to 30% of the error

    # When to end, if there is no budget.
    gain: float = 3.0  # nats by which a round must shorten the best description; fewer may be chance
    patience: int = 3  # rounds without a gain, where the residuals look like noise or the formula is exact
    least_rounds: int = 8  # unless it is exact; they take a second or two
    noisy_rounds: int = 11  # the most, where there is noise; they take about four seconds
    most_rounds: int = 17  # which take about ten

    @classmethod
    def of(cls, run: Run) -> Self:
        """The usual one, but for the functions, the length and the loss where the run's user has chosen them."""
        space, unset = run.space(), SpaceSettings()
        functions = cls.functions if space.functions == unset.functions else space.functions
        of_starts = [node for start in run.starts for node in start.nodes if isinstance(node, str)]
        max_length = cls.max_length if space.max_length == unset.max_length else space.max_length
        return cls(functions=tuple(dict.fromkeys([*functions, *of_starts])), max_length=max_length, loss=run.brief.loss)

    @property
    def asked_loss(self) -> Loss:
        return LOSSES[self.loss] if self.loss else SQUARED
