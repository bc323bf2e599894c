"""Options and ways of printing that several commands share."""

import csv
import os
import shlex
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import click

from gpbench.errors import lookup

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)
FOLDER = click.Path(path_type=Path, file_okay=False)

_LONGEST_RULE = 100  # a formula in the last column can be many lines long


def _use_mirror(context: click.Context, option: click.Parameter, folder: Path | None) -> None:
    """Loading a suite may fetch too, so the mirror is set for the whole command."""
    if folder is not None:
        os.environ["GPBENCH_MIRROR"] = str(folder)


mirror = click.option(
    "--mirror",
    type=PATH,
    metavar="DIR",
    callback=_use_mirror,
    expose_value=False,
    help="Take datasets from DIR/host/path, never the network [GPBENCH_MIRROR].",
)


class Commands(click.Group):
    """Commands that match whatever their case, and are listed in the order of their use."""

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if not args[0].startswith("-") and not ctx.resilient_parsing:
            args = [lookup(args[0], self.commands, "command"), *args[1:]]
        return super().resolve_command(ctx, args)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


def table_format(command: F) -> F:
    sheet = click.option("--sheet", metavar="NAME", help="The workbook's sheet [the first visible one].")
    decimal = click.option(
        "--decimal", metavar=".|,", type=choice(".", ","), help="The decimal mark, where the table leaves it open."
    )
    encoding = click.option("--encoding", metavar="NAME", help="The encoding of text that is not Unicode [cp1252].")
    return sheet(decimal(encoding(command)))


def quoted(path: Path) -> str:
    """A path as it must be typed in a command."""
    return shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))


def choice(*names: str) -> "click.Choice[str]":
    return click.Choice(names, case_sensitive=False)


def names(lists: tuple[str, ...], known: Collection[str] = ()) -> list[str] | None:
    """Join a repeated option's lists. Each splits at its commas, as a CSV row, unless the whole is one known name."""
    if not lists:
        return None
    rows = (
        [text] if text in known else next(csv.reader([" ".join(text.splitlines())], skipinitialspace=True))
        for text in lists
    )
    return [name.strip() for cells in rows for name in cells if name.strip()]


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]], align: str) -> None:
    """`align` has an l or an r for each column."""
    from tabulate import tabulate

    lines = [[str(cell) for cell in row] for row in rows]
    sides = ["left" if side == "l" else "right" for side in align] if lines else None
    names, rule, *body = tabulate(lines, header, disable_numparse=True, colalign=sides).splitlines()
    click.echo("\n".join([names, rule[: max(len(names), _LONGEST_RULE)], *body]))


def duration(seconds: float) -> str:
    for unit, length in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.{1 if seconds < 10 * length else 0}f} {unit}"
    return f"{seconds:.{1 if seconds < 10 else 0}f} s"
