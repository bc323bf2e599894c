from dataclasses import replace
from pathlib import Path

import click

from gpbench.cli import options
from gpbench.errors import GpbenchError


@click.command("report")
@click.argument("results", type=options.PATH, nargs=-1)
@click.option(
    "--format", "form", type=options.choice("markdown", "latex", "html"), help="[markdown; with --out, LaTeX too]"
)
@click.option("--metric", metavar="M", help="mse, rmse, r2 or pearson_r2 [the suite's].")
@click.option("--baseline", metavar="METHOD", help="Test the other methods against this one [the suite's].")
@click.option("--problems", multiple=True, metavar="A,B", help="Only these problems; 'strogatz:*' is a pattern.")
@click.option("--out", type=options.FOLDER, metavar="DIR", help="Write a folder with figures, instead of printing.")
def command(
    results: tuple[Path, ...],
    form: str | None,
    metric: str | None,
    baseline: str | None,
    problems: tuple[str, ...],
    out: Path | None,
) -> None:
    """Print a study's tables, or write them with its figures.

    Without a file, every file in results/ is reported.
    """
    from gpbench.outputs import MANIFEST
    from gpbench.report.compose import compose
    from gpbench.report.publish import as_text, default_paths, gather, narrowed, write_folders
    from gpbench.report.view import View

    studies = gather(results or default_paths())
    if problems:
        known = [name for study in studies.values() for name in study.study.suite.problems]
        studies = narrowed(studies, options.names(problems, known) or [])
    studies = {name: study for name, study in studies.items() if len(study.runs)} or studies
    if len(studies) > 1 and form == "html" and out is None:
        raise GpbenchError(f"one page holds one study, but these are {', '.join(studies)}; name a file, or use --out")
    views = {name: View(study, metric, baseline) for name, study in studies.items()}
    documents = [replace(compose(view), title=name) for name, view in views.items()]
    if out is None:
        for document in documents:
            click.echo(as_text(document, form or "markdown"))
    else:
        folders = {out / document.title if len(documents) > 1 else out: document for document in documents}
        write_folders(folders, [form] if form else ["markdown", "latex"])
        if out not in folders and (out / MANIFEST).is_file():
            click.echo(f"The earlier files directly in {out} were left as they are, and may be out of date.", err=True)
