"""Formulas for display, in LaTeX, MathML and plain text.

An evolved formula is often longer than a line, and neither a fraction nor a root can be broken. So a
formula is a list of pieces, and only what is short is set as a fraction or under a root.
"""

import html
import math
import re
import sys
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, Protocol

import numpy as np
import sympy

from gpbench.engine.tree import Tree
from gpbench.models.export.latex_text import escape
from gpbench.models.export.symbolic import Bracketed, Centred, simplified
from gpbench.models.primitives import PRIMITIVES
from gpbench.models.printer import quote, to_text

_SHORT = 30  # characters
_NUMBER = 6  # characters of a typical one
_NEGATION = "-"  # subtraction is "−"
_LIKE_MATHEMATICS = re.compile(r"^[\d.]|[-−+*/^|=,()×·]")  # a name such as 2019, a-b or d/m, which needs brackets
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
        if name == "log10":
            return r"\log_{10}"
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
        if symbol in "()[]|/":
            return f'<mo stretchy="false" lspace="0" rspace="0">{symbol}</mo>'
        return f"<mo>{symbol.replace(_NEGATION, '−')}</mo>"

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


def to_display(tree: Tree, variables: Sequence[str], digits: int | None = None) -> str:
    """Plain text, simplified if it is short enough to read. models/rounding.py finds how many digits are enough."""
    if len(tree) > _READABLE:
        return to_text(tree, variables, digits)
    return to_simplified(tree, variables, digits)


def to_simplified(tree: Tree, variables: Sequence[str], digits: int | None = None) -> str:
    """Plain text, simplified however long it is."""
    return "".join(typeset(tree, variables, Plain(), digits))


def typeset(tree: Tree, variables: Sequence[str], markup: Markup, digits: int | None = None) -> list[str]:
    """Without `digits`, each number has all of its own."""
    return _Typesetter(markup, digits).pieces(simplified(tree, variables, digits))


def _is_short(parts: list[Any]) -> bool:
    width = 0
    for node in chain.from_iterable(map(sympy.preorder_traversal, parts)):
        width += len(node.name) + 1 if node.is_Symbol else _NUMBER if node.is_Float else 2 if node.args else 1
        if width > _SHORT:
            return False
    return True


def _split(term: Any) -> tuple[Any, list[Any]]:
    """A term's coefficient and its other factors. SymPy leaves cos(2) or sqrt(3) apart, and hides their signs."""
    factors = sympy.Mul.make_args(term)
    numbers = [factor if factor.is_Number else factor.evalf(17) for factor in factors if factor.is_number]
    coefficient = sympy.Mul(*numbers)
    return coefficient if coefficient.is_Number else sympy.nan, [factor for factor in factors if not factor.is_number]


def _is_negative(term: Any) -> bool:
    return bool(_split(term)[0].is_extended_negative)


def _is_divisor(factor: Any) -> bool:
    return bool(factor.is_Pow and factor.exp.is_number and _is_negative(factor.exp))


def _in_figures(size: Any, digits: int | None) -> str:
    """A number that is not negative, as Python would write it."""
    value = float(size)
    if size and not sys.float_info.min <= value < math.inf:  # the square of 1e200*x has such a coefficient
        return re.sub(r"\.?0*e", "e", str(sympy.Float(size, digits or 17)))
    if digits:
        return f"{value:.{digits}g}"
    return min(repr(value).removesuffix(".0"), np.format_float_scientific(value, trim="-"), key=len)


class _Typesetter:
    def __init__(self, markup: Markup, digits: int | None) -> None:
        self._markup, self._digits = markup, digits

    def pieces(self, node: Any) -> list[str]:
        if isinstance(node, Bracketed):
            return self.pieces(node.args[0])
        if node.is_Add and not node.is_number:
            terms = sorted(node.args, key=lambda term: (bool(term.is_number), _is_negative(term)))
        else:
            terms = [node]
        pieces: list[str] = []
        for term in terms:
            coefficient, factors = _split(term)
            is_negative = bool(coefficient.is_extended_negative)
            if pieces:
                pieces.append(self._markup.operator("−" if is_negative else "+"))
            elif is_negative:
                pieces.append(self._markup.operator(_NEGATION))
            pieces += self._product(abs(coefficient), factors)
        return pieces

    def _product(self, size: Any, factors: list[Any]) -> list[str]:
        above = [factor for factor in factors if not _is_divisor(factor)]
        below = [sympy.Pow(f.base, -f.exp, evaluate=f.exp == -1) for f in factors if _is_divisor(f)]
        if factors and self._is_reciprocal(size):
            size, below = sympy.S.One, [1 / size, *below]
        if size != 1 or not above:
            above.insert(0, size)
        if not below:
            return self._factors(above)
        if _is_short(above) and _is_short(below):
            top, bottom = (self.pieces(side[0]) if len(side) == 1 else self._factors(side) for side in (above, below))
            return [self._markup.fraction("".join(top), "".join(bottom))]
        pieces = self._factors(above)
        for divisor in below:
            is_scientific = divisor.is_Number and not self._is_plain_number(divisor)
            pieces += [self._markup.operator("/"), *(self._bracketed if is_scientific else self._factor)(divisor)]
        return pieces

    def _is_reciprocal(self, size: Any) -> bool:
        """Whether an unrounded coefficient is much shorter as a divisor, as in x/1.7."""
        if self._digits or not (size.is_finite and size):
            return False
        return len(_in_figures(size, None)) > len(_in_figures(1 / size, None)) + _NUMBER

    def _factors(self, factors: list[Any]) -> list[str]:
        pieces = self._factor(factors[0])
        for previous, factor in pairwise(factors):
            opens_with_number = factor.is_Pow and factor.base.is_number
            pieces.append(self._markup.operator(" " if previous.is_Number and not opens_with_number else "·"))
            pieces += self._factor(factor)
        return pieces

    def _factor(self, node: Any) -> list[str]:
        markup = self._markup
        if isinstance(node, Centred):
            name, sign, mean = node.name.rsplit(" ", 2)
            inside = self._variable(name) + markup.operator(sign.replace("-", "−")) + self._figures(mean)
            return [markup.operator("("), inside, markup.operator(")")]
        if node.is_Symbol:
            return [self._variable(node.name)]
        if node.is_Number:
            return [self._figures(_in_figures(node, self._digits)) if node.is_finite else markup.variable("undefined")]
        if isinstance(node, Bracketed | sympy.Add | sympy.Mul) or _is_divisor(node):
            return self._bracketed(node)
        if node.is_Pow:
            return self._power(node)
        # Bars within bars do not show which belong together.
        if isinstance(node, sympy.Abs) and not markup.flat and not node.args[0].has(sympy.Abs):
            return [markup.operator("|"), *self.pieces(node.args[0]), markup.operator("|")]
        arguments = [piece for argument in node.args for piece in (markup.operator(","), *self.pieces(argument))]
        name = markup.function(type(node).__name__.lower())
        return [name + markup.operator("("), *arguments[1:], markup.operator(")")]

    def _bracketed(self, node: Any) -> list[str]:
        return [self._markup.operator("("), *self.pieces(node), self._markup.operator(")")]

    def _variable(self, name: str) -> str:
        markup = self._markup
        if not markup.flat and _LIKE_MATHEMATICS.search(name):
            return markup.operator("[") + markup.variable(name) + markup.operator("]")
        return markup.variable(name)

    def _figures(self, text: str) -> str:
        markup = self._markup
        mantissa, _, exponent = text.partition("e")
        if not exponent:
            return markup.number(mantissa)
        if markup.flat:
            return f"{mantissa}e{int(exponent)}"
        sign = markup.operator(_NEGATION) if int(exponent) < 0 else ""
        power = markup.power(markup.number("10"), sign + markup.number(str(abs(int(exponent)))))
        return markup.number(mantissa) + markup.operator("×") + power

    def _is_plain_number(self, node: Any) -> bool:
        """Whether it has neither a sign nor a power of ten."""
        return bool(node.is_Number and node.is_nonnegative and "e" not in _in_figures(node, self._digits))

    def _power(self, node: Any) -> list[str]:
        markup = self._markup
        if markup.flat and node.exp.is_Rational and node.exp.q > 1 and node.exp.q.bit_count() == 1:
            root = "".join(self.pieces(node.base))
            for _ in range(node.exp.q.bit_length() - 1):
                root = markup.root(root)
            return [root if node.exp.p == 1 else markup.power(root, str(node.exp.p))]
        if node.exp == sympy.S.Half and _is_short([node.base]):
            return [markup.root("".join(self.pieces(node.base)))]
        is_bare = node.base.is_Symbol or self._is_plain_number(node.base)
        *start, last = self._factor(node.base) if is_bare else self._bracketed(node.base)
        exponent = markup.number(str(node.exp)) if node.exp.is_Rational else "".join(self.pieces(node.exp))
        return [*start, markup.power(last, exponent)]
