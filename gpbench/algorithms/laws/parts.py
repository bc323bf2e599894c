"""Combinations of columns that recur in the archive's formulas. An approximation often has those of the law."""

from collections import Counter
from collections.abc import Iterable

from gpbench.models.algebra.forms import Algebra, Form
from gpbench.models.algebra.writing import Fixed, written
from gpbench.models.definitions import written_out
from gpbench.search import Tree
from gpbench.search.trees import nodes_of

Part = tuple[float | int | str, ...]  # its nodes

_MOST_NODES = 12  # a larger part is more likely an approximation's own


def recurring(trees: Iterable[Tree]) -> Counter[Part]:
    """How often each part stands in the trees, if more than once. A part has no free number."""
    algebra, counts = Algebra(faithful=True), Counter[Form]()
    for tree in trees:
        waiting = [algebra.read(written_out(nodes_of(tree)).tokens())]
        for form in waiting:
            waiting += [part for part, _ in form.parts]
        counts.update(algebra.unscaled(form)[0] if form.kind == "product" else form for form in waiting[1:])
    found = Counter[Part]()
    for form, count in counts.items():
        if count > 1 and form.symbols > 1:
            nodes = written(form)
            is_fixed = all(isinstance(node, Fixed) or node == 1 for node in nodes if isinstance(node, float))
            if is_fixed and len(nodes) <= _MOST_NODES:
                found[tuple(float(node) if isinstance(node, float) else node for node in nodes)] = count
    return found
