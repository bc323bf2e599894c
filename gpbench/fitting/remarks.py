"""What `fit` and its page say of the pick's constants and rivals, beyond values and standard errors."""

import math

from gpbench.fitting.choice.rivals import TELLING
from gpbench.fitting.display import formula_text, shown_constants, with_error
from gpbench.fitting.parameters.profiles import LEVEL
from gpbench.fitting.result import Constant, Fit

_NAMED_PAIRS = 3


def constants_text(fit: Fit) -> list[str]:
    """For each of the pick's constants, what follows its name and an equals sign."""
    return [_text(fit, *pair) for pair in zip(fit.pick.constants, shown_constants(fit), strict=True)]


def _text(fit: Fit, constant: Constant, shown: str) -> str:
    name, details = constant.name, fit.details
    if constant.error is None and len(fit.rows.y) == len(fit.pick.constants):
        return f"{shown.split()[0]} (no row is left over to estimate its error)"
    if name in details.estimates:
        estimate = with_error(constant._replace(value=details.estimates[name]))
        return f"{constant.value:.6g}, a simple value that the rows favour; they measure {estimate}"
    if name in details.intervals:
        low, high = details.intervals[name]
        value = repr(float(shown.split()[0])).removesuffix(".0")
        shown = f"{value}, with a {LEVEL:.0%} interval {_interval(low, high, constant.value)}"
    if name in details.offers:
        shown += f"; {details.offers[name]:.6g} fits too"
    return shown


def _interval(low: float, high: float, value: float) -> str:
    narrower = min(abs(value - low) or math.inf, abs(high - value) or math.inf)
    digits = 2 + max(0, math.ceil(math.log10(abs(value) / narrower))) if value and narrower < math.inf else 3
    if math.isinf(low) and math.isinf(high):
        return "that is open at both ends"
    if math.isinf(low) or math.isinf(high):
        return f"from {low:.{digits}g} upward" if math.isinf(high) else f"from {high:.{digits}g} downward"
    return f"of {low:.{digits}g} to {high:.{digits}g}"


def correlations_text(fit: Fit) -> str:
    """A sentence, or nothing if no two constants are strongly correlated."""
    pairs = fit.details.correlations
    if not pairs:
        return ""
    named = ", ".join(f"{first} and {second} ({_correlation(value)})" for first, second, value in pairs[:_NAMED_PAIRS])
    more = f", and {len(pairs) - _NAMED_PAIRS} more" if len(pairs) > _NAMED_PAIRS else ""
    return f"Strongly correlated: {named}{more}."


def _correlation(value: float) -> str:
    """In enough digits that it does not read as 1."""
    return next((text for digits in range(2, 7) if abs(float(text := f"{value:.{digits}f}")) < 1), f"{value:.0f}")


def rivals_table(fit: Fit) -> tuple[list[str], list[list[str]]]:
    """Its header and its rows."""
    header = ["Weight", "Formula"]
    rows = [[f"{rival.weight:.0%}", formula_text(fit, rival.fitted)] for rival in fit.rivals]
    if fit.parting:
        header.insert(1, f"{fit.target} there")
        for row, prediction in zip(rows, fit.parting.predictions, strict=True):
            row.insert(1, _rounded(prediction, fit.parting.scatter))
    return header, rows


def rivals_text(fit: Fit) -> str:
    text = "The rows do not settle the form."
    if parting := fit.parting:
        ranges = {name: fit.rows.X[:, fit.pick.model.variables.index(name)] for name in parting.place}
        pairs = ((name, value, float(ranges[name].max() - ranges[name].min())) for name, value in parting.place.items())
        place = ", ".join(f"{name} = {_rounded(value, span / 10)}" for name, value, span in pairs)
        scatter = _rounded(parting.scatter, parting.scatter)
        text += f" To tell these apart, measure near {place}, where one measurement scatters by {scatter}."
        if max(parting.predictions) - min(parting.predictions) < TELLING * parting.scatter:
            text += " They differ little even there, so it would take several."
    return text


def _rounded(value: float, scale: float) -> str:
    """To the second digit of the scale."""
    if scale > 0:
        value = round(value, 1 - math.floor(math.log10(scale))) + 0.0
    return f"{value:.12g}"
