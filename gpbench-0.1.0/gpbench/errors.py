"""The one exception that stands for a mistake which the user can mend."""

import logging
from collections.abc import Iterable
from difflib import get_close_matches

log = logging.getLogger(__name__)


class GpbenchError(ValueError):
    """Bad input or a refused request. The message is one line: the cause, then the remedy."""


def suggest(name: str, known: Iterable[str]) -> str:
    """Return the remedy for a name that is not among the known ones."""
    folded = {choice.casefold(): choice for choice in known}
    if close := get_close_matches(name.casefold(), folded, n=1):
        return f"did you mean {folded[close[0]]!r}?"
    choices = list(folded.values())
    return "choose from " + ", ".join(choices[:24]) + (", ..." if len(choices) > 24 else "")


def lookup(name: str, known: Iterable[str], kind: str) -> str:
    """Return the known name that `name` spells, whatever its case."""
    choices = list(known)
    if name in choices:
        return name
    matches = [choice for choice in choices if choice.casefold() == name.strip().casefold()]
    if len(matches) > 1:
        raise GpbenchError(f"the {kind} {name!r} could be any of {matches}; type it exactly")
    if not matches:
        raise GpbenchError(f"unknown {kind} {name!r}; {suggest(name, choices)}")
    return matches[0]


def lookup_each(names: Iterable[str], known: Iterable[str], kind: str) -> list[str]:
    """Like `lookup`, but `T` and `t` may not both end up as one, and another case is noted: mW is not MW."""
    choices = list(known)
    found = {name: lookup(name, choices, kind) for name in names}
    for name, match in found.items():
        if name != match and list(found.values()).count(match) > 1:
            raise GpbenchError(f"there is no {kind} {name!r}, and {match!r} stands for another; add it")
    if inexact := [f"{match!r} for {name!r}" for name, match in found.items() if name != match]:
        log.warning("Note: took the %s %s, though the letter case differs.", kind, ", ".join(inexact))
    return list(found.values())
