"""What the parser and the printer agree on."""

import re

OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
PRECEDENCE = {"add": 1, "sub": 1, "mul": 2, "div": 2}
IDENTIFIER = re.compile(r"[^\W\d]\w*")
LEXEME = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    rf"|(?P<call>{IDENTIFIER.pattern})\s*\("
    rf"|(?P<name>{IDENTIFIER.pattern})"
    r"|`(?P<quoted>(?:[^`]|``)*+)`"
    r"|(?P<symbol>\*\*|\S)"
)
