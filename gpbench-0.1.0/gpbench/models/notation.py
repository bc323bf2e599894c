"""What the parser and the printer agree on."""

import re

OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
PRECEDENCE = {"add": 1, "sub": 1, "mul": 2, "div": 2}
IDENTIFIER = re.compile(r"[^\W\d]\w*")
