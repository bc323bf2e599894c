"""Dimensional analysis: which formulas need no constant with units, and Buckingham's dimensionless groups."""

from fractions import Fraction
from functools import cache
from math import lcm
from typing import NamedTuple

from gpbench.models.curve import operations
from gpbench.search import Tree
from gpbench.search.brief import Dimension, Dimensions
from gpbench.search.trees import tokens_of

_POWERS = {"square": 2.0, "cube": 3.0, "inv": -1.0, "sqrt": 0.5, "psqrt": 0.5, "abs": 1.0}
_PLAINEST_DENOMINATOR = 12  # an exponent such as 1/3 is a float in a tree

Exponents = tuple[float, ...]  # of each column, in a product


class Groups(NamedTuple):
    """The target is `scale` times a function of `groups`, if a law has no constant with units."""

    scale: Exponents
    groups: list[Exponents]


@cache
def groups_of(dimensions: Dimensions) -> Groups | None:
    """None where no product of the columns has the target's dimension."""
    from sympy import Matrix  # slow to import, and needed only here

    inputs, target = dimensions
    matrix = Matrix(len(target), len(inputs), lambda i, j: inputs[j][i])
    try:
        solution, free = matrix.gauss_jordan_solve(Matrix(len(target), 1, target))
    except ValueError:
        return None
    scale = solution.subs(dict.fromkeys(free, 0))
    bases = [vector * lcm(*(entry.q for entry in vector)) for vector in matrix.nullspace()]
    return Groups(tuple(map(float, scale)), [tuple(map(float, basis)) for basis in bases])


def balances(tree: Tree, dimensions: Dimensions) -> bool:
    """Whether the tree has the target's dimension, with every constant a pure number."""
    nodes, number = tokens_of(tree), _times(dimensions.target, Fraction(0))
    found = [dimensions.inputs[node] if isinstance(node, int) else number for node in nodes]
    for _, place, operands in operations(nodes):
        function, left, right = nodes[place], found[operands[0]], found[operands[-1]]
        exponent = nodes[operands[-1]] if function == "pow" else _POWERS.get(str(function))
        if function in ("mul", "div", "pdiv"):
            sign = 1 if function == "mul" else -1
            found[place] = tuple(own + sign * other for own, other in zip(left, right, strict=True))
        elif function in ("add", "sub", "min", "max") and left == right:
            found[place] = left
        elif isinstance(exponent, float):
            found[place] = _times(left, _as_fraction(exponent))
        elif any(left) or any(right):
            return False
    return found[-1] == dimensions.target


def _times(dimension: Dimension, exponent: Fraction) -> Dimension:
    return tuple(power * exponent for power in dimension)


def _as_fraction(exponent: float) -> Fraction:
    plain = Fraction(exponent).limit_denominator(_PLAINEST_DENOMINATOR)
    return plain if abs(plain - exponent) < 1e-9 else Fraction(exponent)
