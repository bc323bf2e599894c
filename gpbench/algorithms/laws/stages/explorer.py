"""One round's local search: first guesses, and then edits of whichever form looks most promising."""

from collections.abc import Collection, Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

from gpbench.algorithms.laws import forms, relevance
from gpbench.algorithms.laws.forms import VARIABLE, Shape, Sum, Term
from gpbench.algorithms.laws.sample import Sample
from gpbench.algorithms.laws.stages import growth, pruning
from gpbench.algorithms.laws.stages.blocks import Blocks
from gpbench.algorithms.laws.stages.curves import Curves
from gpbench.algorithms.laws.stages.frontier import Frontier
from gpbench.algorithms.laws.stages.guesses import Goal, Guesser

# What one nat of description must gain in log error. Taking these in turn keeps small forms and exact ones in play.
_PRICES = (0.06, 0.25, 0.03, 0.12, 0.5)
_CURVE_COLUMNS = 3


class Plan(NamedTuple):
    """What one round works with."""

    columns: Sequence[int]
    leaves: Sequence[Sum]  # of the building blocks
    factors: Sequence[Sum]  # that may multiply the whole target
    terms: int  # building blocks that may be added; three times as many may multiply
    longest: int  # in nodes
    effort: int  # of the first guesses, 1 or 2
    expansions: int  # forms that are edited
    functions: Collection[str]
    stages: Collection[str]


class Explorer:
    def __init__(self, sample: Sample, plan: Plan) -> None:
        self._sample, self._plan = sample, plan
        self.frontier = Frontier(sample, plan.columns, plan.functions, plan.longest)
        self._parts: set[tuple[bool, Shape]] = set()

    def steps(self, seeds: list[Sum]) -> Iterator[None]:
        """Search, with a pause after each piece of work."""
        sample, plan, frontier = self._sample, self._plan, self.frontier
        frontier.settle(frontier.add(seeds, 10), 1)
        yield
        sizes = plan.terms, 3 * plan.terms
        blocks = Blocks(plan.leaves, sample.outputs(plan.leaves), plan.functions, sizes, sample.run.random)
        sample.run.spend(len(blocks.values), len(sample))
        guesser, whole = Guesser(sample, plan.columns, blocks, plan.functions), Goal(sample.y, sample.scale)
        yield from self._guess(guesser, whole, plan.effort, plan.factors)
        if "ratios" in plan.stages and "div" in plan.functions:
            ratios = (form for goal in guesser.transforms(whole) for form in guesser.ratios(goal, 1))
            frontier.settle(frontier.add(ratios, 10), 1)
        for factor, leaves in self._curve_plans() if "curves" in plan.stages else ():
            goal = whole.over(factor, sample.outputs([factor])[0])
            for guesses in Curves(sample, goal, leaves, plan.functions).levels():
                frontier.settle(frontier.add(guesses, 30), 2)
                yield
        for goal in guesser.inverses(whole) if plan.effort > 1 else ():
            yield from self._guess(guesser, goal, 1)
        for price in islice(cycle(_PRICES), plan.expansions):
            if not (trial := frontier.most_promising(price)):
                return
            if "edits" in plan.stages:
                children = growth.insertions(trial.form, sample, blocks, guesser.logarithms, 21)
                children += growth.rewrites(trial.form, sample, plan.functions)
                frontier.settle([trial, *frontier.add(frontier.short_listed(children), 20)], 2)
            yield
            if "parts" in plan.stages and price == _PRICES[0] and (rest := self._remainder(trial.form, whole)):
                yield from self._guess(guesser, rest, 1)

    def _curve_plans(self) -> list[tuple[Sum, list[Sum]]]:
        """A factor of the whole target, and what the rest is a curve in: a few variables, or one learned leaf."""
        plan = self._plan
        for leaf in plan.leaves:
            if len(forms.columns(leaf)) > 1 and (factor := relevance.factor_beside(self._sample, plan.columns, leaf)):
                return [(factor, [leaf])]
        factor = (*plan.factors, forms.ONE)[0]
        columns = [column for column in plan.columns if column not in forms.columns(factor)]
        if not columns:
            factor, columns = forms.ONE, [*plan.columns]
        return [(factor, [*map(forms.variable, columns)])] if len(columns) <= _CURVE_COLUMNS else []

    def _guess(self, guesser: Guesser, goal: Goal, effort: int, factors: Sequence[Sum] = ()) -> Iterator[None]:
        stages, frontier = self._plan.stages, self.frontier
        guesses, multipliers = guesser.products(goal, effort)
        if "products" in stages:
            frontier.settle(frontier.add(frontier.short_listed(guesses), 20), 1 + effort)
            yield
        for multiplier in dict.fromkeys([*factors, *multipliers[:1], forms.ONE]):
            inner = goal.over(multiplier, self._sample.outputs([multiplier])[0])
            guesses = guesser.sums(inner, effort) if "sums" in stages else []
            if "sums" in stages and effort > 1 and multiplier == (factors[0] if factors else forms.ONE):
                frontier.settle(frontier.add(map(growth.rescalable, guesser.series(inner)), 30), 1)
            guesses += guesser.ratios(inner, effort) if "ratios" in stages and "div" in self._plan.functions else []
            frontier.settle(frontier.add(frontier.short_listed(guesses), 20), effort)
            yield

    def _remainder(self, form: Sum, whole: Goal) -> Goal | None:
        """Keep a plain part of a form, some of its terms or factors, and ask for the rest anew."""
        options: list[tuple[bool, Sum]] = []
        if len(form) == 1:
            plain = [f for f in form[0].factors if not forms.length((Term((f,)),), 0)[1]]
            variables = [f for f in plain if f.function == VARIABLE]
            options += [
                (False, (Term(tuple(factors)),)) for factors in (plain, variables, *([f] for f in plain if f.argument))
            ]
        opened = pruning.expanded(form)
        if len(opened) > 1:
            terms = sorted(opened, key=lambda term: forms.length((term,), 0)[1])
            options += [(True, (term,)) for term in terms[:3] if forms.length((term,), 0)[1] <= 1]
        for is_term, part in options:
            if part != forms.ONE and (key := (is_term, forms.shape(part))) not in self._parts:
                self._parts.add(key)
                values = self._sample.outputs([part])[0]
                return whole.less(part, values) if is_term else whole.over(part, values)
        return None
