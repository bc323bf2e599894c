"""Counts and lists in words, for messages and reports."""

from collections.abc import Iterable, Sequence


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def span(counts: Iterable[int], noun: str) -> str:
    ordered = sorted(counts) or [0]
    low, high = ordered[0], ordered[-1]
    return count(high, noun) if low == high else f"{low:,} to {count(high, noun)}"


def listed(items: Sequence[str], word: str = "and") -> str:
    return f"{', '.join(items[:-1])} {word} {items[-1]}" if len(items) > 1 else "".join(items)


def some(names: Sequence[str], most: int = 6) -> str:
    """A list that stays short."""
    return listed(names if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"])


def named_rows(numbers: Sequence[int]) -> str:
    """Such as "rows 3, 7 and 12"."""
    return f"row {numbers[0]}" if len(numbers) == 1 else f"rows {some([str(number) for number in numbers], most=9)}"
