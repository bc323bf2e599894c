"""Slow, obvious versions of what the engine does, and random trees to compare them on."""

import numpy as np
from scipy.special import erf

from gpbench.engine.data import Data
from gpbench.engine.forest import Forest
from gpbench.engine.kernels import ARITIES, arity
from gpbench.engine.machine import Machine

FUNCTIONS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "pdiv": lambda a, b: np.where(b == 0, 1, a / b),
    "aq": lambda a, b: a / np.sqrt(1 + b * b),
    "square": np.square,
    # Written with the real part's sign, these also serve for the complex step.
    "abs": lambda a: a * np.copysign(1, a.real),
    "sqrt": np.sqrt,
    "psqrt": lambda a: np.sqrt(a * np.copysign(1, a.real)),
    "exp": np.exp,
    "log": np.log,
    "plog": lambda a: np.where(a == 0, 0, np.log(a * np.copysign(1, a.real))),
    "tanh": np.tanh,
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "erf": erf,
    "log10": np.log10,
    "pow": np.power,
    # NumPy leaves open which of two zeros is the less.
    "min": lambda a, b: np.where(a == b, np.where(np.signbit(a.real), a, b), np.minimum(a, b)),
    "max": lambda a, b: np.where(a == b, np.where(np.signbit(a.real), b, a), np.maximum(a, b)),
    "cube": lambda a: a * a * a,
    "inv": lambda a: 1 / a,
}
# IEEE fixes their every bit.
EXACT = ["add", "sub", "mul", "div", "pdiv", "aq", "square", "abs", "sqrt", "psqrt", "cube", "inv", "min", "max"]
SMOOTH = ["add", "sub", "mul", "aq", "square", "tanh", "sin", "cos"]
ROW_COUNTS = [1, 2, 7, 8, 9, 63, 64, 65, 255, 256, 257, 513, 1000]


def random_tokens(rng, functions, depth=5, width=3):
    if depth == 0 or rng.random() < 0.15:
        return [float(rng.uniform(-2, 2))] if rng.random() < 0.4 else [int(rng.integers(width))]
    name = str(rng.choice(functions))
    return [*(t for _ in range(arity(name)) for t in random_tokens(rng, functions, depth - 1, width)), name]


def evaluate(tokens, X):
    stack = []
    with np.errstate(all="ignore"):
        for token in tokens:
            if isinstance(token, str):
                stack[-ARITIES[token] :] = [FUNCTIONS[token](*stack[-ARITIES[token] :])]
            else:
                stack.append(X[:, token] if isinstance(token, int) else np.full(len(X), token))
    return stack[0]


def scaling(f, y, fit="least_squares", penalty=1.0):
    """The slope and the intercept, from each fit's own definition."""
    if fit == "raw_ridge":
        design = np.column_stack([f, np.ones(len(f))])
        return np.linalg.solve(design.T @ design + penalty * np.eye(2), design.T @ y)
    deviation = np.sqrt(np.mean((f - f.mean()) ** 2))
    z = (f - f.mean()) / deviation
    slope = (z @ y) / (z @ z + (penalty if fit == "ridge" else 0)) / deviation
    return slope, y.mean() - slope * f.mean()


def fitness(f, y, summary="mse", scaled=False, fit="least_squares"):
    if summary == "correlation":
        a, b = f - f.mean(), y - y.mean()
        return 1 - (a @ b) ** 2 / ((a @ a) * (b @ b))
    if scaled:
        slope, intercept = scaling(f, y, fit)
        f = slope * f + intercept
    return np.mean((f - y) ** 2) ** (0.5 if summary == "rmse" else 1)


def gradient(tokens, X, y, **objective):
    """By the complex step, which shares no rule with reverse mode and has no cancellation error."""
    places = [i for i, token in enumerate(tokens) if isinstance(token, float)]
    nudged = ([*tokens[:i], tokens[i] + 1e-100j, *tokens[i + 1 :]] for i in places)
    return np.array([fitness(evaluate(tree, X), y, **objective).imag * 1e100 for tree in nudged])


def machine(X, y=None, single=False):
    return Machine(Forest(X.shape[1]), Data(X, y), single)
