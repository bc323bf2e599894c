"""Any text as text in pdfLaTeX, with no package."""

import unicodedata

MATH = {
    "±": r"\pm",
    "×": r"\times",
    "−": "-",
    "≥": r"\geq",
    "≤": r"\leq",
    "²": "{}^2",
    "³": "{}^3",
    "°": r"{}^\circ",
    "µ": r"\mu",
    "†": r"\dagger",
    "∞": r"\infty",
    "≈": r"\approx",
    "✓": r"\surd",
    "✗": r"\times",
    "↑": r"\uparrow",
    "↓": r"\downarrow",
    "▲": r"\bigtriangleup",
    "▼": r"\bigtriangledown",
    "•": r"\bullet",
    "◦": r"\circ",
    "<": "<",
    ">": ">",
    "|": "|",
    "\\": r"\backslash",
    "{": r"\{",
    "}": r"\}",
    "~": r"\sim",
}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau phi chi psi omega"
MATH |= {
    unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('lambda', 'lamda')}"): f"\\{name}" for name in _GREEK.split()
}
MATH |= {"Δ": r"\Delta", "Θ": r"\Theta", "Λ": r"\Lambda", "Π": r"\Pi", "Σ": r"\Sigma", "Φ": r"\Phi", "Ω": r"\Omega"}

_TEXT = {
    **{char: "\\" + char for char in "&%$#_"},
    **{char: "{" + char + "}" for char in "[]*"},  # after \\, these would be taken for its options
    **{char: f"${{{command}}}$" for char, command in MATH.items()},
    "^": r"\^{}",
    "`": r"\`{}",
    '"': "''",
    "–": "--",
    "\u201c": "``",
    "\u201d": "''",
    "ß": r"{\ss}",
    "ø": r"{\o}",
    "Ø": r"{\O}",
    "ł": r"{\l}",
}
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)


def escape(text: str) -> str:
    return "".join(map(_character, text.replace("--", "-\0-").replace("--", "-\0-")))


def _character(char: str) -> str:
    if char == "\0":  # parts two hyphens, which would join into a dash
        return "{}"
    if char in _TEXT:
        return _TEXT[char]
    if char.isspace() or (char.isascii() and char.isprintable()):
        return " " if char.isspace() else char
    letter, *accents = list(unicodedata.normalize("NFD", char))
    if letter.isascii() and len(accents) == 1 and accents[0] in _ACCENTS:
        return f"\\{_ACCENTS[accents[0]]}{{{letter}}}"
    return f"{{[}}U+{ord(char):04X}{{]}}"  # the default fonts have no glyph for it
