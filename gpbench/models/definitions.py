"""Primitives that a user defines as formulas of others: one node in a search, and written out in a model."""

from collections.abc import Iterator, Mapping

from gpbench.engine import definitions as engine
from gpbench.engine.arrays import Token
from gpbench.engine.kernels import arity
from gpbench.engine.tree import MAX_SIZE, Tree
from gpbench.errors import GpbenchError
from gpbench.models.notation import IDENTIFIER
from gpbench.models.parser import parse
from gpbench.models.primitives import SPELLINGS
from gpbench.models.printer import to_text

ARGUMENTS = ("a", "b")
_REDEFINABLE = {"sinh", "cosh", "erf", "log10"}  # stored studies have their own definitions of these
_MOST = 50  # a chain of definitions is followed by recursion


def define(formulas: Mapping[str, str]) -> dict[str, str]:
    """Make a primitive of each named formula of a, or of a and b, and return their tokens.

    A token spells out its definition, so two suites in one process may use one name differently.
    """
    if len(formulas) > _MOST:
        raise GpbenchError(f"at most {_MOST} can be defined")
    return dict(_Tokens(formulas))


def formula_of(token: str) -> str:
    """A defined primitive's formula, in built-in primitives alone."""
    return to_text(engine.FORMULAS[token], ARGUMENTS)


def written_out(tree: Tree) -> Tree:
    """The same function, to the last bit, in built-in primitives alone."""
    tokens = tree.tokens()
    if engine.FORMULAS.keys().isdisjoint(tokens):
        return tree
    stack: list[list[Token]] = []
    for token in tokens:
        if not isinstance(token, str):
            stack.append([token])
            continue
        operands = stack[-arity(token) :]
        formula = engine.FORMULAS[token].tokens() if token in engine.FORMULAS else [*range(len(operands)), token]
        parts = [operands[part] if isinstance(part, int) else [part] for part in formula]
        if sum(map(len, parts)) > MAX_SIZE:
            raise GpbenchError(f"with its defined primitives written out, the formula passes {MAX_SIZE:,} nodes")
        stack[-len(operands) :] = [[node for part in parts for node in part]]
    return Tree(stack[0])


class _Tokens(Mapping[str, str]):
    """Defines each primitive when it is first asked for, so that they may use each other in any order."""

    def __init__(self, formulas: Mapping[str, str]) -> None:
        self._formulas = formulas
        self._tokens: dict[str, str | None] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._formulas)

    def __len__(self) -> int:
        return len(self._formulas)

    def __getitem__(self, name: str) -> str:
        if name not in self._tokens:
            formula, self._tokens[name] = self._formulas[name], None
            try:
                self._tokens[name] = self._define(name, formula)
            except GpbenchError as error:
                raise GpbenchError(f"{name}: {error}") from None
        if (token := self._tokens[name]) is None:
            raise GpbenchError(f"{name} is defined by itself; a definition cannot recurse")
        return token

    def _define(self, name: str, text: str) -> str:
        if not IDENTIFIER.fullmatch(name):
            raise GpbenchError("a name has letters, digits and underscores, and no digit first")
        if name.casefold() in SPELLINGS.keys() - _REDEFINABLE:
            raise GpbenchError("that is a built-in function; choose another name")
        formula = written_out(parse(text, ARGUMENTS, self)[0])
        if formula.width == 0:
            raise GpbenchError("it has no argument; write a formula of a, or of a and b")
        if len(formula) > engine.MAX_NODES:
            raise GpbenchError(f"written out it has {len(formula):,} nodes, and may have {engine.MAX_NODES}")
        token = f"{name}({', '.join(ARGUMENTS[: formula.width])}) = {to_text(formula, ARGUMENTS)}"
        engine.define(token, formula.width, formula)
        return token
