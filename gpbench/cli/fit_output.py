"""What `gpbench fit` prints of a finished fit."""

import shutil
import sys

import click

from gpbench.cli import options
from gpbench.fitting.display import (
    columns,
    formula_text,
    refit_note,
    refitted_scores,
    score_text,
    shown_constants,
    thinned,
)
from gpbench.fitting.result import Fit
from gpbench.search.losses import SQUARED

_EXACT = 1e-9  # a constant with a smaller relative error is known, and was not rounded to a simple value


def print_front(fit: Fit) -> None:
    shown, members = columns(fit), thinned(fit)
    taken = 14 + sum(max(len(heading) + 2, 10) + 2 for heading in shown.values())
    room = max(30, shutil.get_terminal_size().columns - taken) if sys.stdout.isatty() else sys.maxsize
    rows = []
    for member in members:
        scores = [score_text(member.scores[name]) for name in shown]
        formula = formula_text(fit, member)
        formula = formula if len(formula) <= room else formula[: room - 3] + "..."
        rows.append(["*" if member.chosen else "", member.model.size, *scores, formula])
    options.print_table(["", "Size", *shown.values(), "Formula (rounded)"], rows, f"lr{'r' * len(shown)}l")
    click.echo("\n" + " ".join(_notes(fit, len(fit.front) - len(members))))
    if not fit.test:
        click.echo("CV is cross-validated. Only the constants are refitted, so the choice of formula goes untested.")
    if fit.whole:
        click.echo(f"{refit_note(fit)}\n{refitted_scores(fit)}")


def _notes(fit: Fit, unlisted: int) -> list[str]:
    notes = ["* is the pick, chosen on the training rows alone." if fit.whole else "* is the pick."]
    notes.append("Size counts nodes.")
    if fit.errors.loss is not SQUARED:
        notes.append(f"The loss is {fit.errors.loss.name}.")
    if fit.train.weights is not None:
        notes.append("Scores are weighted.")
    if unlisted:
        notes.append(f"{unlisted} more sizes are saved.")
    return notes


def print_pick(fit: Fit) -> None:
    pick = fit.pick
    click.echo(f"\nThe pick:  {fit.target} = {formula_text(fit, pick)}")
    if fit.units:
        click.echo("    with   " + ", ".join(f"{name} in {unit or 1}" for name, unit in fit.units.items()))
    if pick.constants:
        click.echo(f"Its form:  {fit.target} = {pick.template}")
        pairs = zip(pick.constants, shown_constants(fit), strict=True)
        lines = [f"{constant.name} = {text}" for constant, text in pairs]
        if pick.constants[0].error is not None:
            lines[0] += "   (± one standard error)"
        measured = [value for _, value, error in pick.constants if error and error > _EXACT * abs(value)]
        if any(float(f"{value:.3g}") == value for value in measured):
            lines.append("A round value is a simple one that the rows cannot tell from the best fit.")
        click.echo("\n".join(" " * 11 + line for line in lines))
    click.echo(f"\nIn full, as saved:\n{fit.target} = {pick.model}")
