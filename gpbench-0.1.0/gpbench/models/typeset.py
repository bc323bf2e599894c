"""Formulas for display, in LaTeX, MathML and plain text.

An evolved formula is often longer than a line, and neither a fraction nor a root can be broken. So a
formula is a list of pieces, and only what is short is set as a fraction or under a root.
"""

import html
import math
import re
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Protocol

import sympy

from gpbench.engine.tree import Tree
from gpbench.latex_text import escape
from gpbench.models.primitives import PRIMITIVES
from gpbench.models.printer import quote, to_text
from gpbench.models.symbolic import Centred, simplified

DIGITS = 4
_SHORT = 30  # characters
_READABLE = 80  # nodes; simplifying a front of larger formulas took SymPy a third of the time of `fit`
_OPERATORS = {name: row.operator for name, row in PRIMITIVES.items() if row.operator}


class Markup(Protocol):
    flat: bool  # text for the parser, which knows sqrt and abs, but no bars

    def operator(self, symbol: str) -> str: ...
    def number(self, digits: str) -> str: ...
    def variable(self, name: str) -> str: ...
    def function(self, name: str) -> str: ...
    def fraction(self, top: str, bottom: str) -> str: ...
    def root(self, inside: str) -> str: ...
    def power(self, base: str, exponent: str) -> str: ...


class Latex:
    flat = False

    def operator(self, symbol: str) -> str:
        return {"−": "-", "·": r"\cdot ", "×": r"{\times}", " ": r"\,"}.get(symbol, symbol)

    def number(self, digits: str) -> str:
        return digits

    def variable(self, name: str) -> str:
        if match := re.fullmatch("([A-Za-z])([0-9]*)", name):
            return f"{match[1]}_{{{match[2]}}}" if match[2] else f"{name} "
        if re.fullmatch("[A-Za-z0-9_ %#&]+", name):
            return r"\mathrm{" + re.sub("[_ %#&]", r"\\\g<0>", name) + "}"
        return rf"\mbox{{{escape(name)}}}"

    def function(self, name: str) -> str:
        return f"\\{_OPERATORS[name]}" if name in _OPERATORS else rf"\mathrm{{{name}}}"

    def fraction(self, top: str, bottom: str) -> str:
        return rf"\frac{{{top}}}{{{bottom}}}"

    def root(self, inside: str) -> str:
        return rf"\sqrt{{{inside}}}"

    def power(self, base: str, exponent: str) -> str:
        return f"{{{base}}}^{{{exponent}}}"


class MathML:
    flat = False

    def operator(self, symbol: str) -> str:
        if symbol == " ":
            return '<mspace width="0.17em"></mspace>'
        return f'<mo stretchy="false" lspace="0" rspace="0">{symbol}</mo>' if symbol in "()|/" else f"<mo>{symbol}</mo>"

    def number(self, digits: str) -> str:
        return f"<mn>{digits}</mn>"

    def variable(self, name: str) -> str:
        match = re.fullmatch("([A-Za-z])([0-9]+)", name)
        return f"<msub><mi>{match[1]}</mi><mn>{match[2]}</mn></msub>" if match else f"<mi>{html.escape(name)}</mi>"

    def function(self, name: str) -> str:
        return f"<mi>{_OPERATORS.get(name, name)}</mi>"

    def fraction(self, top: str, bottom: str) -> str:
        return f"<mfrac><mrow>{top}</mrow><mrow>{bottom}</mrow></mfrac>"

    def root(self, inside: str) -> str:
        return f"<msqrt>{inside}</msqrt>"

    def power(self, base: str, exponent: str) -> str:
        return f"<msup><mrow>{base}</mrow><mrow>{exponent}</mrow></msup>"


class Plain:
    flat = True

    def operator(self, symbol: str) -> str:
        return {"+": " + ", "−": " - ", "·": "*", "×": "*", " ": "*", ",": ", "}.get(symbol, symbol)

    def number(self, digits: str) -> str:
        return digits

    def variable(self, name: str) -> str:
        return quote(name)

    def function(self, name: str) -> str:
        return name

    def fraction(self, top: str, bottom: str) -> str:
        return "/".join(side if re.fullmatch(r"[\w.]+", side) else f"({side})" for side in (top, bottom))

    def root(self, inside: str) -> str:
        return f"sqrt({inside})"

    def power(self, base: str, exponent: str) -> str:
        return f"{base}**{exponent}" if re.fullmatch(r"[\w.]+", exponent) else f"{base}**({exponent})"


def to_display(tree: Tree, variables: Sequence[str], digits: int = DIGITS) -> str:
    """Plain text, rounded, and simplified if it is short enough to read."""
    if len(tree) > _READABLE:
        return to_text(tree, variables, digits)
    text = "".join(typeset(tree, variables, Plain(), digits))
    text = re.sub(r"\*10\*\*(?:\( (-) (\d+)\)|(\d+))", r"e\1\2\3", text)
    return re.sub(r"(^|\(|, ) - ", r"\1-", text)


def typeset(tree: Tree, variables: Sequence[str], markup: Markup, digits: int = DIGITS) -> list[str]:
    return _Typesetter(markup, digits).pieces(simplified(tree, variables, digits))


def _is_short(expression: Any) -> bool:
    width = 0
    for node in sympy.preorder_traversal(expression):
        width += len(node.name) + 1 if node.is_Symbol else DIGITS + 2 if node.is_Float else 2 if node.args else 1
        if width > _SHORT:
            return False
    return True


class _Typesetter:
    def __init__(self, markup: Markup, digits: int) -> None:
        self._markup, self._digits = markup, digits

    def pieces(self, node: Any) -> list[str]:
        markup = self._markup
        if isinstance(node, Centred):
            name, sign, mean = node.name.rsplit(" ", 2)
            inside = markup.variable(name) + markup.operator(sign.replace("-", "−")) + markup.number(mean)
            return [markup.operator("("), inside, markup.operator(")")]
        if node.is_Symbol:
            return [markup.variable(node.name)]
        if node.is_Add:
            return self._sum(node)
        if (node.is_Number or node.is_Mul) and node.as_coeff_Mul()[0].is_negative:
            return [markup.operator("−"), *self._grouped(-node)]
        if node.is_number and (node.is_Atom or not node.is_Mul):
            return [self._number(node)]
        if node.is_Mul or (node.is_Pow and node.exp.is_negative):
            return self._product(node)
        if node.is_Pow:
            return self._power(node)
        if isinstance(node, sympy.Abs) and not markup.flat:
            return [markup.operator("|"), *self.pieces(node.args[0]), markup.operator("|")]
        arguments = [piece for argument in node.args for piece in (markup.operator(","), *self.pieces(argument))]
        name = markup.function(type(node).__name__.lower())
        return [name + markup.operator("("), *arguments[1:], markup.operator(")")]

    def _number(self, node: Any) -> str:
        markup = self._markup
        if not (node.is_real and math.isfinite(node)):
            return markup.variable("undefined")
        mantissa, _, exponent = f"{abs(float(node)):.{self._digits}g}".partition("e")
        digits = markup.operator("−") * bool(node.is_negative) + markup.number(mantissa)
        if not exponent:
            return digits
        power = markup.operator("−") * (int(exponent) < 0) + markup.number(str(abs(int(exponent))))
        return digits + markup.operator("×") + markup.power(markup.number("10"), power)

    def _grouped(self, node: Any, always: bool = False) -> list[str]:
        inside = self.pieces(node)
        return [self._markup.operator("("), *inside, self._markup.operator(")")] if always or node.is_Add else inside

    def _sum(self, node: Any) -> list[str]:
        pieces: list[str] = []
        for term in sorted(
            node.args, key=lambda term: (bool(term.is_Number), bool(term.as_coeff_Mul()[0].is_negative))
        ):
            negative = bool(term.as_coeff_Mul()[0].is_negative)
            pieces += [self._markup.operator("−" if negative else "+")] * (negative or bool(pieces))
            pieces += self._grouped(-term if negative else term)
        return pieces

    def _product(self, node: Any) -> list[str]:
        factors = sympy.Mul.make_args(node)
        below = [sympy.Pow(f.base, -f.exp, evaluate=f.exp == -1) for f in factors if f.is_Pow and f.exp.is_negative]
        above = [f for f in factors if not (f.is_Pow and f.exp.is_negative)] or [sympy.S.One]
        if not below:
            return self._factors(above)
        if _is_short(sympy.Tuple(*above)) and _is_short(sympy.Tuple(*below)):
            top, bottom = (self.pieces(side[0]) if len(side) == 1 else self._factors(side) for side in (above, below))
            return [self._markup.fraction("".join(top), "".join(bottom))]
        return self._factors(above) + [
            piece for f in below for piece in (self._markup.operator("/"), *self._grouped(f))
        ]

    def _factors(self, factors: list[Any]) -> list[str]:
        pieces = self._grouped(factors[0])
        for previous, factor in pairwise(factors):
            pieces += [
                self._markup.operator(" " if previous.is_Number and not factor.is_number else "·"),
                *self._grouped(factor),
            ]
        return pieces

    def _power(self, node: Any) -> list[str]:
        markup = self._markup
        if markup.flat and node.exp.is_Rational and node.exp.q > 1 and node.exp.q.bit_count() == 1:
            root = "".join(self.pieces(node.base))
            for _ in range(node.exp.q.bit_length() - 1):
                root = markup.root(root)
            return [root if node.exp.p == 1 else markup.power(root, str(node.exp.p))]
        if node.exp == sympy.S.Half and _is_short(node.base):
            return [markup.root("".join(self.pieces(node.base)))]
        bare = node.base.is_Symbol or (node.base.is_Number and node.base.is_finite and 0.001 <= node.base < 1000)
        *start, last = self._grouped(node.base, always=not bare)
        exponent = markup.number(str(node.exp)) if node.exp.is_Rational else "".join(self.pieces(node.exp))
        return [*start, markup.power(last, exponent)]
