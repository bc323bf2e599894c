"""Lets an algorithm reach the code after its loop, though its budget ends in the middle of a generation.

An exception would leave the whole function, and made-up fitness values would spoil its population. So the generation
is finished on an overdraft: the steps work as usual, but nothing is counted, offered or logged. If the result could
have gained from that, the run is done again with a loop that is short enough to need none.
"""


class Overdrawn(Exception):
    """The result may rest on evaluations past the budget. The run fits if it has only so many `generations`."""

    def __init__(self, generations: int | None) -> None:
        self.generations = generations


class Overdraft:
    """Amounts are in trees times rows, as in Budget."""

    def __init__(self, limit: int) -> None:
        self.is_open = False
        self.amount = 0
        self.drawn_at: float | None = None  # by the run's clock
        self.was_exhausted = False
        self.was_used_after_loop = False
        self._limit = limit  # for the last generation, and again for the code after the loop
        self._amount_in_loop = 0
        self._generation_starts: list[int] = []  # what had been asked for by then
        self._loop_end: int | None = None

    @property
    def is_drawn(self) -> bool:
        return self.drawn_at is not None

    def draw(self, amount: int, now: float) -> bool:
        """Return whether the step may be done. The limit ends a `while True` that only the budget would."""
        if not self.is_open:
            return False
        if self.amount - self._amount_in_loop >= self._limit:
            self.was_exhausted = True
            return False
        if self.drawn_at is None:
            self.drawn_at = now
        self.amount += amount
        self.note_use()
        return True

    def note_use(self) -> None:
        """A step was taken that pays or offers."""
        if self.is_drawn and self._loop_end is not None:
            self.was_used_after_loop = True

    def note_generation(self, spent: int) -> None:
        self._generation_starts.append(spent)
        self._loop_end = None

    def note_loop_end(self, spent: int) -> None:
        self._loop_end = spent + self.amount
        self._amount_in_loop = self.amount

    def affordable_generations(self, spent: int, budget: int) -> int | None:
        """The last generation of a loop that leaves enough for the code after it, if there is one."""
        asked = spent + self.amount
        after_loop = 0 if self._loop_end is None else asked - self._loop_end
        # A loop that ends before generation g has spent what stood at the start of g.
        for generation in range(len(self._generation_starts) - 1, 0, -1):
            if self._generation_starts[generation] + after_loop <= budget:
                return generation - 1
        return None
