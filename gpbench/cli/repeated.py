"""Refuses an option that is given two values where only one can count. Click would keep the last, in silence."""

from collections.abc import Iterable
from copy import copy

import click

from gpbench.cli.options import Commands

_ASSIGNING = "--set"  # may be repeated, but each of its keys takes one value


class Strict(Commands):
    """Checks the options of each command beneath it."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            _check(self, args)
        return super().parse_args(ctx, args)


def _check(command: click.Command, args: list[str]) -> None:
    options = [param for param in command.params if isinstance(param, click.Option) and not param.is_flag]
    given, rest = _parsed(command, args)
    for option in options:
        values, name = given.get(option.name or "", []), max(option.opts, key=len)
        if name == _ASSIGNING:
            _check_assignments(values)
        elif not option.multiple:
            _refuse_two(name, values)
    if isinstance(command, click.Group) and rest:
        for name, inner in command.commands.items():
            if name == rest[0].casefold():
                _check(inner, rest[1:])


def _parsed(command: click.Command, args: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Every value of each option, and the arguments that are left. Mistakes are left for the real parser to report."""
    context = click.Context(command, resilient_parsing=True)
    collector = copy(command)
    collector.params = [copy(param) for param in command.params]
    for param in collector.params:
        if isinstance(param, click.Option) and not param.is_flag:
            param.multiple = True
    given, rest, _ = collector.make_parser(context).parse_args(list(args))
    return given, rest


def _check_assignments(assignments: Iterable[str]) -> None:
    by_key: dict[str, list[str]] = {}
    for assignment in assignments:
        key, _, value = assignment.partition("=")
        by_key.setdefault(key.strip().casefold().removeprefix("gp."), []).append(value.strip())
    for key, values in by_key.items():
        _refuse_two(f"{_ASSIGNING} {key}", values)


def _refuse_two(name: str, values: Iterable[str]) -> None:
    distinct = list(dict.fromkeys(values))
    if len(distinct) > 1:
        raise click.UsageError(
            f"{name} is given as both {distinct[0]!r} and {distinct[1]!r}, but takes one value; "
            "give one, or run the command once for each"
        )
